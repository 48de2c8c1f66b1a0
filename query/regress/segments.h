/* Where one function's history changes its level for good. This only proposes: a comparison of the two stretches has
 * the last word. */
#pragma once

#include "base/hash.h"

/** What the histories of all functions share. */
struct pdb_regress_timeline {
    size_t points;
    const double *denominators; /* By point, above 0. */
    const pdb_id *phases;       /* By point: its place in the day or the week. */
    size_t phase_count;         /* 1 if there can be no cycle. */
    bool is_by_time;
    double quantum, min_change;
};

/** The points from `first` up to, and not including, `end`. */
struct pdb_stretch {
    size_t first, end;
};

struct pdb_shift {
    struct pdb_stretch before, after; /* A spike between them belongs to neither. */
    double score;                     /* In standard errors; negative for a fall. */
    bool is_cyclic;                   /* Only equal phases may be compared. */
    pdb_id function;
};
typedef PDB_VEC(struct pdb_shift) pdb_shifts;

/** Appends the shifts of one function, given its cost at each point, not yet divided. Quadratic in the points, but only
 * for a function that varies more than its noise. */
struct pdb_error *pdb_shifts_find(struct pdb_arena *arena, const struct pdb_regress_timeline *timeline, pdb_id function,
                                  const double *costs, pdb_shifts *out);
