/* Sums by the scope ids of one catalog, for one label set. Where many blocks share a catalog, adding them here takes no
 * look-up at all, and each scope then goes to the result once. */
#pragma once

#include "schema/import.h"
#include "schema/tally.h"

/** Start it as {0}, which is closed. */
struct pdb_pool {
    pdb_sum *sums;    /* A row for each scope; NULL if it is closed. */
    pdb_id label_set; /* In the result; PDB_NO_ID until the first samples arrive. */
    size_t scope_count, width;
};

/** Whether so many profiles are worth a pass over all scopes. */
bool pdb_pool_pays(const struct pdb_catalog *catalog, int64_t profiles);
/** Opens the pool if it pays. */
struct pdb_error *pdb_pool_open(struct pdb_pool *pool, const struct pdb_import *import, size_t width, int64_t profiles);

/** Whether samples with this label set go here. The first to ask has the pool. */
static inline bool pdb_pool_takes(struct pdb_pool *pool, pdb_id label_set)
{
    if (pool->label_set == PDB_NO_ID)
        pool->label_set = label_set;
    return pool->sums && pool->label_set == label_set;
}

/** Imports the scopes that have a value, adds their rows to the tally, and closes the pool. */
struct pdb_error *pdb_pool_drain(struct pdb_pool *pool, struct pdb_import *import, struct pdb_tally *tally);
