/* A pprof file names its sample types but not their kind, which follows from the names as it does in Pyroscope. */
#pragma once

#include "schema/profile.h"

struct pdb_sample_type {
    struct pdb_str name, unit;
};

/** Adds a metric for each type. Go's mutex and block profiles have the same types, so `is_block` must tell. */
struct pdb_error *pdb_pprof_add_metrics(struct pdb_profile *profile, const struct pdb_sample_type *types, size_t count,
                                        bool is_block);
/** What a frame at the top of a contended stack says: above 0 for a block profile, below 0 for a mutex profile. */
int pdb_pprof_block_evidence(struct pdb_str function);
