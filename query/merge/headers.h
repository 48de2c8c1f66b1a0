/* The header, times and mapping addresses of a merged profile. */
#pragma once

#include "query/select/selection.h"

/** Fills them in from the pieces of the selections, by pprof's rules: the first piece to have something decides it,
 * except for the greatest period, the earliest stated time, and the sum of the durations. */
struct pdb_error *pdb_merge_headers(const struct pdb_selection *selections, size_t count, struct pdb_profile *result);
