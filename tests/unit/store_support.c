#include "tests/unit/store_support.h"

#include <ftw.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/inspect/user_query.h"
#include "store/inspect/verify.h"

bool pdb_test_is_on_postgres(void)
{
    return getenv("PROFDB_TEST_SERVER") != NULL;
}

void pdb_test_sqlite_only(const char *why)
{
    if (!pdb_test_is_on_postgres())
        return;
    print_message("SKIPPED [1] unit: SQLite only: %s\n", why); /* As pytest says it, for tests/run to count. */
    skip();
}

/* Gives the first value, or INT64_MIN if there is none. */
static int64_t ask_postgres(const char *url, const char *statement)
{
    int64_t value = INT64_MIN;
    PGconn *connection = PQconnectdb(url);
    PQclear(PQexec(connection, "SET search_path = profdb"));
    PGresult *result = PQexec(connection, statement);
    assert_string_equal(PQerrorMessage(connection), "");
    if (PQntuples(result) > 0)
        assert_true(pdb_str_to_int(pdb_str_of(PQgetvalue(result, 0, 0)), &value));
    PQclear(result);
    PQfinish(connection);
    return value;
}

/* The database is named after the folder. */
static void change_database(struct pdb_test_store *test, const char *verb)
{
    struct pdb_str url;
    struct pdb_str statement;
    assert_ok(pdb_str_format(&test->arena, &url, "%s/postgres", getenv("PROFDB_TEST_SERVER")));
    assert_ok(pdb_str_format(&test->arena, &statement, "%s DATABASE \"%s\"", verb, strrchr(test->folder, '/') + 1));
    ask_postgres(url.data, statement.data);
}

int pdb_test_new_store(void **state)
{
    struct pdb_test_store *test = calloc(1, sizeof *test);
    const char *temporary = getenv("TMPDIR");
    struct pdb_str folder;
    struct pdb_str path;
    if (!test)
        return -1;
    *state = test;
    assert_ok(pdb_str_format(&test->arena, &folder, "%s/profdb-XXXXXX", temporary ? temporary : "/tmp"));
    test->folder = mkdtemp((char *)folder.data);
    assert_non_null(test->folder);
    if (pdb_test_is_on_postgres()) {
        change_database(test, "CREATE");
        assert_ok(
            pdb_str_format(&test->arena, &path, "%s%s", getenv("PROFDB_TEST_SERVER"), strrchr(test->folder, '/')));
    } else {
        assert_ok(pdb_str_format(&test->arena, &path, "%s/test.db", test->folder));
    }
    test->path = path.data;
    assert_ok(pdb_writer_open(test->path, &test->writer));
    assert_ok(pdb_store_open(test->path, &test->store));
    return 0;
}

static int remove_file(const char *path, PDB_UNUSED const struct stat *status, PDB_UNUSED int type,
                       PDB_UNUSED struct FTW *walk)
{
    return remove(path);
}

int pdb_test_remove_folder(const char *folder)
{
    return nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

int pdb_test_free_store(void **state)
{
    struct pdb_test_store *test = *state;
    pdb_store_close(test->store);
    pdb_writer_close(test->writer);
    if (pdb_test_is_on_postgres())
        change_database(test, "DROP");
    int result = pdb_test_remove_folder(test->folder);
    pdb_arena_release(&test->arena);
    free(test);
    return result;
}

struct pdb_profile *pdb_test_profile(struct pdb_arena *arena, int64_t time)
{
    struct pdb_profile *profile;
    assert_ok(pdb_profile_new(arena, &profile));
    assert_ok(pdb_profile_add_metric(profile, PDB_STR("process_cpu"), PDB_STR("samples"), PDB_STR("count")));
    assert_ok(pdb_profile_add_metric(profile, PDB_STR("process_cpu"), PDB_STR("cpu"), PDB_STR("nanoseconds")));
    profile->time = time;
    profile->duration = 10 * PDB_SECOND;
    return profile;
}

static pdb_id add_frame(struct pdb_catalog *catalog, pdb_id parent, struct pdb_str name, uint64_t offset)
{
    struct pdb_line line = {.line = 7};
    pdb_id location;
    pdb_id scope;
    assert_ok(pdb_catalog_function(catalog, &(struct pdb_function){.name = name}, &line.function));
    assert_ok(pdb_catalog_location(catalog, &(struct pdb_location){.offset = offset, .lines = &line, .line_count = 1},
                                   &location));
    assert_ok(pdb_catalog_scope(catalog, parent, location, &scope));
    return scope;
}

void pdb_test_add_sample(struct pdb_profile *profile, uint64_t leaf, struct pdb_labels labels, pdb_sum cpu)
{
    struct pdb_catalog *catalog = &profile->catalog;
    struct pdb_str name;
    pdb_id label_set;
    pdb_sum *values;
    assert_ok(pdb_str_format(profile->arena, &name, "f%" PRIu64, leaf));
    pdb_id scope = add_frame(catalog, add_frame(catalog, 0, PDB_STR("main"), UINT64_MAX), name, leaf);
    assert_ok(pdb_catalog_label_set(catalog, labels, &label_set));
    assert_ok(pdb_profile_add_sample(profile, scope, label_set, &values));
    values[0] = 1;
    values[1] = cpu;
}

struct pdb_entry pdb_test_entry(struct pdb_test_store *test, struct pdb_profile *profile, const char *service)
{
    struct pdb_label *label;
    assert_ok(PDB_NEW(profile->arena, 1, &label));
    *label = (struct pdb_label){.key = PDB_STR(PDB_SERVICE_LABEL), .text = pdb_str_of(service)};
    assert_ok(pdb_profile_finish(profile));
    test->digests++;
    return (struct pdb_entry){
        profile, {label, 1}, "pprof", {test->digests * 0x9e3779b97f4a7c15U, test->digests}, false};
}

int64_t pdb_test_store_one(struct pdb_test_store *test, const char *service, int64_t time, uint64_t leaf, pdb_sum cpu)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_profile *profile = pdb_test_profile(&arena, time);
    pdb_test_add_sample(profile, leaf, (struct pdb_labels){0}, cpu);
    struct pdb_entry entry = pdb_test_entry(test, profile, service);
    struct pdb_receipt receipt;
    assert_ok(pdb_writer_put(test->writer, &entry, &receipt));
    assert_ok(pdb_writer_sync(test->writer, &receipt));
    return receipt.id;
}

pdb_parts pdb_test_parts(struct pdb_store *store, struct pdb_arena *arena, struct pdb_part_filter filter)
{
    pdb_series_list series;
    pdb_parts parts = {0};
    assert_ok(pdb_store_series(store, arena, &series));
    for (size_t i = 0; i < series.len; i++) {
        filter.series = &series.items[i].id;
        filter.series_count = 1;
        assert_ok(pdb_store_parts(store, arena, &filter, &parts));
    }
    return parts;
}

static struct pdb_error *on_columns(PDB_UNUSED void *target, const pdb_strs *names)
{
    assert_int_equal(names->len, 1);
    return NULL;
}

static struct pdb_error *on_row(void *target, const struct pdb_value *values, PDB_UNUSED size_t count)
{
    assert_int_equal(values->type, PDB_VALUE_INT);
    *(int64_t *)target = values->number;
    return NULL;
}

static bool is_cancelled(PDB_UNUSED void *target)
{
    return false;
}

int64_t pdb_test_select(struct pdb_test_store *test, const char *query)
{
    if (pdb_test_is_on_postgres())
        return ask_postgres(test->path, query);
    int64_t result = INT64_MIN;
    struct pdb_user_query select = {pdb_str_of(query), PDB_HOUR, 64 << 20, &result, on_columns, on_row, is_cancelled};
    assert_ok(pdb_store_run_user_query(test->store, &select));
    return result;
}

static struct pdb_error *on_progress(PDB_UNUSED const struct pdb_verification *check)
{
    return NULL;
}

void pdb_test_verify(struct pdb_test_store *test)
{
    struct pdb_verification check = {.store = test->store, .arena = &test->arena, .on_progress = on_progress};
    assert_ok(pdb_store_begin(test->store));
    assert_ok(pdb_store_verify(&check));
    pdb_store_end(test->store);
    assert_str(check.problems.len ? check.problems.items[0].message : PDB_STR(""), "");
}
