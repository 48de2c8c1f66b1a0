/* How much a function's cost differs between two sides when nothing has changed. */
#pragma once

#include "query/regress/evidence.h"

/** The variance of one side's estimate of a cost c is linear x c + square x c^2. */
struct pdb_variance {
    double linear, square;
};

struct pdb_noise {
    struct pdb_variance sides[PDB_SIDES];
    double freedom; /* Degrees of it: how well the variance is known. */
    bool is_share;
    bool is_testable; /* The function has enough samples that a change could show. */
};

struct pdb_noise_model {
    const char *doubt;           /* Why the data allow no verdict; NULL if they do. */
    struct pdb_noise *functions; /* NULL if there is doubt. */
    size_t testable;
    double denominators[PDB_SIDES];
    size_t runs[PDB_SIDES];
};

struct pdb_error *pdb_noise_estimate(struct pdb_arena *arena, const struct pdb_evidence *evidence,
                                     const pdb_observations sides[PDB_SIDES], struct pdb_noise_model *out);

/** How many standard errors the new cost lies above the base's. It stays sound for a handful of samples, or none. */
double pdb_noise_score(const struct pdb_noise *noise, struct pdb_pair cost);
/** Whether one part of a cost has stayed behind another that changed, as opposed to changing in proportion. With a
 * margin of 0 the likelier answer wins; a margin of 9 asks for odds like those of three standard errors. */
bool pdb_noise_lags(const struct pdb_noise *noise, struct pdb_pair part, struct pdb_pair changed, double margin);
/** The change relative to both sides' sum: from -1, for a cost that is gone, to 1 for a new one. */
double pdb_pair_tilt(struct pdb_pair pair);
