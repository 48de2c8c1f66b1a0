/* Subtracting a base. Both profiles must have the same columns. */
#pragma once

#include "schema/profile.h"

/** Scales each column of the profile so that its signed sum is the base's, rounding each sample as pprof does. */
void pdb_normalize(struct pdb_profile *profile, const struct pdb_profile *base);
/** Adds the base's samples, negated. Those that cancel go. */
struct pdb_error *pdb_subtract(struct pdb_profile *profile, const struct pdb_profile *base);
