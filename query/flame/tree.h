/* The boxes of one flame graph: the widest ones that fit the limits, so that its size does not depend on the profile's.
 *
 * A stack's width is the larger size of its two sides. So widths add up, nothing cancels, and what only the base has is
 * still drawn. */
#pragma once

#include "query/samples/stacks.h"

struct pdb_flame_limits {
    int64_t max_frames, max_depth;
};

/** A box that is spread over the whole width: the limits apply below it, and its ancestors have no other children. */
struct pdb_flame_zoom {
    pdb_ids names; /* Of the boxes on the way to it, without the root. */
    int64_t skip;  /* So many of its widest children go, and their width with them. */
};

struct pdb_flame_box {
    struct pdb_sides total;
    pdb_sum self;     /* The value that no child has, drawn or not. */
    pdb_sum width;    /* Above 0, except in an empty graph. */
    pdb_sum left_out; /* The width of the children that are not drawn. */
    pdb_id name;
    uint32_t depth;
};

struct pdb_flame_tree {
    PDB_VEC(struct pdb_flame_box) boxes; /* Depth first; siblings by width, then name. Box 0 is the nameless root. */
    pdb_sum widest_left_out;             /* For want of room under max_frames; 0 if all had room. */
    bool is_too_deep;                    /* Some stack goes on below max_depth. */
};

enum pdb_flame_view {
    PDB_FLAME_TOP_DOWN, /* A box's children are its callees. */
    PDB_FLAME_INVERTED, /* The first row is where the cost arises, and a box's children are its callers. */
    PDB_FLAME_VIEW_COUNT,
};

/** The inverted view takes time in proportion to the stacks times the depth drawn; memory is always linear. */
struct pdb_error *pdb_flame_tree_build(struct pdb_context *context, const struct pdb_stacks *stacks,
                                       enum pdb_flame_view view, const struct pdb_flame_limits *limits,
                                       const struct pdb_flame_zoom *zoom, struct pdb_flame_tree *out);
