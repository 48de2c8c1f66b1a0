/* The tour: all stacks in depth-first order, each given as what it keeps of the one before and what it adds. It takes
 * four bytes for each frame of the scope tree and is read front to back, so a pass over it is cheap.
 *
 * The cost of everything below a frame is the running sum of the samples when the tour leaves the frame, less that sum
 * when it entered. So nothing is stored for a frame but its node. */
#pragma once

#include "query/graph/frames.h"

/** The way to one sample: go up to the depth `kept`, then down through `added` more steps. */
struct pdb_leg {
    uint32_t kept, added;
    pdb_id sample, scope;
};

/** The tour meets samples and scopes in no order of theirs, so it asks for their memory this many legs early. */
enum { PDB_LEGS_AHEAD = 12 };

struct pdb_tour {
    const struct pdb_samples *samples;
    pdb_nodes nodes;
    PDB_VEC(struct pdb_step) steps;
    PDB_VEC(struct pdb_leg) legs; /* For the samples that count. */
    size_t max_depth;
};

/** Samples whose value and divisor are both 0 are left out. Equal paths are not merged. */
struct pdb_error *pdb_tour_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                 const struct pdb_frames_spec *spec, struct pdb_tour *out);

/** The index may also be the number of legs: that leg, which has no sample, returns to the root. */
static inline struct pdb_leg pdb_tour_leg(const struct pdb_tour *tour, size_t index)
{
    if (index + PDB_LEGS_AHEAD < tour->legs.len)
        __builtin_prefetch(pdb_samples_row(tour->samples, tour->legs.items[index + PDB_LEGS_AHEAD].sample));
    return index < tour->legs.len ? tour->legs.items[index] : (struct pdb_leg){0};
}
