/* The series that have had a profile within the last hour, and the values of their labels. The limits apply to these
 * and not to all that are stored, or every deployment's new pods would use up a little more of them for good. */
#pragma once

#include "daemon/config.h"
#include "schema/labels.h"

struct pdb_active_series;

/** Goes with the arena. */
struct pdb_error *pdb_active_series_new(struct pdb_arena *arena, const struct pdb_limits *limits,
                                        struct pdb_active_series **out);
void pdb_active_series_set_limits(struct pdb_active_series *active, const struct pdb_limits *limits);
/** Notes that the series is active at this monotonic time. PDB_UNAVAILABLE if there is no room. For any thread. */
struct pdb_error *pdb_active_series_admit(struct pdb_active_series *active, struct pdb_labels labels, int64_t now);
