/* Views show packed blocks to `profdb sql` as ordinary rows. The rows come in batches, one for each value of the first
 * column, so a query that names that value unpacks one batch only. */
#pragma once

#include "store/db.h"

/** The cells of a batch, row by row. Their bytes must live in the arena. */
struct pdb_row_batch {
    struct pdb_arena *arena;
    PDB_VEC(struct pdb_value) cells;
    /* For what successive batches of a view share: an arena, and a slot that starts as NULL. Both outlast the batch. */
    struct pdb_arena *lasting;
    void **cache;
};

struct pdb_sql_view {
    const char *name;
    const char *columns; /* As in CREATE TABLE: "graph INTEGER, id INTEGER, label TEXT". */
    enum pdb_sql keys;   /* Selects the values of the first column from ?1 to ?2, rising. */
    bool is_sorted;      /* The second column is an integer that never falls within a batch, and so can be searched. */
    struct pdb_error *(*load)(struct pdb_store *store, int64_t key, struct pdb_row_batch *batch);
};

/** Appends a row: pdb_row_batch_add(batch, PDB_PARAMS(PDB_INT(key), PDB_TEXT(name))). */
struct pdb_error *pdb_row_batch_add(struct pdb_row_batch *batch, struct pdb_params row);

/** Ends with a view without a name. */
extern const struct pdb_sql_view pdb_profile_views[];
