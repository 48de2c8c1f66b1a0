/* Runs a user's SQL, which can read the database and do nothing else. */
#pragma once

#include "store/store.h"
#include "store/value.h"

struct pdb_user_query {
    struct pdb_str text; /* One statement. */
    int64_t timeout;     /* Nanoseconds of CPU time. */
    int64_t max_memory;  /* Bytes for sorting, grouping and long values. */

    void *target; /* The first argument of these three. */
    struct pdb_error *(*on_columns)(void *target, const pdb_strs *names);
    struct pdb_error *(*on_row)(void *target, const struct pdb_value *values, size_t count);
    bool (*is_cancelled)(void *target);
};

/** Runs it on a connection of its own to the store's database. A faulty statement, or one that would do more than
 * read, is PDB_USAGE; passing a limit is PDB_TOO_LARGE. */
struct pdb_error *pdb_store_run_user_query(const struct pdb_store *store, const struct pdb_user_query *query);
