/* What an engine supplies for store/db.h. Each function is as described there, unless it says otherwise. */
#pragma once

#include "store/db.h"

enum { PDB_FORMAT_VERSION = 1 };

/** The first member of an engine's own connection. */
struct pdb_db {
    const struct pdb_engine *engine;
    uint64_t epoch;
};

struct pdb_engine {
    /* The errors of these two need not name the location. */
    struct pdb_error *(*open)(const char *location, enum pdb_db_mode mode, struct pdb_db **out);
    struct pdb_error *(*create)(const char *location);
    void (*close)(struct pdb_db *db);

    struct pdb_error *(*begin)(struct pdb_db *db, bool is_shared);
    struct pdb_error *(*commit)(struct pdb_db *db);
    void (*roll_back)(struct pdb_db *db);

    struct pdb_error *(*define)(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out);
    struct pdb_error *(*run)(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);
    struct pdb_error *(*insert)(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id);
    void (*expect)(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params); /* May be NULL. */

    /* Gives the `statement` of the rows, or NULL if there are none. The rest are called only while they have one. */
    struct pdb_error *(*query)(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, void **statement);
    bool (*next)(struct pdb_rows *rows);
    void (*finish)(void *statement);
    bool (*is_null)(const struct pdb_rows *rows, int column);
    int64_t (*read_int)(const struct pdb_rows *rows, int column);
    struct pdb_str (*read_bytes)(const struct pdb_rows *rows, int column);
};

extern const struct pdb_engine pdb_sqlite_engine, pdb_postgres_engine;

/* For copies. */
/** Opens the schema in which a copy is made, and creates it if need be. The connection is never made again. */
struct pdb_error *pdb_postgres_open_draft(const char *url, struct pdb_db **out);
/** Makes a database without data of an empty file, in place. */
struct pdb_error *pdb_sqlite_write_schema(struct pdb_arena *arena, const char *path);
/** Removes the files that an earlier database of this name may have left. */
struct pdb_error *pdb_sqlite_remove_leftovers(struct pdb_arena *arena, const char *path);

/** The files of schema/sql, in SQLite's dialect. */
struct pdb_error *pdb_schema_script(struct pdb_arena *arena, struct pdb_str *out);
struct pdb_error *pdb_format_check(int64_t version);
/** What opening a database that has not been created gives. */
PDB_NEW_ERROR struct pdb_error *pdb_no_database(void);
