/* A connection to SQLite. Only the files of this folder include sqlite3.h. */
#pragma once

#include <sqlite3.h>

#include "store/db.h"

struct pdb_db {
    sqlite3 *handle;
    bool writes;
    sqlite3_stmt *statements[PDB_SQL_COUNT]; /* Prepared on first use. */
};

/** The error for a result code that the connection has just given. */
PDB_NEW_ERROR struct pdb_error *pdb_sqlite_error(sqlite3 *handle, int code);
/** `parameters` are those of a URI. The caller closes *out, also after a failure. */
struct pdb_error *pdb_sqlite_open_handle(struct pdb_arena *arena, const char *path, const char *parameters,
                                         sqlite3 **out);
/** Runs statements that have no parameters. */
struct pdb_error *pdb_sqlite_execute(sqlite3 *handle, const char *script);

/** SQLite takes a null pointer for NULL, not for an empty string. */
static inline const char *pdb_sqlite_bytes(struct pdb_str bytes)
{
    return bytes.len ? bytes.data : "";
}

/** Installs the allocator behind pdb_sqlite_set_budget. Call it before anything else of SQLite. */
void pdb_sqlite_init(void);
/** From now on, SQLite may take only so many more bytes on this thread. */
void pdb_sqlite_set_budget(int64_t size);
/** Tells a refusal since then from a real lack of memory. */
bool pdb_sqlite_was_over_budget(void);
#define PDB_NO_BUDGET (INT64_MAX / 2)
