/* Views as virtual tables. They are temporary tables, and so hide the packed tables of the same names. */
#pragma once

#include "store/views/view.h"

/** What the virtual tables of one connection share. It must outlive the connection. */
struct pdb_view_host {
    struct pdb_store *store;
    struct pdb_error *error; /* Why a view failed, which SQLite cannot carry. The owner frees it. */
};

/** `views` ends with one without a name. The arena must outlive the connection too. */
struct pdb_error *pdb_sqlite_add_views(struct pdb_view_host *host, struct pdb_arena *arena,
                                       const struct pdb_sql_view *views);
