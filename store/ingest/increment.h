/* Go's allocation, mutex and block profiles count from the start of the process. What is stored is their growth. */
#pragma once

#include "schema/profile.h"

/** Replaces the cumulative metrics of `now`, which is_cumulative marks by column, with their growth since `before`, and
 * its duration with the time between the two. Samples match by their stacks and labels, never by ids.
 *
 * The growth is unknown if `before` is NULL, or if the process has restarted, which shows in a value that fell or in
 * other metrics. The cumulative metrics are then removed, and a profile that is left with none must not be stored. */
struct pdb_error *pdb_profile_increment(struct pdb_profile *now, const struct pdb_profile *before,
                                        const bool *is_cumulative, bool *has_restarted);
