/* Subtracting a base. Both profiles must have the same columns. */
#pragma once

#include "schema/profile.h"

/** Adds each column's values, signed, to its sum. */
void pdb_samples_sum(const struct pdb_samples *samples, pdb_sum *sums);
/** Scales each column by the base's sum over the sources', rounding each sample as pprof does. */
void pdb_normalize(struct pdb_profile *profile, const pdb_sum *sums, const pdb_sum *base_sums);
/** Adds the other's samples, each times `sign`. Those that cancel go. */
struct pdb_error *pdb_profile_add(struct pdb_profile *profile, const struct pdb_profile *other, int sign);
