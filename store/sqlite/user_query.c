/* Three guards keep a user's statement harmless: the connection is read-only, an authorizer allows only what it knows,
 * and a statement that SQLite does not call read-only never runs. */
#include "store/inspect/user_query.h"

#include <inttypes.h>
#include <strings.h>
#include <time.h>

#include "store/graphs/views.h"
#include "store/reader.h"
#include "store/sqlite/connection.h"
#include "store/sqlite/virtual.h"

enum { STEPS_BETWEEN_CHECKS = 2000, MAX_STATEMENT = 1 << 20, MAX_PATTERN = 1000 };

static const char *const descriptive_pragmas[] = {"table_list", "table_info",  "table_xinfo",      "index_list",
                                                  "index_info", "index_xinfo", "foreign_key_list", NULL};
static const char *const native_code_functions[] = {"load_extension", "fts3_tokenizer", NULL};

struct session {
    const struct pdb_user_query *query;
    struct pdb_arena *arena;
    struct pdb_view_host host;
    sqlite3 *handle;
    sqlite3_stmt *statement;
    int64_t started;
    bool was_denied;
};

static bool is_among(const char *const *names, const char *name)
{
    while (*names && strcasecmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool is_allowed(int action, const char *first, const char *second)
{
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return true;
    case SQLITE_FUNCTION:
        return !is_among(native_code_functions, second);
    case SQLITE_PRAGMA:
        return is_among(descriptive_pragmas, first);
    case SQLITE_UPDATE: /* SQLite asks this when it sets up a function such as json_each, and then writes nothing. */
        return strcmp(first, "sqlite_master") == 0;
    default:
        return false;
    }
}

static int on_authorize(void *argument, int action, const char *first, const char *second,
                        PDB_UNUSED const char *database, PDB_UNUSED const char *trigger)
{
    struct session *session = argument;
    bool allowed = is_allowed(action, first, second);
    session->was_denied |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

/* Not the wall clock, which also runs while a pager waits. */
static int64_t cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * PDB_SECOND + time.tv_nsec;
}

static bool is_overdue(const struct session *session)
{
    return cpu_time() - session->started > session->query->timeout;
}

static int on_progress(void *argument)
{
    const struct session *session = argument;
    return is_overdue(session) || session->query->is_cancelled(session->query->target);
}

static struct pdb_error *not_read_only(void)
{
    return pdb_error_new(PDB_USAGE, "`sql` can only read: it cannot write, attach files, change settings or load code");
}

static struct pdb_error *failure(struct session *session, int code)
{
    if (session->query->is_cancelled(session->query->target))
        return pdb_error_new(PDB_CANCELLED, "cancelled");
    if (is_overdue(session))
        return pdb_error_new(PDB_TOO_LARGE, "the query took more than %s s; --timeout allows more",
                             pdb_sum_text(session->query->timeout, -9).text);
    if (session->host.error) {
        struct pdb_error *err = session->host.error;
        session->host.error = NULL;
        return err;
    }
    if (code == SQLITE_NOMEM && pdb_sqlite_was_over_budget())
        return pdb_error_new(PDB_TOO_LARGE, "the query needs more than %" PRId64 " MiB of memory",
                             session->query->max_memory >> 20);
    if (session->was_denied)
        return not_read_only();
    if (code == SQLITE_ERROR || code == SQLITE_MISMATCH)
        return pdb_error_new(PDB_USAGE, "SQL: %s", sqlite3_errmsg(session->handle));
    return pdb_sqlite_error(session->handle, code);
}

static struct pdb_error *prepare(struct session *session)
{
    struct pdb_str text = session->query->text;
    if (text.len > MAX_STATEMENT)
        return pdb_error_new(PDB_TOO_LARGE, "a statement may have %d bytes", MAX_STATEMENT);
    if (pdb_str_contains(text, PDB_STR("\0")))
        return pdb_error_new(PDB_USAGE, "SQL: the query holds a NUL byte");
    PDB_TRY(pdb_str_copy(session->arena, text, &text));

    const char *rest;
    int code = sqlite3_prepare_v2(session->handle, text.data, -1, &session->statement, &rest);
    if (code != SQLITE_OK)
        return failure(session, code);
    if (!session->statement)
        return pdb_error_new(PDB_USAGE, "SQL: the query is empty");
    if (!sqlite3_stmt_readonly(session->statement))
        return not_read_only();

    sqlite3_stmt *second = NULL;
    bool is_alone = sqlite3_prepare_v2(session->handle, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return is_alone ? NULL : pdb_error_new(PDB_USAGE, "SQL: give one statement at a time");
}

/* False if there is no memory for it. */
static bool read_value(sqlite3_stmt *statement, int column, struct pdb_value *out)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
        struct pdb_str bytes = pdb_sqlite_column(statement, column);
        *out = type == SQLITE_TEXT ? PDB_TEXT(bytes) : PDB_BLOB(bytes);
        return sqlite3_errcode(sqlite3_db_handle(statement)) != SQLITE_NOMEM;
    }
    if (type == SQLITE_FLOAT)
        *out = PDB_REAL(sqlite3_column_double(statement, column));
    else
        *out = type == SQLITE_INTEGER ? PDB_INT(sqlite3_column_int64(statement, column)) : PDB_NULL;
    return true;
}

static struct pdb_error *deliver_rows(struct session *session)
{
    /* Most failures come with the first step, and should come before any output. */
    int code = sqlite3_step(session->statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return failure(session, code);

    const struct pdb_user_query *query = session->query;
    int count = sqlite3_column_count(session->statement);
    pdb_strs names = {0};
    struct pdb_value *values;
    PDB_TRY(PDB_NEW(session->arena, (size_t)count, &values));
    PDB_TRY(PDB_VEC_RESIZE(session->arena, &names, (size_t)count));
    for (int i = 0; i < count; i++)
        names.items[i] = pdb_str_of(sqlite3_column_name(session->statement, i));
    PDB_TRY(query->on_columns(query->target, &names));

    for (; code == SQLITE_ROW; code = sqlite3_step(session->statement)) {
        for (int i = 0; i < count; i++)
            if (!read_value(session->statement, i, &values[i]))
                return failure(session, SQLITE_NOMEM);
        PDB_TRY(query->on_row(query->target, values, names.len));
    }
    return code == SQLITE_DONE ? NULL : failure(session, code);
}

static struct pdb_error *run(struct session *session)
{
    PDB_TRY(pdb_sqlite_execute(session->handle, "PRAGMA temp_store = MEMORY"));
    PDB_TRY(pdb_sqlite_add_views(&session->host, session->arena, pdb_profile_views));
    PDB_TRY(pdb_sqlite_add_views(&session->host, session->arena, pdb_graph_views));
    PDB_TRY(pdb_store_begin(session->host.store));
    sqlite3_db_config(session->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(session->handle, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(session->handle, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN);
    sqlite3_set_authorizer(session->handle, on_authorize, session);
    sqlite3_progress_handler(session->handle, STEPS_BETWEEN_CHECKS, on_progress, session);
    pdb_sqlite_set_budget(session->query->max_memory);
    PDB_TRY(prepare(session));
    return deliver_rows(session);
}

struct pdb_error *pdb_store_run_user_query(const struct pdb_store *store, const struct pdb_user_query *query)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct session session = {.query = query, .arena = &arena, .started = cpu_time()};
    if (pdb_db_is_cluster(store->db))
        return pdb_error_new(PDB_UNSUPPORTED, "sql is for SQLite only, and this database is on PostgreSQL; "
                                              "`profdb backup FILE` makes a SQLite file of it");
    PDB_TRY(pdb_store_open(store->path, &session.host.store));
    session.handle = pdb_sqlite_of(session.host.store->db)->handle;
    struct pdb_error *err = run(&session);
    pdb_sqlite_set_budget(PDB_NO_BUDGET);
    sqlite3_finalize(session.statement);
    pdb_store_close(session.host.store);
    pdb_error_free(session.host.error);
    return err;
}
