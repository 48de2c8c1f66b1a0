/* Runs the named statements, and turns SQLite's failures into ours. */
#include <assert.h>
#include <errno.h>

#include "store/sqlite/connection.h"

static const char *const statement_texts[PDB_SQL_COUNT] = {
#define PDB_DIALECTS(sqlite, postgres) sqlite
#define PDB_SQL(name, text) [PDB_SQL_##name] = (text),
#include "store/sql/all.def"
#undef PDB_SQL
};

struct pdb_error *pdb_sqlite_error(sqlite3 *handle, int code)
{
    int cause = errno; /* SQLite keeps none for a commit, and takes a failed read for damage. */
    const char *message =
        (sqlite3_errcode(handle) & 0xff) == (code & 0xff) ? sqlite3_errmsg(handle) : sqlite3_errstr(code);
    switch (code & 0xff) {
    case SQLITE_NOMEM:
        return pdb_error_no_memory();
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
    case SQLITE_FULL:
        return pdb_error_new(PDB_UNAVAILABLE, "%s", message);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT:
        if (cause == EIO)
            return pdb_error_new(PDB_CORRUPT, "a part of the database cannot be read: disk I/O error");
        return pdb_error_new(PDB_CORRUPT, "the database is damaged: %s", message);
    case SQLITE_TOOBIG:
        return pdb_error_new(PDB_TOO_LARGE, "%s", message);
    case SQLITE_PERM:
    case SQLITE_READONLY:
        return pdb_error_new(PDB_DENIED, "%s", message);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (cause)
            return pdb_error_system(cause, "%s", message);
        break;
    default:
        break;
    }
    return pdb_error_new(PDB_IO, "%s", message);
}

struct pdb_error *pdb_sqlite_execute(sqlite3 *handle, const char *script)
{
    int code = sqlite3_exec(handle, script, NULL, NULL, NULL);
    return code == SQLITE_OK ? NULL : pdb_sqlite_error(handle, code);
}

static int bind_value(sqlite3_stmt *statement, int index, const struct pdb_value *value)
{
    switch (value->type) {
    case PDB_VALUE_INT:
        return sqlite3_bind_int64(statement, index, value->number);
    case PDB_VALUE_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case PDB_VALUE_TEXT:
        return sqlite3_bind_text64(statement, index, pdb_sqlite_bytes(value->bytes), value->bytes.len, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case PDB_VALUE_BLOB:
        return sqlite3_bind_blob64(statement, index, pdb_sqlite_bytes(value->bytes), value->bytes.len, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

struct pdb_error *pdb_db_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out)
{
    sqlite3_stmt **statement = &db->statements[sql];
    int code = SQLITE_OK;
    if (!*statement)
        code = sqlite3_prepare_v3(db->handle, statement_texts[sql], -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    assert(!sqlite3_stmt_busy(*statement));
    for (size_t i = 0; code == SQLITE_OK && i < params.len; i++)
        code = bind_value(*statement, (int)i + 1, &params.items[i]);
    if (code != SQLITE_OK)
        return pdb_sqlite_error(db->handle, code);
    *out = (struct pdb_rows){.db = db, .statement = *statement};
    return NULL;
}

struct pdb_error *pdb_db_query_row(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out)
{
    PDB_TRY(pdb_db_query(db, sql, params, out));
    if (pdb_rows_next(out))
        return NULL;
    PDB_TRY(pdb_rows_finish(out));
    return pdb_error_new(PDB_CORRUPT, "stored data is damaged: a row is missing");
}

bool pdb_rows_next(struct pdb_rows *rows)
{
    if (!rows->statement)
        return false;
    errno = 0;
    int code = sqlite3_step(rows->statement);
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        rows->error = pdb_sqlite_error(rows->db->handle, code);
    sqlite3_reset(rows->statement);
    rows->statement = NULL;
    return false;
}

struct pdb_error *pdb_rows_finish(struct pdb_rows *rows)
{
    struct pdb_error *err = rows->error;
    sqlite3_reset(rows->statement);
    *rows = (struct pdb_rows){0};
    return err;
}

void pdb_rows_close(struct pdb_rows *rows)
{
    pdb_error_free(pdb_rows_finish(rows));
}

int64_t pdb_rows_int(const struct pdb_rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

struct pdb_str pdb_rows_bytes(const struct pdb_rows *rows, int column)
{
    const char *data = sqlite3_column_blob(rows->statement, column);
    return (struct pdb_str){data, data ? (size_t)sqlite3_column_bytes(rows->statement, column) : 0};
}

struct pdb_error *pdb_db_int(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *out)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    *out = pdb_rows_next(&rows) ? pdb_rows_int(&rows, 0) : 0;
    while (pdb_rows_next(&rows))
        continue;
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_db_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    int64_t ignored;
    return pdb_db_int(db, sql, params, &ignored);
}

struct pdb_error *pdb_db_insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id)
{
    PDB_TRY(pdb_db_run(db, sql, params));
    *id = sqlite3_last_insert_rowid(db->handle);
    return NULL;
}

void pdb_db_roll_back(struct pdb_db *db)
{
    if (!sqlite3_get_autocommit(db->handle))
        pdb_error_free(pdb_db_run(db, PDB_SQL_ROLL_BACK, PDB_NO_PARAMS));
}

void pdb_db_expect(PDB_UNUSED struct pdb_db *db, PDB_UNUSED enum pdb_sql sql, PDB_UNUSED struct pdb_params params)
{
}

bool pdb_db_is_cluster(PDB_UNUSED const struct pdb_db *db)
{
    return false;
}

struct pdb_error *pdb_db_commit(struct pdb_db *db)
{
    return pdb_db_run(db, PDB_SQL_COMMIT, PDB_NO_PARAMS);
}
