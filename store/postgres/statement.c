/* Runs the named statements on PostgreSQL, in as few round trips as it can: inside a transaction, a statement whose
 * rows nobody reads is only queued, and a query brings along those that are expected after it. */
#include <stdio.h>

#include "store/postgres/connection.h"
#include "store/postgres/dialect.h"

/* How many expected queries travel together. After the first trip, the size of its answers decides. */
enum { FIRST_TRIP_LENGTH = 32, MAX_TRIP_LENGTH = 250, TRIP_SIZE = 2 << 20 };
enum { MAX_HINT_PARAMS = 7 };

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

/* An expected query. It ends after its last parameter. */
struct hint_key {
    int64_t sql, params[MAX_HINT_PARAMS];
};

struct pdb_hint {
    struct pg_result *rows; /* Between fetching and use. */
    bool is_expected;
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

/* Empty for a query that cannot be expected. */
static struct pdb_str key_of(enum pdb_sql sql, struct pdb_params params, struct hint_key *key)
{
    key->sql = sql;
    for (size_t i = 0; i < params.len; i++) {
        if (i == MAX_HINT_PARAMS || params.items[i].type != PDB_VALUE_INT)
            return PDB_STR("");
        key->params[i] = params.items[i].number;
    }
    return (struct pdb_str){(const char *)key, (1 + params.len) * sizeof(int64_t)};
}

static struct pdb_error *add_hint(struct pdb_hints *hints, struct pdb_str key)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(&hints->arena, &hints->keys, key, &id));
    if (id == hints->all.len)
        PDB_TRY(PDB_VEC_PUSH(&hints->arena, &hints->all, (struct pdb_hint){0}));
    hints->unused += !hints->all.items[id].is_expected;
    hints->all.items[id].is_expected = true;
    return NULL;
}

void pdb_postgres_expect(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    struct hint_key buffer;
    struct pdb_str key = key_of(sql, params, &buffer);
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = key.len ? add_hint(&postgres->hints, key) : NULL;
    if (err) {
        pdb_postgres_forget_hints(postgres);
        postgres->hint_lacked_memory = true;
    }
}

static struct pdb_error *queue_hint(struct pdb_postgres *postgres, size_t id)
{
    struct pdb_str bytes = postgres->hints.keys.keys.items[id];
    struct hint_key key;
    struct pdb_value values[MAX_HINT_PARAMS];
    struct pdb_params params = {values, bytes.len / sizeof(int64_t) - 1};
    memcpy(&key, bytes.data, bytes.len);
    for (size_t i = 0; i < params.len; i++)
        values[i] = PDB_INT(key.params[i]);
    return queue(postgres, (enum pdb_sql)key.sql, AS_WRITTEN, params, &postgres->hints.all.items[id].rows);
}

/* Waits even after a failure, as the wire must not keep pointers into the hints. */
static struct pdb_error *fetch_from(struct pdb_postgres *postgres, size_t first)
{
    struct pdb_hints *hints = &postgres->hints;
    size_t end = PDB_MIN(first + (hints->trip_length ? hints->trip_length : FIRST_TRIP_LENGTH), hints->all.len);
    struct pdb_error *err = NULL;
    for (size_t id = first; !err && id < end; id++)
        if (hints->all.items[id].is_expected && !hints->all.items[id].rows)
            err = queue_hint(postgres, id);
    PDB_TRY(pdb_error_first(err, pdb_wire_wait(&postgres->wire)));

    size_t size = 1;
    for (size_t id = first; id < end; id++)
        size += pdb_result_size(hints->all.items[id].rows);
    hints->trip_length = PDB_MIN(1 + (end - first) * TRIP_SIZE / size, MAX_TRIP_LENGTH);
    return NULL;
}

/* Leaves *out alone if the query was not expected. */
static struct pdb_error *use_hint(struct pdb_postgres *postgres, enum pdb_sql sql, struct pdb_params params,
                                  struct pg_result **out)
{
    struct pdb_hints *hints = &postgres->hints;
    struct hint_key key;
    pdb_id id = pdb_find_str(&hints->keys, key_of(sql, params, &key));
    if (id == PDB_NO_ID || !hints->all.items[id].is_expected)
        return NULL;
    if (!hints->all.items[id].rows)
        PDB_TRY(fetch_from(postgres, id));
    *out = hints->all.items[id].rows;
    hints->all.items[id] = (struct pdb_hint){0};
    if (--hints->unused == 0)
        pdb_postgres_forget_hints(postgres);
    return NULL;
}

struct pdb_error *pdb_postgres_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, void **statement)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    struct pg_result *rows = NULL;
    if (postgres->hint_lacked_memory) {
        postgres->hint_lacked_memory = false;
        return pdb_error_no_memory();
    }
    if (!pdb_str_starts_with(pdb_str_of(postgres->statements.items[sql].text), PDB_STR("SELECT")))
        pdb_postgres_forget_hints(postgres);
    if (postgres->hints.unused)
        PDB_TRY(use_hint(postgres, sql, params, &rows));
    if (!rows)
        PDB_TRY(ask(postgres, sql, AS_WRITTEN, params, &rows));
    *statement = rows;
    return NULL;
}
