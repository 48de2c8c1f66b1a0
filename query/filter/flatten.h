/* Flattening: from a tree of scopes to the call stacks that most reports show. */
#pragma once

#include "query/context.h"

struct pdb_loaded;
struct pdb_needs;

extern const struct pdb_option_group pdb_flatten_group;

bool pdb_flatten_calibrates(const struct pdb_context *context);
/** Adds to *needs what the request's flatten options will read. */
void pdb_flatten_needs(const struct pdb_context *context, struct pdb_needs *needs);
/** Applies the request's flatten options, if it has any. Unless needs->structure is set, it leaves only frames. It runs
 * before the totals are taken. */
struct pdb_error *pdb_flatten(struct pdb_context *context, const struct pdb_needs *needs, struct pdb_loaded *loaded);
