/* A bound on what all the arenas of one piece of work take together, which their own limits cannot give. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/** From now on, the arenas that this thread uses may grow by `limit` bytes in all, and by `cache` more for a cache that
 * the work may fill. What the thread frees counts in its favour. */
void pdb_budget_begin(size_t limit, size_t cache);
void pdb_budget_end(void);

/* For arenas. */
/** The limit that so many more bytes would pass, or 0 if they fit. */
size_t pdb_budget_passed_by(size_t extra);
void pdb_budget_count(ptrdiff_t change);
