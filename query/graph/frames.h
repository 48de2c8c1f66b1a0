/* The frame tree: a profile's stacks as paths of nodes, with inlined calls as frames of their own and equal paths
 * merged. Graphs, flame graphs, folded stacks and comparisons are all read off it, in time linear in its size. */
#pragma once

#include "query/graph/node.h"
#include "schema/profile.h"

/** A value, and the sum of column 0 by which a mean divides it. */
struct pdb_weight {
    pdb_sum value, divisor;
};

struct pdb_frame {
    struct pdb_weight flat, cum;      /* Of this path alone, and with all below it. */
    pdb_id parent, node;              /* The parent's id is lower. */
    pdb_id first_child, next_sibling; /* 0 for none; in no particular order. */
    bool is_inline;
};

struct pdb_frames {
    pdb_nodes nodes;
    PDB_VEC(struct pdb_frame) frames; /* Frame 0 is the root: it has no node, and its flat is that of empty stacks. */
    pdb_id *of_scope;                 /* The frame at which a scope's samples end, if any of them counts. */
};

struct pdb_frames_spec {
    const struct pdb_node_options *options;
    size_t metric;
    bool mean;           /* Also add up divisors. */
    bool ignore_inlined; /* Merge an inlined call with a real one to the same node; is_inline then means "all were". */
};

/** Samples whose value and divisor are both 0 add no frames. */
struct pdb_error *pdb_frames_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                   const struct pdb_frames_spec *spec, struct pdb_frames *out);

struct pdb_cost {
    pdb_sum flat, cum;
};

/** The cost of each node. Its cum counts a stack once, however often the node recurs in it. */
struct pdb_error *pdb_frames_costs(struct pdb_arena *arena, const struct pdb_frames *frames, struct pdb_cost **out);
