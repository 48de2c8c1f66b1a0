/* Which nodes of a graph a report shows: all, or a neighbourhood, less the kinds that the user hides. */
#pragma once

#include "query/option.h"
#include "schema/graph.h"

struct pdb_ir_view_options {
    int64_t depth;
    bool hide_states, hide_constants, hide_blocks;
    int64_t timeout; /* For Graphviz. */
};

extern const struct pdb_option_group pdb_ir_view_group;

enum pdb_visibility { PDB_HIDDEN, PDB_SHOWN, PDB_CHOSEN };

/** Takes, by node, PDB_CHOSEN or PDB_HIDDEN, and shows the nodes within options->depth edges of a chosen one. */
struct pdb_error *pdb_ir_view_around(struct pdb_arena *arena, const struct pdb_ir_graph *graph,
                                     const struct pdb_ir_view_options *options, enum pdb_visibility *visibility);
/** Tells whether the options hide this node, unless it is chosen. */
bool pdb_ir_view_hides(const struct pdb_ir_view_options *options, const struct pdb_ir_graph *graph, size_t node);

/** The edges at each node: those of node i are edges[starts[i]] up to edges[starts[i + 1]], as indexes. */
struct pdb_ir_links {
    pdb_id *starts, *edges;
};

struct pdb_error *pdb_ir_links_build(struct pdb_arena *arena, const struct pdb_ir_graph *graph,
                                     struct pdb_ir_links *out);
