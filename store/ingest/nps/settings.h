/* The profiler's settings, which follow a snapshot's body as Java properties text. */
#pragma once

#include "schema/profile.h"

/** Takes the sampling period from them, and records a saved class filter as a comment. Other settings can name folders
 * and arguments of the profiled machine, and are not kept. */
struct pdb_error *pdb_nps_read_settings(struct pdb_str text, struct pdb_profile *profile);
