/* The database as an optional help: a query on files uses its binaries and sources, and also works without one. */
#pragma once

#include "query/context.h"

/** *out is NULL if no database can be opened. A query that needs one has already failed for that reason. */
static inline struct pdb_error *pdb_store_at_hand(struct pdb_context *context, struct pdb_store **out)
{
    struct pdb_error *err = context->host->store(context, out);
    if (!err || pdb_error_code(err) == PDB_NO_MEMORY || pdb_error_code(err) == PDB_CANCELLED)
        return err;
    pdb_error_free(err);
    *out = NULL;
    return NULL;
}
