/* What a pprof file does not say, but its names tell: the kinds of its metrics, and its main program. */
#pragma once

#include "schema/profile.h"

struct pdb_sample_type {
    struct pdb_str name, unit;
};

/** Adds a metric for each type, of the kind that Pyroscope gives it. Mutex and block profiles have the same types. */
struct pdb_error *pdb_pprof_add_metrics(struct pdb_profile *profile, const struct pdb_sample_type *types, size_t count,
                                        bool is_block);
/** What a frame at the top of a contended stack says: above 0 for a block profile, below 0 for a mutex profile. */
int pdb_pprof_block_evidence(struct pdb_str function);

/** Tells whether a mapping's file can be the main program, and is no shared library or name such as "[vdso]". */
bool pdb_pprof_is_program(struct pdb_str file);
