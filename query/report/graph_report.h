/* The reports that show a call graph: top, tree, peek and graph. */
#pragma once

#include "query/graph/graph.h"
#include "query/report/report.h"

/** --cum, --nodecount, --nodefraction, --edgefraction and --trim. */
extern const struct pdb_option_group pdb_trim_group;
/** --call-tree and --drop-negative. */
extern const struct pdb_option_group pdb_shape_group;

#define PDB_GRAPH_GROUPS &pdb_trim_group, &pdb_shape_group, &pdb_node_group, &pdb_report_group, PDB_LOAD_GROUPS

/** What a graph is for, which decides the options that apply and their defaults. */
enum pdb_graph_use { PDB_FOR_TOP, PDB_FOR_TREE, PDB_FOR_PEEK, PDB_FOR_PICTURE, PDB_FOR_CALLGRIND };

struct pdb_graph_report {
    struct pdb_report report;
    struct pdb_node_options nodes;
    struct pdb_graph graph;
};

/** Loads the sources, builds their graph as the request says, and chooses the unit. */
struct pdb_error *pdb_graph_report_load(struct pdb_context *context, const pdb_strs *sources, enum pdb_graph_use use,
                                        struct pdb_graph_report *out);
/** The legend, the active filters, and what trimming has left out. They are not escaped. */
struct pdb_error *pdb_graph_report_heading(const struct pdb_graph_report *view, pdb_strs *lines);

/** Tells for each listed vertex whether the renderers would show it. */
struct pdb_error *pdb_graph_report_match(const struct pdb_graph_report *view, struct pdb_regex *pattern, bool **out);
