/* A connection to SQLite. Only the files of this folder include sqlite3.h. */
#pragma once

#include <sqlite3.h>

#include "store/engine.h"
#include "store/sqlite/room.h"

/** Readers wait only for a recovery, or for the last checkpoint. */
enum { PDB_BUSY_MILLISECONDS = 30000 };

struct pdb_sqlite {
    struct pdb_db db;
    sqlite3 *handle;
    bool writes;
    struct pdb_room room;                    /* If it writes. */
    sqlite3_stmt *statements[PDB_SQL_COUNT]; /* Prepared on first use. */
    struct pdb_arena arena;
    PDB_VEC(sqlite3_stmt *) defined; /* The statements from PDB_SQL_COUNT on. */
};

static inline struct pdb_sqlite *pdb_sqlite_of(struct pdb_db *db)
{
    return (struct pdb_sqlite *)db;
}

/* The engine's functions for the file and its transactions. */
struct pdb_error *pdb_sqlite_open(const char *path, enum pdb_db_mode mode, struct pdb_db **out);
struct pdb_error *pdb_sqlite_create(const char *path);
void pdb_sqlite_close(struct pdb_db *db);
struct pdb_error *pdb_sqlite_begin(struct pdb_db *db, bool is_shared);
struct pdb_error *pdb_sqlite_commit(struct pdb_db *db);
void pdb_sqlite_roll_back(struct pdb_db *db);

/** Text or a blob. */
struct pdb_str pdb_sqlite_column(sqlite3_stmt *statement, int column);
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
