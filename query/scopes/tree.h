/* The scope tree that all three views are made from. A call is no level of it: the callee hangs under the scope around
 * the call and keeps the call's line as its site. Lines are leaves.
 *
 * Nodes are numbered depth first, in an order that depends on content alone. Node 0 is the root; it has no cost of its
 * own, and only frames and entries as children. */
#pragma once

#include "query/scopes/places.h"

struct pdb_tree_node {
    pdb_id parent;
    pdb_id end; /* The first node after its subtree. */
    pdb_id place;
    pdb_id site;   /* The place of the line that calls it, or 0. */
    uint32_t copy; /* Numbers the siblings with this place and site. */
    bool is_inlined;
};

struct pdb_tree {
    struct pdb_arena *arena;
    struct pdb_places places;
    PDB_VEC(struct pdb_tree_node) nodes;
    pdb_ids of_scope; /* The node that gets a scope's own cost, or PDB_NO_ID. */
};

struct pdb_tree_spec {
    /* For each scope, the pdb_run bits of the runs in which it has own cost. Scopes that lead to none are left out. */
    const uint8_t *runs;
    const struct pdb_node_options *options;
    bool keeps_copies; /* Siblings at one place stay apart. Their numbers mean nothing from one run to the next. */
};

struct pdb_error *pdb_tree_build(struct pdb_arena *arena, const struct pdb_catalog *catalog,
                                 const struct pdb_tree_spec *spec, struct pdb_tree *out);
/** Restores the promises above after parents or of_scope have changed, and drops the nodes that lead to no cost. */
struct pdb_error *pdb_tree_arrange(struct pdb_tree *tree);

static inline const struct pdb_place *pdb_tree_place(const struct pdb_tree *tree, pdb_id node)
{
    return &tree->places.list.items[tree->nodes.items[node].place];
}
