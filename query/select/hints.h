/* Guesses at what was meant by a word that was taken for a service and matches none. */
#pragma once

#include "query/context.h"
#include "query/select/source.h"

/** Consumes err. If it is a "not found" and the source looks like a path, a label, an id or a misplaced argument, it
 * comes back with a hint. `series` are those that are stored, as far as they are known. */
struct pdb_error *pdb_source_hint(const struct pdb_context *context, const pdb_series_list *series,
                                  const struct pdb_source *source, struct pdb_error *err);
