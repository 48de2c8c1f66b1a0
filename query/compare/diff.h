/* The change of each node between the two sides of a comparison. */
#pragma once

#include "query/compare/sides.h"
#include "query/graph/frames.h"

struct pdb_change {
    struct pdb_str name;
    struct pdb_cost base, new; /* As measured. */
    double flat, cum;          /* New less base, each over its side's denominator. */
};

struct pdb_diff {
    struct pdb_comparison comparison;
    PDB_VEC(struct pdb_change) changes; /* Largest first. */
};

/** Fills in the changes of a diff whose comparison is loaded. Nodes are matched by their printed names. */
struct pdb_error *pdb_diff_compute(struct pdb_arena *arena, struct pdb_diff *diff,
                                   const struct pdb_node_options *options, bool by_cum);

/* Each writes the first `count` changes. */
struct pdb_error *pdb_diff_write_table(struct pdb_context *context, const struct pdb_diff *diff, size_t count,
                                       bool as_markdown);
void pdb_diff_write_json(struct pdb_context *context, const struct pdb_diff *diff, size_t count);
