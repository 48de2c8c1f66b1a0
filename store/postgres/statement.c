/* Runs the named statements on PostgreSQL, in as few round trips as it can: inside a transaction, a statement whose
 * rows nobody reads is only queued, and a query brings along those that are expected after it. */
#include <stdio.h>

#include "base/out.h"
#include "store/postgres/connection.h"
#include "store/postgres/dialect.h"

enum { QUERIES_IN_TRIP = 64 };

static const char *const statement_texts[PDB_SQL_COUNT] = {
#define PDB_DIALECTS(sqlite, postgres) postgres
#define PDB_SQL(name, text) [PDB_SQL_##name] = (text),
#include "store/sql/all.def"
#undef PDB_SQL
};

enum form { AS_WRITTEN, GIVING_ID, FORM_COUNT };

struct pdb_postgres_statement {
    const char *text;
    char names[FORM_COUNT][16]; /* Empty until it is prepared. */
};

struct pdb_hint {
    enum pdb_sql sql;
    struct pdb_params params;
    struct pg_result *rows; /* Between fetching and use. */
    bool is_used;
};

struct pdb_error *pdb_postgres_init_statements(struct pdb_postgres *postgres)
{
    PDB_TRY(PDB_VEC_RESIZE(&postgres->arena, &postgres->statements, PDB_SQL_COUNT));
    for (size_t i = 0; i < PDB_SQL_COUNT; i++)
        postgres->statements.items[i].text = statement_texts[i];
    return NULL;
}

void pdb_postgres_forget_statements(struct pdb_postgres *postgres)
{
    for (size_t i = 0; i < postgres->statements.len; i++)
        memset(postgres->statements.items[i].names, 0, sizeof postgres->statements.items[i].names);
}

struct pdb_error *pdb_postgres_define(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    *out = (enum pdb_sql)postgres->statements.len;
    PDB_TRY(pdb_str_copy(&postgres->arena, text, &text));
    return PDB_VEC_PUSH(&postgres->arena, &postgres->statements, (struct pdb_postgres_statement){.text = text.data});
}

void pdb_postgres_forget_hints(struct pdb_postgres *postgres)
{
    struct pdb_hints *hints = &postgres->hints;
    for (size_t i = 0; i < hints->all.len; i++)
        pdb_result_free(hints->all.items[i].rows);
    pdb_arena_release(&hints->arena);
    *hints = (struct pdb_hints){0};
}

static struct pdb_error *prepare(struct pdb_postgres *postgres, enum pdb_sql sql, enum form form,
                                 struct pdb_params params)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_postgres_statement *statement = &postgres->statements.items[sql];
    struct pdb_str text;
    PDB_TRY(pdb_str_format(&scratch, &text, "%s%s", statement->text, form == GIVING_ID ? " RETURNING id" : ""));
    PDB_TRY(pdb_dialect_statement(&scratch, text, &text));
    snprintf(statement->names[form], sizeof statement->names[form], "%u.%u", (unsigned)sql, (unsigned)form);
    return pdb_wire_prepare(&postgres->wire, statement->names[form], text.data, params);
}

static struct pdb_error *check_wire(const struct pdb_postgres *postgres)
{
    return postgres->wire.connection ? NULL : pdb_error_new(PDB_UNAVAILABLE, "the connection to the server was lost");
}

static struct pdb_error *queue(struct pdb_postgres *postgres, enum pdb_sql sql, enum form form,
                               struct pdb_params params, struct pg_result **rows)
{
    const struct pdb_postgres_statement *statement = &postgres->statements.items[sql];
    PDB_TRY(check_wire(postgres));
    if (!statement->text[0])
        return NULL;
    if (!statement->names[form][0])
        PDB_TRY(prepare(postgres, sql, form, params));
    return pdb_wire_execute(&postgres->wire, statement->names[form], params, rows);
}

static struct pdb_error *ask(struct pdb_postgres *postgres, enum pdb_sql sql, enum form form, struct pdb_params params,
                             struct pg_result **out)
{
    *out = NULL;
    struct pdb_error *err = queue(postgres, sql, form, params, out);
    if (!err)
        err = pdb_wire_wait(&postgres->wire);
    if (err)
        pdb_result_free(*out);
    return err;
}

struct pdb_error *pdb_postgres_queue(struct pdb_postgres *postgres, enum pdb_sql sql, struct pdb_params params)
{
    pdb_postgres_forget_hints(postgres);
    return queue(postgres, sql, AS_WRITTEN, params, NULL);
}

struct pdb_error *pdb_postgres_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    PDB_TRY(pdb_postgres_queue(postgres, sql, params));
    return postgres->in_transaction ? NULL : pdb_wire_wait(&postgres->wire);
}

struct pdb_error *pdb_postgres_insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id)
{
    struct pg_result *rows;
    pdb_postgres_forget_hints(pdb_postgres_of(db));
    PDB_TRY(ask(pdb_postgres_of(db), sql, GIVING_ID, params, &rows));
    *id = pdb_result_count(rows) ? pdb_result_int(rows, 0, 0) : 0;
    pdb_result_free(rows);
    return NULL;
}

static bool has_bytes(const struct pdb_value *value)
{
    return value->type == PDB_VALUE_TEXT || value->type == PDB_VALUE_BLOB;
}

static struct pdb_error *key_of(struct pdb_arena *arena, enum pdb_sql sql, struct pdb_params params,
                                struct pdb_str *out)
{
    struct pdb_out key = {.arena = arena};
    pdb_out_varint(&key, sql);
    for (const struct pdb_value *value = params.items; value < params.items + params.len; value++) {
        pdb_out_varint(&key, value->type);
        pdb_out_varint(&key, has_bytes(value) ? value->bytes.len : (uint64_t)value->number);
        if (has_bytes(value))
            pdb_out_str(&key, value->bytes);
    }
    return pdb_out_take(&key, out);
}

static struct pdb_error *add_hint(struct pdb_hints *hints, enum pdb_sql sql, struct pdb_params params)
{
    struct pdb_value *values;
    struct pdb_str key;
    pdb_id id;
    PDB_TRY(key_of(&hints->arena, sql, params, &key));
    PDB_TRY(pdb_intern_str(&hints->arena, &hints->keys, key, &id));
    if (id < hints->all.len) {
        hints->unused += hints->all.items[id].is_used;
        hints->all.items[id].is_used = false;
        return NULL;
    }
    PDB_TRY(PDB_COPY(&hints->arena, params.items, params.len, &values));
    for (size_t i = 0; i < params.len; i++)
        if (has_bytes(&values[i]))
            PDB_TRY(pdb_str_copy(&hints->arena, values[i].bytes, &values[i].bytes));
    hints->unused++;
    return PDB_VEC_PUSH(&hints->arena, &hints->all, (struct pdb_hint){.sql = sql, .params = {values, params.len}});
}

void pdb_postgres_expect(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = add_hint(&postgres->hints, sql, params);
    if (err)
        pdb_postgres_forget_hints(postgres);
}

/* Waits even after a failure, as the wire must not keep pointers into the hints. */
static struct pdb_error *fetch_from(struct pdb_postgres *postgres, size_t first)
{
    struct pdb_error *err = NULL;
    for (size_t i = first; !err && i < PDB_MIN(first + QUERIES_IN_TRIP, postgres->hints.all.len); i++) {
        struct pdb_hint *hint = &postgres->hints.all.items[i];
        if (!hint->is_used && !hint->rows)
            err = queue(postgres, hint->sql, AS_WRITTEN, hint->params, &hint->rows);
    }
    return pdb_error_first(err, pdb_wire_wait(&postgres->wire));
}

/* Leaves *out alone if the query was not expected. */
static struct pdb_error *use_hint(struct pdb_postgres *postgres, enum pdb_sql sql, struct pdb_params params,
                                  struct pg_result **out)
{
    struct pdb_hints *hints = &postgres->hints;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str key;
    PDB_TRY(key_of(&scratch, sql, params, &key));
    pdb_id id = pdb_find_str(&hints->keys, key);
    if (id == PDB_NO_ID || hints->all.items[id].is_used)
        return NULL;
    struct pdb_hint *hint = &hints->all.items[id];
    if (!hint->rows)
        PDB_TRY(fetch_from(postgres, id));
    *out = hint->rows;
    hint->rows = NULL;
    hint->is_used = true;
    if (--hints->unused == 0)
        pdb_postgres_forget_hints(postgres);
    return NULL;
}

struct pdb_error *pdb_postgres_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, void **statement)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    struct pg_result *rows = NULL;
    if (!pdb_str_starts_with(pdb_str_of(postgres->statements.items[sql].text), PDB_STR("SELECT")))
        pdb_postgres_forget_hints(postgres);
    if (postgres->hints.unused)
        PDB_TRY(use_hint(postgres, sql, params, &rows));
    if (!rows)
        PDB_TRY(ask(postgres, sql, AS_WRITTEN, params, &rows));
    *statement = rows;
    return NULL;
}
