/* A graph, or a part of it, as text and as JSON. */
#pragma once

#include "query/ir/phase.h"
#include "query/ir/view.h"

struct pdb_class_count {
    struct pdb_str name;
    size_t count;
};

struct pdb_ir_shown {
    const struct pdb_ir_heading *heading;
    const struct pdb_ir_graph *graph;
    enum pdb_visibility *visibility;         /* By node. */
    size_t node_count;                       /* Of those that are not hidden, */
    PDB_VEC(struct pdb_class_count) classes; /* and of each of their classes, the largest first. */
    size_t deleted_references;               /* In the ports and blocks of the whole graph. */
    bool is_summary;
};

struct pdb_error *pdb_ir_show_text(struct pdb_context *context, const struct pdb_ir_shown *shown);
struct pdb_error *pdb_ir_show_json(struct pdb_context *context, const struct pdb_ir_shown *shown);

static inline bool pdb_ir_shows_edge(const enum pdb_visibility *visibility, const struct pdb_ir_edge *edge)
{
    return visibility[edge->from] != PDB_HIDDEN && visibility[edge->to] != PDB_HIDDEN;
}
