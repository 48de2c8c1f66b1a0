/* The frame tree: a profile's stacks as paths of nodes, with inlined calls as frames of their own and equal paths
 * merged. Flame graphs, folded stacks and comparisons are read off it, in time linear in its size. */
#pragma once

#include "query/graph/node.h"
#include "schema/profile.h"

/** A value, and the sum of column 0 by which a mean divides it. */
struct pdb_weight {
    pdb_sum value, divisor;
};

static inline void pdb_weight_add(struct pdb_weight *sum, struct pdb_weight part)
{
    sum->value += part.value;
    sum->divisor += part.divisor;
}

/** The value that a report shows: the mean, if there is a divisor. */
static inline pdb_sum pdb_weight_shown(struct pdb_weight weight)
{
    return weight.divisor ? weight.value / weight.divisor : weight.value;
}

struct pdb_frame {
    struct pdb_weight flat, cum; /* Of this path alone, and with all below it. */
    pdb_id parent, node;         /* The parent's id is lower. */
    pdb_id first_child;          /* 0 for none. */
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

static inline struct pdb_weight pdb_sample_weight(const struct pdb_samples *samples, size_t index,
                                                  const struct pdb_frames_spec *spec)
{
    const pdb_sum *row = pdb_samples_row(samples, index);
    return (struct pdb_weight){row[spec->metric], spec->mean ? row[0] : 0};
}

/** Samples whose value and divisor are both 0 add no frames. */
struct pdb_error *pdb_frames_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                   const struct pdb_frames_spec *spec, struct pdb_frames *out);

struct pdb_cost {
    pdb_sum flat, cum;
};

/** The cost of each node. Its cum counts a stack once, however often the node recurs in it. */
struct pdb_error *pdb_frames_costs(struct pdb_arena *arena, const struct pdb_frames *frames, struct pdb_cost **out);
