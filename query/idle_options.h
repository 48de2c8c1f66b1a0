/* Every report takes pprof's options on order, size and nodes, so that one set of them can be given to any. Those that
 * a report has no use for change nothing, and a note says so. */
#pragma once

#include "query/context.h"

/** It comes last among a report's groups, so that an option of the report's own hides the one of that name here. */
extern const struct pdb_option_group pdb_idle_group;

bool pdb_option_is_idle(const struct pdb_option *option);

/** Names those that were given, once for each request. */
void pdb_note_idle_options(struct pdb_context *context);
