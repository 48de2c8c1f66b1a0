/* The header, times and mapping addresses of a merged profile. */
#pragma once

#include "query/select/selection.h"

/** Fills them in from the pieces of the selections, by pprof's rules: the first piece to have something decides it,
 * except for the greatest period, the earliest stated time, and the sum of the durations. *placements gets the first
 * mapping of each class. */
struct pdb_error *pdb_merge_headers(const struct pdb_selection *selections, size_t count, struct pdb_profile *result,
                                    struct pdb_catalog *placements);
/** Replaces each mapping of a catalog with the first of its class. */
struct pdb_error *pdb_mappings_place(struct pdb_catalog *placements, struct pdb_catalog *catalog);
