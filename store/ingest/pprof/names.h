/* What a pprof file does not say, but its names tell: the kinds of its metrics, and its main program. */
#pragma once

#include "schema/profile.h"

struct pdb_sample_type {
    struct pdb_str name, unit;
};

/** The kind that Pyroscope gives a profile with these types. */
struct pdb_str pdb_pprof_kind(const struct pdb_sample_type *types, size_t count);
/** That of one of its metrics: the same, except for CPU time within a wall profile. */
struct pdb_str pdb_pprof_metric_kind(struct pdb_str kind, struct pdb_str name);
/** Adds a metric for each type, of the kind that Pyroscope gives it. */
struct pdb_error *pdb_pprof_add_metrics(struct pdb_profile *profile, const struct pdb_sample_type *types, size_t count);
/** Go's block profiles have the types of its mutex profiles. Gives them their own kind, judging by the innermost frames
 * or, if those say nothing, by whether the hint holds "block". */
void pdb_pprof_tell_block(struct pdb_profile *profile, struct pdb_str hint);

/** Tells whether a mapping's file can be the main program, and is no shared library or name such as "[vdso]". */
bool pdb_pprof_is_program(struct pdb_str file);
