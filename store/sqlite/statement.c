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

static struct pdb_error *define(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out)
{
    struct pdb_sqlite *file = pdb_sqlite_of(db);
    PDB_TRY(PDB_VEC_RESERVE(&file->arena, &file->defined, 1));
    int code = sqlite3_prepare_v3(file->handle, pdb_sqlite_bytes(text), (int)text.len, SQLITE_PREPARE_PERSISTENT,
                                  &file->defined.items[file->defined.len], NULL);
    if (code != SQLITE_OK)
        return pdb_sqlite_error(file->handle, code);
    *out = (enum pdb_sql)(PDB_SQL_COUNT + file->defined.len++);
    return NULL;
}

static struct pdb_error *query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, void **out)
{
    struct pdb_sqlite *file = pdb_sqlite_of(db);
    sqlite3_stmt **statement = sql < PDB_SQL_COUNT ? &file->statements[sql] : &file->defined.items[sql - PDB_SQL_COUNT];
    int code = SQLITE_OK;
    if (!*statement && sql < PDB_SQL_COUNT)
        code = sqlite3_prepare_v3(file->handle, statement_texts[sql], -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    assert(!sqlite3_stmt_busy(*statement));
    for (size_t i = 0; code == SQLITE_OK && *statement && i < params.len; i++)
        code = bind_value(*statement, (int)i + 1, &params.items[i]);
    *out = *statement;
    return code == SQLITE_OK ? NULL : pdb_sqlite_error(file->handle, code);
}

static bool next_row(struct pdb_rows *rows)
{
    errno = 0;
    int code = sqlite3_step(rows->statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        rows->error = pdb_sqlite_error(pdb_sqlite_of(rows->db)->handle, code);
    return code == SQLITE_ROW;
}

static void finish_rows(void *statement)
{
    sqlite3_reset(statement);
}

static bool is_null(const struct pdb_rows *rows, int column)
{
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
}

static int64_t read_int(const struct pdb_rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

struct pdb_str pdb_sqlite_column(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_blob(statement, column);
    return (struct pdb_str){data, data ? (size_t)sqlite3_column_bytes(statement, column) : 0};
}

static struct pdb_str read_bytes(const struct pdb_rows *rows, int column)
{
    return pdb_sqlite_column(rows->statement, column);
}

static struct pdb_error *run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    int64_t ignored;
    return pdb_db_int(db, sql, params, &ignored);
}

static struct pdb_error *insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id)
{
    PDB_TRY(run(db, sql, params));
    *id = sqlite3_last_insert_rowid(pdb_sqlite_of(db)->handle);
    return NULL;
}

const struct pdb_engine pdb_sqlite_engine = {
    .open = pdb_sqlite_open,
    .create = pdb_sqlite_create,
    .close = pdb_sqlite_close,
    .begin = pdb_sqlite_begin,
    .commit = pdb_sqlite_commit,
    .roll_back = pdb_sqlite_roll_back,
    .define = define,
    .run = run,
    .insert = insert,
    .query = query,
    .next = next_row,
    .finish = finish_rows,
    .is_null = is_null,
    .read_int = read_int,
    .read_bytes = read_bytes,
};
