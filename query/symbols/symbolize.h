/* Names for a merged profile: symbols from binaries, then demangling. Stored locations never change. */
#pragma once

#include "query/context.h"

extern const struct pdb_option_group pdb_symbolize_group;

/** Changes the profile's catalog in place, as the request's options say; without them, as their defaults do. */
struct pdb_error *pdb_symbolize(struct pdb_context *context, struct pdb_profile *profile);
