/* Connects to a cluster, and again after a failure; creates the tables; begins and ends transactions. */
#include "store/postgres/connection.h"

#include <stdlib.h>

#include "base/time.h"
#include "store/postgres/dialect.h"

/* For work that is always short, and for commits. It is longer than the server's timeouts in engine.def, whose errors
 * say more. */
#define PATIENCE (30 * PDB_SECOND)
/* For a writer that has the database to itself. Its daemon stores nothing meanwhile, so it must not wait for ever. */
#define LONG_PATIENCE (10 * PDB_MINUTE)
/* How long a reader that found no primary stays with a standby before it looks again. */
#define STANDBY_STAY (5 * PDB_SECOND)

static struct pdb_error *queue(struct pdb_postgres *postgres, enum pdb_sql sql)
{
    return pdb_postgres_queue(postgres, sql, PDB_NO_PARAMS);
}

static void expect_short_waits(struct pdb_postgres *postgres)
{
    postgres->wire.patience = PATIENCE;
    postgres->wire.is_cancellable = false;
}

/* A query or a copy takes as long as the database is large, so only whoever asked for it can say when it is late. */
static void expect_long_waits(struct pdb_postgres *postgres)
{
    postgres->wire.patience = postgres->mode == PDB_DB_WRITE && !postgres->is_draft ? LONG_PATIENCE : 0;
    postgres->wire.is_cancellable = postgres->mode != PDB_DB_WRITE; /* A writer may hold the work of others. */
}

static struct pdb_error *open_wire(struct pdb_postgres *postgres)
{
    if (postgres->mode == PDB_DB_READ_REPLICA)
        return pdb_wire_open(&postgres->wire, postgres->url, "prefer-standby");
    struct pdb_error *err = pdb_wire_open(&postgres->wire, postgres->url, "primary");
    if (postgres->mode == PDB_DB_WRITE || pdb_error_code(err) != PDB_UNAVAILABLE)
        return err;
    pdb_error_free(err);
    return pdb_wire_open(&postgres->wire, postgres->url, "any");
}

static struct pdb_error *set_up(struct pdb_postgres *postgres)
{
    PDB_TRY(queue(postgres, PDB_SQL_SET_UP_SESSION));
    if (postgres->mode == PDB_DB_WRITE) {
        PDB_TRY(queue(postgres, PDB_SQL_SET_UP_WRITER));
        PDB_TRY(queue(postgres, PDB_SQL_JOIN_WRITERS));
        if (postgres->tables) /* Then a failure has ended the last session, perhaps a wait for a lock. */
            PDB_TRY(queue(postgres, PDB_SQL_CUT_OFF_FROZEN_WRITERS));
    }
    return pdb_wire_wait(&postgres->wire);
}

static struct pdb_error *start_session(struct pdb_postgres *postgres)
{
    PDB_TRY(open_wire(postgres));
    postgres->db.epoch++; /* This may be another server, which lacks the newest commits of the last. */
    postgres->connected_at = pdb_time_monotonic();
    expect_short_waits(postgres);
    pdb_postgres_forget_statements(postgres);
    struct pdb_error *err = set_up(postgres);
    if (err)
        pdb_wire_close(&postgres->wire);
    return err;
}

/* Requests that have queued up behind a slow attempt would each wait as long again. So its failure stands for as long
 * as it took. Whatever the cause, a cluster that has worked may work again. */
static struct pdb_error *restart_session(struct pdb_postgres *postgres)
{
    if (postgres->is_draft) /* A new session would have neither its lock nor its schema. */
        return pdb_error_new(PDB_UNAVAILABLE, "the connection to the server was lost");
    int64_t start = pdb_time_monotonic();
    if (start >= postgres->next_attempt) {
        pdb_error_free(postgres->refusal);
        postgres->refusal = start_session(postgres);
        if (!postgres->refusal)
            return NULL;
        postgres->next_attempt = 2 * pdb_time_monotonic() - start;
    }
    return pdb_error_new(PDB_UNAVAILABLE, "%s", pdb_error_message(postgres->refusal));
}

static struct pdb_error *check_format(struct pdb_postgres *postgres)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    struct pdb_error *err = pdb_db_query_row(&postgres->db, PDB_SQL_FORMAT_VERSION, PDB_NO_PARAMS, &rows);
    if (pdb_error_code(err) == PDB_NOT_FOUND)
        return pdb_error_first(pdb_no_database(), err);
    PDB_TRY(err);
    postgres->db.epoch += pdb_rows_int(&rows, 1) != postgres->tables;
    postgres->tables = pdb_rows_int(&rows, 1);
    return pdb_format_check(pdb_rows_int(&rows, 0));
}

static void roll_back(struct pdb_db *db)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    if (!postgres->in_transaction)
        return;
    postgres->in_transaction = false;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = queue(postgres, PDB_SQL_ROLL_BACK);
    if (!err)
        err = pdb_wire_send(&postgres->wire); /* The next transaction reads the answer. */
    if (err)
        pdb_wire_close(&postgres->wire);
}

/* While a cluster is upgraded, a sender that tries again reaches a newer daemon. One that is refused drops its data. */
static struct pdb_error *blame_no_input(struct pdb_error *err)
{
    if (pdb_error_code(err) != PDB_UNSUPPORTED)
        return err;
    return pdb_error_first(pdb_error_new(PDB_UNAVAILABLE, "%s", pdb_error_message(err)), err);
}

static struct pdb_error *start_transaction(struct pdb_postgres *postgres, bool is_shared)
{
    bool writes = postgres->mode == PDB_DB_WRITE;
    postgres->in_transaction = true;
    expect_short_waits(postgres);
    PDB_TRY(queue(postgres, writes ? PDB_SQL_BEGIN_WRITE : PDB_SQL_BEGIN_READ));
    if (writes)
        PDB_TRY(queue(postgres, is_shared ? PDB_SQL_SHARE_DATABASE : PDB_SQL_LOCK_DATABASE));
    PDB_TRY(writes ? blame_no_input(check_format(postgres)) : check_format(postgres));
    if (!writes || !is_shared)
        expect_long_waits(postgres);
    return NULL;
}

static struct pdb_error *try_to_begin(struct pdb_postgres *postgres, bool is_shared)
{
    struct pdb_error *err = start_transaction(postgres, is_shared);
    if (err)
        roll_back(&postgres->db);
    return err;
}

static bool has_overstayed(const struct pdb_postgres *postgres)
{
    return postgres->mode == PDB_DB_READ && pdb_wire_is_standby(&postgres->wire) &&
           pdb_time_monotonic() - postgres->connected_at > STANDBY_STAY;
}

static struct pdb_error *begin(struct pdb_db *db, bool is_shared)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    if (postgres->wire.connection && has_overstayed(postgres))
        pdb_wire_close(&postgres->wire);
    if (postgres->wire.connection) {
        /* A connection that died while it was idle fails at once, and is no reason to refuse anyone. */
        int64_t start = pdb_time_monotonic();
        struct pdb_error *err = try_to_begin(postgres, is_shared);
        if (!err || postgres->wire.connection || pdb_time_monotonic() - start > PATIENCE / 2)
            return err;
        pdb_error_free(err);
    }
    PDB_TRY(restart_session(postgres));
    return try_to_begin(postgres, is_shared);
}

static struct pdb_error *commit(struct pdb_db *db)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    struct pdb_wire *wire = &postgres->wire;
    if (wire->patience != PATIENCE)
        PDB_TRY(pdb_wire_wait(wire)); /* What is queued may take long. */
    PDB_TRY(queue(postgres, PDB_SQL_LEAVE_TRACE));
    PDB_TRY(queue(postgres, PDB_SQL_COMMIT));
    postgres->in_transaction = false;
    expect_short_waits(postgres);
    wire->was_warned = false;
    struct pdb_error *err = pdb_wire_wait(wire);
    if (!err && wire->was_warned)
        err = pdb_error_new(PDB_UNAVAILABLE, "the server has stopped waiting for its replica");
    return pdb_error_wrap(err, "the commit was not confirmed");
}

static void close_postgres(struct pdb_db *db)
{
    struct pdb_postgres *postgres = pdb_postgres_of(db);
    pdb_wire_close(&postgres->wire);
    pdb_postgres_forget_hints(postgres);
    pdb_error_free(postgres->refusal);
    pdb_arena_release(&postgres->arena);
    free(postgres);
}

static struct pdb_error *start(struct pdb_postgres *postgres)
{
    struct pdb_str url;
    PDB_TRY(pdb_str_copy(&postgres->arena, pdb_str_of(postgres->url), &url));
    postgres->url = url.data;
    PDB_TRY(pdb_postgres_init_statements(postgres));
    return start_session(postgres);
}

/* Connects, and keeps the connection if `first_step` succeeds on it. */
static struct pdb_error *connect_and(const char *url, enum pdb_db_mode mode,
                                     struct pdb_error *(*first_step)(struct pdb_postgres *), struct pdb_db **out)
{
    struct pdb_postgres *postgres = malloc(sizeof *postgres);
    if (!postgres)
        return pdb_error_no_memory();
    *postgres = (struct pdb_postgres){.db.engine = &pdb_postgres_engine, .url = url, .mode = mode};
    struct pdb_error *err = start(postgres);
    if (!err)
        err = first_step(postgres);
    if (err)
        close_postgres(&postgres->db);
    else
        *out = &postgres->db;
    return err;
}

static struct pdb_error *open_postgres(const char *url, enum pdb_db_mode mode, struct pdb_db **out)
{
    return connect_and(url, mode, check_format, out);
}

/* Several daemons may start at once: one makes the tables, and the others find them. */
static struct pdb_error *create_tables(struct pdb_postgres *postgres)
{
    struct pdb_arena *arena = &postgres->arena;
    struct pdb_db *db = &postgres->db;
    struct pdb_str script;
    enum pdb_sql create;
    int64_t exists;
    PDB_TRY(pdb_schema_script(arena, &script));
    PDB_TRY(pdb_dialect_schema(arena, script, &script));
    PDB_TRY(pdb_str_format(arena, &script, "DO $$ BEGIN %s CREATE TABLE format AS SELECT %d::bigint AS version; END $$",
                           script.data, PDB_FORMAT_VERSION));
    PDB_TRY(pdb_db_define(db, script, &create));

    PDB_TRY(queue(postgres, PDB_SQL_BEGIN_WRITE));
    PDB_TRY(queue(postgres, PDB_SQL_LOCK_DATABASE));
    PDB_TRY(pdb_db_int(db, PDB_SQL_HAS_TABLES, PDB_NO_PARAMS, &exists));
    if (exists)
        return pdb_db_run(db, PDB_SQL_ROLL_BACK, PDB_NO_PARAMS);
    PDB_TRY(queue(postgres, PDB_SQL_CREATE_SCHEMA));
    PDB_TRY(queue(postgres, create));
    PDB_TRY(pdb_wire_wait(&postgres->wire));
    return commit(db);
}

static struct pdb_error *create_postgres(const char *url)
{
    struct pdb_db *db;
    PDB_TRY(connect_and(url, PDB_DB_WRITE, create_tables, &db));
    close_postgres(db);
    return NULL;
}

static struct pdb_error *enter_draft(struct pdb_postgres *postgres)
{
    int64_t is_ours;
    postgres->is_draft = true;
    PDB_TRY(pdb_db_int(&postgres->db, PDB_SQL_ENTER_DRAFT, PDB_NO_PARAMS, &is_ours));
    return is_ours ? create_tables(postgres) : pdb_error_new(PDB_UNAVAILABLE, "another copy is writing to it");
}

struct pdb_error *pdb_postgres_open_draft(const char *url, struct pdb_db **out)
{
    return connect_and(url, PDB_DB_WRITE, enter_draft, out);
}

static bool next_row(struct pdb_rows *rows)
{
    return rows->position++ < pdb_result_count(rows->statement);
}

static void finish_rows(void *statement)
{
    pdb_result_free(statement);
}

static bool is_null(const struct pdb_rows *rows, int column)
{
    return pdb_result_is_null(rows->statement, rows->position - 1, column);
}

static int64_t read_int(const struct pdb_rows *rows, int column)
{
    return pdb_result_int(rows->statement, rows->position - 1, column);
}

static struct pdb_str read_bytes(const struct pdb_rows *rows, int column)
{
    return pdb_result_bytes(rows->statement, rows->position - 1, column);
}

const struct pdb_engine pdb_postgres_engine = {
    .open = open_postgres,
    .create = create_postgres,
    .close = close_postgres,
    .begin = begin,
    .commit = commit,
    .roll_back = roll_back,
    .define = pdb_postgres_define,
    .run = pdb_postgres_run,
    .insert = pdb_postgres_insert,
    .expect = pdb_postgres_expect,
    .query = pdb_postgres_query,
    .next = next_row,
    .finish = finish_rows,
    .is_null = is_null,
    .read_int = read_int,
    .read_bytes = read_bytes,
};
