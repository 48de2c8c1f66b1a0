/* What only a cluster has: URLs, a second dialect, several writers, and connections that break. */
#include <pthread.h>
#include <stdlib.h>

#include "store/db.h"
#include "store/location.h"
#include "store/postgres/dialect.h"
#include "tests/unit/store_support.h"

static void test_a_name_never_shows_a_password(void **state)
{
    static const struct {
        const char *location, *name;
        bool is_refused;
    } cases[] = {
        {"/data/a:b@c.db", "/data/a:b@c.db", false},
        {"postgres:///shop", "postgres:///shop", false},
        {"postgresql://ann:secret@a:1,b:2/shop", "postgresql://ann@a:1,b:2/shop", false},
        {"postgresql://ann@a/shop?password=secret", "postgresql://ann@a/shop", false},
        {"postgresql://ann:secret@a/shop?sslpassword=x@secret", "postgresql://ann...", false},
        {"postgresql://ann:x@secret@a/shop", "postgresql://ann@a/shop", true},
        {"postgresql://ann:x/secret@a/shop", "postgresql://ann@a/shop", true},
        {"postgresql://ann:secret?x@a/shop", "postgresql://ann...", true},
        {"postgresql://a?password=x@secret", "postgresql://a...", true},
        {"postgresql://ann:password=secret@a/shop", "postgresql://ann@a/shop", false},
    };
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    (void)state;
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_str name;
        assert_ok(pdb_location_name(&arena, cases[i].location, &name));
        assert_str(name, cases[i].name);
        assert_fails(pdb_location_check(cases[i].location), cases[i].is_refused ? PDB_USAGE : PDB_OK, "");
    }
}

static void test_the_dialect_changes_words_but_not_strings(void **state)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str text;
    (void)state;
    assert_ok(pdb_dialect_statement(&arena, PDB_STR("SELECT '?', domain.a FROM main.t WHERE b=?12"), &text));
    assert_str(text, "SELECT '?', domain.a FROM t WHERE b=$12");
    assert_ok(pdb_dialect_schema(&arena, PDB_STR("a TEXT, -- It's\nb INTEGER UNIQUE -- PostgreSQL: b BLOB\n"), &text));
    assert_str(text, "a bytea, \n b bytea\n");
}

static struct pdb_test_store *on_postgres(void **state)
{
    if (!pdb_test_is_on_postgres()) {
        print_message("SKIPPED [1] unit: PostgreSQL only: run it under tests/with-postgres\n");
        skip();
    }
    return *state;
}

static void close_db(struct pdb_db **db)
{
    pdb_db_close(*db);
}

static void close_writer(struct pdb_writer **writer)
{
    pdb_writer_close(*writer);
}

static void test_every_statement_is_understood(void **state)
{
    static const char *const texts[PDB_SQL_COUNT] = {
#define PDB_DIALECTS(sqlite, postgres) postgres
#define PDB_SQL(name, text) [PDB_SQL_##name] = (text),
#include "store/sql/all.def"
    };
    static const struct pdb_value nulls[32];
    PDB_SCOPED(close_db) struct pdb_db *db = NULL;
    assert_ok(pdb_db_open(on_postgres(state)->path, PDB_DB_WRITE, &db));
    for (enum pdb_sql sql = 0; sql < PDB_SQL_COUNT; sql++) {
        struct pdb_params params = {nulls, 0};
        int64_t value;
        for (const char *mark = strchr(texts[sql], '?'); mark; mark = strchr(mark + 1, '?'))
            params.len = PDB_MAX(params.len, strtoul(mark + 1, NULL, 10));
        assert_ok(pdb_db_begin(db));
        struct pdb_error *err = pdb_error_ignore(pdb_db_int(db, sql, params, &value), PDB_CORRUPT); /* For NOT NULL. */
        if (sql == PDB_SQL_CREATE_SCHEMA)
            assert_fails(err, PDB_UNSUPPORTED, "already exists");
        else if (sql == PDB_SQL_BEGIN_READ)
            assert_fails(err, PDB_IO, "before any query");
        else if (sql == PDB_SQL_PUBLISH_DRAFT)
            assert_fails(err, PDB_IO, "cannot drop schema");
        else if (sql == PDB_SQL_ADD_FUNCTION) /* Its types come only from its values. */
            assert_fails(err, PDB_IO, "types deduced for parameter");
        else
            assert_ok(pdb_error_wrap(err, "%s", texts[sql]));
        pdb_db_roll_back(db);
    }
}

static void test_numbers_of_every_type_come_back(void **state)
{
    static const struct {
        const char *query;
        int64_t value;
    } cases[] = {
        {"SELECT 1 < 2", 1},
        {"SELECT -3::smallint", -3},
        {"SELECT -70000", -70000},
        {"SELECT 0::numeric", 0},
        {"SELECT NULL::numeric", 0},
        {"SELECT 1200000000::numeric", 1200000000},
        {"SELECT -100020003.9", -100020003},
        {"SELECT 9223372036854775807::numeric", INT64_MAX},
        {"SELECT 1e40", INT64_MAX},
        {"SELECT -1e40", INT64_MIN},
    };
    struct pdb_db *db = pdb_store_db(on_postgres(state)->store);
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        enum pdb_sql sql;
        int64_t value;
        assert_ok(pdb_db_define(db, pdb_str_of(cases[i].query), &sql));
        assert_ok(pdb_db_int(db, sql, PDB_NO_PARAMS, &value));
        assert_int_equal(value, cases[i].value);
    }
}

/* One sample in "f<leaf>", whose cost is the leaf too. */
static struct pdb_entry entry_of(struct pdb_test_store *test, const char *service, int64_t time, uint64_t leaf)
{
    struct pdb_profile *profile = pdb_test_profile(&test->arena, time);
    pdb_test_add_sample(profile, leaf, (struct pdb_labels){0}, leaf);
    return pdb_test_entry(test, profile, service);
}

static struct pdb_receipt put(struct pdb_writer *writer, struct pdb_entry entry)
{
    struct pdb_receipt receipt;
    assert_ok(pdb_writer_put(writer, &entry, &receipt));
    return receipt;
}

/* Counts the stored profiles, and checks that each sample is still in the leaf that entry_of gave it. */
static size_t count_sound_profiles(struct pdb_test_store *test)
{
    struct pdb_samples samples = {0};
    assert_ok(pdb_store_begin(test->store));
    pdb_parts parts = pdb_test_parts(test->store, &test->arena, (struct pdb_part_filter){.range = PDB_ALL_TIME});
    for (size_t i = 0; i < parts.len; i++) {
        const struct pdb_catalog *catalog;
        assert_ok(pdb_store_catalog(test->store, parts.items[i].space, &catalog));
        assert_ok(pdb_store_samples(test->store, &test->arena, &parts.items[i], (size_t[]){1}, 1, &samples));
        pdb_id location = catalog->scopes.items[samples.keys.items[0].scope].location;
        assert_int_equal(catalog->locations.items[location].offset, samples.values.items[0]);
    }
    pdb_store_end(test->store);
    return parts.len;
}

static void test_writers_that_cross_give_way_and_store_a_retry_once(void **state)
{
    struct pdb_test_store *test = on_postgres(state);
    PDB_SCOPED(close_writer) struct pdb_writer *other = NULL;
    assert_ok(pdb_writer_open(test->path, &other));
    struct pdb_entry retried = entry_of(test, "shop", 1, 1);
    /* Each has a group open on one service, and then wants the other's. */
    struct pdb_receipt mine[2] = {put(test->writer, retried)};
    struct pdb_receipt theirs[2] = {put(other, entry_of(test, "bank", 1, 2))};
    assert_int_equal(count_sound_profiles(test), 0);
    mine[1] = put(test->writer, entry_of(test, "bank", 2, 3));
    theirs[1] = put(other, retried);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(pdb_writer_sync(test->writer, &mine[i]));
        assert_ok(pdb_writer_sync(other, &theirs[i]));
    }
    assert_true(theirs[1].is_duplicate);
    assert_int_equal(theirs[1].id, mine[0].id);
    assert_int_equal(count_sound_profiles(test), 3);
}

enum { SENDERS = 3, SENT = 90, REMOVE_EVERY = 15 };

struct sender {
    pthread_t thread;
    struct pdb_writer *writer;
    const struct pdb_entry *entries;
    size_t start, stored, removed;
};

/* Pairs have two services, in either order. */
static struct pdb_error *send_pairs(struct sender *sender)
{
    for (size_t i = 0; i < SENT; i += 2) {
        struct pdb_receipt receipts[2];
        size_t removed = 0;
        PDB_TRY(pdb_writer_put_all(sender->writer, &sender->entries[(sender->start + i) % SENT], 2, receipts));
        PDB_TRY(pdb_writer_sync(sender->writer, &receipts[0]));
        if (i % REMOVE_EVERY == 0)
            PDB_TRY(pdb_writer_remove(sender->writer, &receipts[0].id, 1, &removed));
        sender->stored += (size_t)!receipts[0].is_duplicate + (size_t)!receipts[1].is_duplicate;
        sender->removed += removed;
    }
    return NULL;
}

static void *run_sender(void *sender)
{
    return send_pairs(sender);
}

static void test_writers_and_removers_keep_dictionaries_and_rollups_right(void **state)
{
    struct pdb_test_store *test = on_postgres(state);
    struct pdb_entry entries[SENT];
    struct sender senders[SENDERS];
    for (size_t i = 0; i < SENT; i++)
        entries[i] = entry_of(test, (i + i / 2) % 2 ? "shop" : "bank", (int64_t)i * PDB_SECOND, 1 + i % 17);
    for (size_t i = 0; i < SENDERS; i++) {
        senders[i] = (struct sender){.entries = entries, .start = i * SENT / SENDERS};
        assert_ok(pdb_writer_open(test->path, &senders[i].writer));
    }
    for (size_t i = 0; i < SENDERS; i++)
        assert_int_equal(pthread_create(&senders[i].thread, NULL, run_sender, &senders[i]), 0);
    size_t kept = 0;
    for (size_t i = 0; i < SENDERS; i++) {
        void *err;
        pthread_join(senders[i].thread, &err);
        pdb_writer_close(senders[i].writer);
        assert_ok(err);
        kept += senders[i].stored - senders[i].removed;
    }
    assert_int_equal(count_sound_profiles(test), kept);
    assert_int_equal(pdb_test_select(test, "SELECT count(DISTINCT digest_low) FROM profiles"), kept);
    assert_true(kept >= SENT - SENDERS * SENT / REMOVE_EVERY);
    for (int64_t second = SENT; second < SENT + 20; second++) /* These extend what rollups the removals have left. */
        pdb_test_store_one(test, "shop", second * PDB_SECOND, 1, 1);
    assert_true(pdb_test_select(test, "SELECT count(*) FROM rollups") > 0);
    pdb_test_verify(test);
}

static void cut_connections(struct pdb_test_store *test)
{
    assert_true(pdb_test_select(test, "SELECT count(pg_terminate_backend(pid, 60000)) FROM pg_stat_activity "
                                      "WHERE datname = current_database() AND application_name = 'profdb'") > 0);
}

static void test_a_broken_connection_loses_only_the_open_group(void **state)
{
    struct pdb_test_store *test = on_postgres(state);
    pdb_test_store_one(test, "shop", 1, 1, 1);
    struct pdb_receipt lost = put(test->writer, entry_of(test, "shop", 2, 2));
    cut_connections(test);
    assert_fails(pdb_writer_sync(test->writer, &lost), PDB_UNAVAILABLE, "");
    pdb_test_store_one(test, "shop", 3, 3, 3);
    assert_fails(pdb_writer_sync(test->writer, &lost), PDB_UNAVAILABLE, "");
    assert_int_equal(count_sound_profiles(test), 2);

    cut_connections(test);
    pdb_test_store_one(test, "shop", 2, 2, 2);
    assert_int_equal(count_sound_profiles(test), 3);
    pdb_test_verify(test);
}

static void test_a_put_without_memory_leaves_no_part_of_its_group(void **state)
{
    struct pdb_test_store *test = on_postgres(state);
    bool fired = true;
    for (unsigned nth = 1; fired; nth++) {
        struct pdb_receipt receipts[2], neighbour = put(test->writer, entry_of(test, "shop", 1, nth));
        const struct pdb_entry entries[] = {entry_of(test, "shop", 2, 1000), entry_of(test, "geo", 1, 1)};
        pdb_arena_arm_fault(nth);
        struct pdb_error *err = pdb_writer_put_all(test->writer, entries, PDB_COUNT_OF(entries), receipts);
        fired = pdb_arena_disarm_fault();
        assert_fails(err, fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_fails(pdb_writer_sync(test->writer, &neighbour), fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_int_equal(count_sound_profiles(test), fired ? 0 : 3);
    }
    pdb_test_verify(test);
}

/* As after a restore: the same ids now stand for other entries. */
static void test_no_cache_outlives_its_tables(void **state)
{
    struct pdb_test_store *test = on_postgres(state);
    PDB_SCOPED(close_writer) struct pdb_writer *other = NULL;
    pdb_test_store_one(test, "shop", 1, 1, 1);
    assert_int_equal(count_sound_profiles(test), 1);
    pdb_test_select(test, "SET client_min_messages = warning; DROP SCHEMA profdb CASCADE");
    assert_ok(pdb_writer_open(test->path, &other));
    struct pdb_receipt receipt = put(other, entry_of(test, "shop", 1, 2));
    assert_ok(pdb_writer_sync(other, &receipt));
    pdb_test_store_one(test, "shop", 2, 1, 1);
    assert_int_equal(count_sound_profiles(test), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_name_never_shows_a_password),
        cmocka_unit_test(test_the_dialect_changes_words_but_not_strings),
        store_test(test_every_statement_is_understood),
        store_test(test_numbers_of_every_type_come_back),
        store_test(test_writers_that_cross_give_way_and_store_a_retry_once),
        store_test(test_writers_and_removers_keep_dictionaries_and_rollups_right),
        store_test(test_a_broken_connection_loses_only_the_open_group),
        store_test(test_a_put_without_memory_leaves_no_part_of_its_group),
        store_test(test_no_cache_outlives_its_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
