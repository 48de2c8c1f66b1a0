/* One order for a profile's content, whatever the order in which it was read, stored or merged. */
#pragma once

#include "schema/profile.h"

/** Rebuilds the catalog and the samples. Equal entries and samples become one; all-zero samples and unused entries go,
 * except for the main mapping. Samples are sorted by their frames from the root, then by their labels. Scope ids
 * follow the same order, which is depth first. Summaries are dropped. */
struct pdb_error *pdb_profile_make_canonical(struct pdb_profile *profile);
/** Lists the samples in the canonical order that they would have without lines and addresses. Those that would then
 * be one keep their order. */
struct pdb_error *pdb_profile_order_by_function(struct pdb_arena *scratch, const struct pdb_profile *profile,
                                                pdb_id **out);
