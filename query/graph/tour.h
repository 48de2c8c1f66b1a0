/* The tour: every frame of the scope tree, in depth-first order. It is read front to back, so a pass over it is cheap.
 *
 * What lies below a frame is one range of stops. So its cost is the difference of two running sums, and a thing recurs
 * exactly when it is met before the end of its last outermost occurrence. */
#pragma once

#include "query/graph/frames.h"

enum { PDB_MAX_STOPS = 1 << 30 };

struct pdb_stop {
    struct pdb_step step;
    pdb_id parent;
    pdb_id end; /* The first stop that is not below it. */
};

struct pdb_tour {
    pdb_nodes nodes;
    struct pdb_stop *stops; /* Stop 0 is the root, which has no node. */
    pdb_id stop_count;
    pdb_id *of_scope; /* The stop at which a scope's samples end, if any of them counts. */
    /* By stop, and one more: of the samples that end before it. There are divisors only for a mean. */
    pdb_sum *values, *divisors;
};

/** Samples whose value and divisor are both 0 are left out. Equal paths are not merged. */
struct pdb_error *pdb_tour_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                 const struct pdb_frames_spec *spec, struct pdb_tour *out);

/** Adds the samples that end at the stops from `first` up to `end`. */
static inline void pdb_tour_add(const struct pdb_tour *tour, pdb_id first, pdb_id end, struct pdb_weight *sum)
{
    sum->value += tour->values[end] - tour->values[first];
    if (tour->divisors)
        sum->divisor += tour->divisors[end] - tour->divisors[first];
}

/** Tells whether a vertex or an edge is outermost at this stop. *until, its own, starts as 0. */
static inline bool pdb_tour_enters(const struct pdb_tour *tour, pdb_id stop, pdb_id *until)
{
    if (stop < *until)
        return false;
    *until = tour->stops[stop].end;
    return true;
}
