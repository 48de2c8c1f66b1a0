/* A sketch is a space's catalog without lines and addresses, as an import by function leaves it. It is about half the
 * size, and stays in the cache with its space, so reports by function do half the work. It is never stored. */
#pragma once

#include "store/store.h"

/** Start it as {0}. */
struct pdb_sketch {
    struct pdb_catalog catalog; /* It repeats no entry, and has no label sets. */
    pdb_ids scopes;             /* Its scope for each of the space's. */
};

/** Adds what the space has gained since the last call. The sketch lives in the space's arena. */
struct pdb_error *pdb_sketch_update(struct pdb_sketch *sketch, const struct pdb_catalog *space);
/** Valid for as long as the space's catalog is, which must be the one last asked for. */
struct pdb_error *pdb_store_sketch(struct pdb_store *store, int64_t space, const struct pdb_sketch **out);
