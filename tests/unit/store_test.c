/* The writer and the reader, on a real file. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store/db.h"
#include "tests/unit/store_support.h"

static const struct pdb_labels no_labels;

/* The sum of "cpu" over all stored samples, by the long-lived reader. */
static pdb_sum stored_cpu(struct pdb_test_store *test)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_samples samples = {0};
    pdb_sum total = 0;
    assert_ok(pdb_store_begin(test->store));
    pdb_parts parts = pdb_test_parts(test->store, &arena, (struct pdb_part_filter){.range = PDB_ALL_TIME});
    for (size_t i = 0; i < parts.len; i++) {
        const struct pdb_catalog *catalog;
        assert_ok(pdb_store_catalog(test->store, parts.items[i].space, &catalog));
        assert_ok(pdb_store_samples(test->store, &arena, &parts.items[i], (size_t[]){1}, 1, &samples));
        for (size_t row = 0; row < samples.keys.len; row++)
            total += samples.values.items[row];
    }
    pdb_store_end(test->store);
    return total;
}

/* Samples of 1 ns in `count` leaves from `first` on. */
static struct pdb_entry wide_entry(struct pdb_test_store *test, const char *service, uint64_t first, uint64_t count)
{
    struct pdb_profile *profile = pdb_test_profile(&test->arena, 1);
    for (uint64_t leaf = first; leaf < first + count; leaf++)
        pdb_test_add_sample(profile, leaf, no_labels, 1);
    return pdb_test_entry(test, profile, service);
}

static struct pdb_receipt put(struct pdb_test_store *test, struct pdb_entry entry)
{
    struct pdb_receipt receipt;
    assert_ok(pdb_writer_put(test->writer, &entry, &receipt));
    return receipt;
}

static struct pdb_receipt put_durably(struct pdb_test_store *test, struct pdb_entry entry)
{
    struct pdb_receipt receipt = put(test, entry);
    assert_ok(pdb_writer_sync(test->writer, &receipt));
    return receipt;
}

static void test_every_statement_prepares(void **state)
{
    struct pdb_test_store *test = *state;
    pdb_test_sqlite_only("postgres_test.c has the like");
    for (enum pdb_sql sql = 0; sql < PDB_SQL_COUNT; sql++) {
        struct pdb_rows rows = {0};
        assert_ok(pdb_db_query(pdb_store_db(test->store), sql, PDB_NO_PARAMS, &rows));
        assert_ok(pdb_rows_finish(&rows));
    }
}

static struct pdb_profile *profile_with_every_field(struct pdb_arena *arena)
{
    struct pdb_profile *profile = pdb_test_profile(arena, -5);
    struct pdb_catalog *catalog = &profile->catalog;
    struct pdb_mapping mapping = {PDB_STR("/bin/a"), PDB_STR("ab12"), 0xffffffffff600000, UINT64_MAX, 4096,
                                  PDB_HAS_FUNCTIONS};
    struct pdb_line lines[] = {{.line = -1, .column = 3}, {.line = INT64_MAX}};
    struct pdb_location location = {
        .kind = PDB_LOOP, .offset = UINT64_MAX, .lines = lines, .line_count = 2, .is_inlined = true, .last_line = 90};
    struct pdb_label size = {.key = PDB_STR("size"), .number = INT64_MIN, .unit = PDB_STR("bytes")};
    struct pdb_sample key;
    pdb_sum *values;
    assert_ok(pdb_catalog_mapping(catalog, &mapping, &location.mapping));
    assert_ok(pdb_catalog_function(catalog, &(struct pdb_function){PDB_STR("a\0\xff"), {0}, PDB_STR("a.c"), 2},
                                   &lines[0].function));
    assert_ok(
        pdb_catalog_function(catalog, &(struct pdb_function){PDB_STR("b"), PDB_STR("b"), {0}, 0}, &lines[1].function));
    assert_ok(pdb_catalog_location(catalog, &location, &key.scope));
    assert_ok(pdb_catalog_scope(catalog, 0, key.scope, &key.scope));
    assert_ok(pdb_catalog_label_set(catalog, (struct pdb_labels){&size, 1}, &key.label_set));
    for (int twice = 0; twice < 2; twice++) {
        assert_ok(pdb_profile_add_sample(profile, key.scope, key.label_set, &values));
        values[0] = -3;
        values[1] = INT64_MAX;
    }
    assert_ok(pdb_profile_add_sample(profile, 0, 0, &values));

    struct pdb_summary summary = {
        .name = PDB_STR("Max"), .id = 4, .partner = -1, .view = PDB_STR("$4"), .is_hidden = true};
    assert_ok(PDB_VEC_PUSH(arena, &summary.values, (struct pdb_summary_value){key.scope, 0.1}));
    assert_ok(PDB_VEC_PUSH(arena, &profile->summaries, summary));
    assert_ok(PDB_VEC_PUSH(arena, &profile->header.comments, PDB_STR("hello")));
    assert_ok(PDB_VEC_PUSH(arena, &profile->header.roster, catalog->label_sets.items[key.label_set]));
    profile->header.metrics.items[0].exponent = -9;
    profile->header.time_is_guessed = true;
    profile->work = 12;
    return profile;
}

static void test_a_profile_comes_back_as_it_went_in(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_profile *profile = profile_with_every_field(&test->arena);
    int64_t id = put_durably(test, pdb_test_entry(test, profile, "shop")).id;

    struct pdb_part part;
    const struct pdb_catalog *catalog;
    struct pdb_samples samples = {0};
    pdb_summaries summaries;
    pdb_sum *totals;
    assert_ok(pdb_store_begin(test->store));
    assert_ok(pdb_store_profile(test->store, &test->arena, id, &part));
    assert_ok(pdb_store_catalog(test->store, part.space, &catalog));
    assert_ok(pdb_store_samples(test->store, &test->arena, &part, (size_t[]){1, 0}, 2, &samples));
    assert_ok(pdb_store_summaries(test->store, &test->arena, &part, &summaries));
    assert_ok(pdb_store_totals(test->store, &test->arena, &part, &totals));

    assert_true(part.first_time == -5 && part.duration == 10 * PDB_SECOND && part.work == 12);
    assert_true(part.header->time_is_guessed && part.header->metrics.items[0].has_negative);
    assert_int_equal(part.header->metrics.items[0].exponent, -9);
    assert_str(part.header->comments.items[0], "hello");
    assert_int_equal(part.header->mappings.items[0].start, 0xffffffffff600000);
    assert_int_equal(samples.keys.len, 1);
    assert_true(samples.values.items[0] == 2 * (pdb_sum)INT64_MAX && samples.values.items[1] == -6 && totals[0] == 6);

    struct pdb_labels labels = catalog->label_sets.items[samples.keys.items[0].label_set];
    assert_int_equal(pdb_labels_compare(labels, profile->catalog.label_sets.items[1]), 0);
    assert_int_equal(pdb_labels_compare(labels, part.header->roster.items[0]), 0);
    const struct pdb_location *location =
        &catalog->locations.items[catalog->scopes.items[samples.keys.items[0].scope].location];
    assert_true(location->kind == PDB_LOOP && location->is_inlined && !location->is_folded &&
                location->last_line == 90);
    assert_true(location->offset == UINT64_MAX && location->lines[0].column == 3 &&
                location->lines[1].line == INT64_MAX);
    assert_str(catalog->mappings.items[location->mapping].build_id, "ab12");
    assert_true(pdb_str_equal(catalog->functions.items[location->lines[0].function].name, PDB_STR("a\0\xff")));
    assert_str(catalog->functions.items[location->lines[0].function].system_name, "");
    assert_str(catalog->functions.items[location->lines[1].function].system_name, "b");

    assert_str(summaries.items[0].view, "$4");
    assert_true(summaries.items[0].partner == -1 && summaries.items[0].is_hidden &&
                summaries.items[0].values.items[0].value == 0.1);
    assert_int_equal(summaries.items[0].values.items[0].scope, samples.keys.items[0].scope);
    pdb_store_end(test->store);
}

static void test_a_duplicate_is_stored_once_in_each_series(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_entry entry = wide_entry(test, "shop", 0, 1);
    struct pdb_receipt first = put(test, entry);
    struct pdb_receipt again = put(test, entry);
    assert_true(!first.is_duplicate && again.is_duplicate && again.id == first.id);
    assert_int_equal(stored_cpu(test), 0);
    assert_ok(pdb_writer_sync(test->writer, &again));
    assert_int_equal(stored_cpu(test), 1);

    entry.may_repeat = true;
    assert_false(put_durably(test, entry).is_duplicate);
    struct pdb_entry elsewhere = wide_entry(test, "bank", 0, 1);
    elsewhere.digest = entry.digest;
    assert_false(put_durably(test, elsewhere).is_duplicate);
    assert_int_equal(stored_cpu(test), 3);
}

static void test_a_reader_follows_a_growing_space_but_not_within_a_snapshot(void **state)
{
    struct pdb_test_store *test = *state;
    /* With main, these fill a chunk of locations exactly, start another, and then pass a chunk of scopes. */
    static const uint64_t sizes[] = {5, 2042, 1, 7000, 3};
    uint64_t total = 0;
    for (size_t i = 0; i < PDB_COUNT_OF(sizes); i++) {
        assert_ok(pdb_store_begin(test->store));
        put_durably(test, wide_entry(test, "shop", total, sizes[i]));
        assert_int_equal(pdb_test_parts(test->store, &test->arena, (struct pdb_part_filter){.range = PDB_ALL_TIME}).len,
                         i);
        pdb_store_end(test->store);
        total += sizes[i];
        assert_int_equal(stored_cpu(test), total);
    }
    if (!pdb_test_is_on_postgres())
        assert_int_equal(pdb_test_select(test, "SELECT count(DISTINCT address) FROM locations"), total + 1);
    pdb_test_verify(test);
}

static void test_spaces_are_sealed_when_large_or_old(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_writer_limits limits = pdb_writer_default_limits;
    limits.space_scopes = 20;
    limits.cache_size = 1;
    pdb_writer_set_limits(test->writer, &limits);
    pdb_store_set_cache_size(test->store, 1);
    /* A space holds the root, main and 18 leaves. The services take turns, so each put drops the other's dictionary. */
    for (uint64_t leaf = 0; leaf < 2 * 36; leaf++)
        put(test, wide_entry(test, leaf % 2 ? "shop" : "bank", leaf, 1));
    put_durably(test, wide_entry(test, "other", 0, 1));
    assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM spaces WHERE scopes = 20 AND is_outline = 0"), 4);

    limits.space_age = 0;
    pdb_writer_set_limits(test->writer, &limits);
    put_durably(test, wide_entry(test, "other", 0, 1));
    assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM spaces WHERE service = 'other' AND is_outline = 0"),
                     2);
    assert_int_equal(stored_cpu(test), 74);
    pdb_test_verify(test);
}

static void test_removal_takes_what_only_it_used_and_ids_are_not_reused(void **state)
{
    struct pdb_test_store *test = *state;
    int64_t empty_size = pdb_test_is_on_postgres() ? 0 : pdb_test_select(test, "SELECT count(*) FROM dbstat");
    int64_t ids[] = {put_durably(test, wide_entry(test, "shop", 0, 3000)).id, pdb_test_store_one(test, "shop", 2, 0, 5),
                     99};
    size_t removed;
    assert_int_equal(stored_cpu(test), 3005);
    assert_ok(pdb_writer_remove(test->writer, ids, 1, &removed));
    assert_int_equal(stored_cpu(test), 5);
    pdb_test_verify(test);

    assert_ok(pdb_writer_remove(test->writer, ids, 3, &removed));
    assert_int_equal(removed, 1);
    assert_int_equal(pdb_test_select(test, "SELECT (SELECT count(*) FROM spaces) + (SELECT count(*) FROM series) + "
                                           "(SELECT count(*) FROM headers) + (SELECT count(*) FROM functions)"),
                     0);
    if (!pdb_test_is_on_postgres())
        assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM dbstat"), empty_size);
    assert_int_equal(pdb_test_store_one(test, "shop", 2, 1, 7), 3);
    assert_int_equal(pdb_test_select(test, "SELECT id FROM spaces"), 2);
    assert_int_equal(stored_cpu(test), 7);
}

static void test_a_put_without_memory_fails_alone(void **state)
{
    pdb_test_sqlite_only("on a cluster the whole group fails");
    struct pdb_test_store *test = *state;
    bool fired = true;
    for (unsigned nth = 1; fired; nth++) {
        struct pdb_str service;
        struct pdb_receipt receipt;
        assert_ok(pdb_str_format(&test->arena, &service, "service-%u", nth));
        struct pdb_receipt neighbour = put(test, wide_entry(test, service.data, 0, 1));
        struct pdb_entry entry = wide_entry(test, service.data, 1, 60);

        pdb_arena_arm_fault(nth);
        struct pdb_error *err = pdb_writer_put(test->writer, &entry, &receipt);
        fired = pdb_arena_disarm_fault();
        assert_fails(err, fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_true(fired || nth > 1);
        assert_ok(pdb_writer_sync(test->writer, &neighbour));
        assert_int_equal(pdb_test_select(test, "SELECT sum(scopes - 3) FROM spaces"), fired ? 0 : 60);
        assert_int_equal(stored_cpu(test), nth + (fired ? 0 : 60));
    }
    pdb_test_verify(test);
}

static void test_profiles_put_together_are_stored_together(void **state)
{
    pdb_test_sqlite_only("on a cluster the whole group fails");
    struct pdb_test_store *test = *state;
    bool fired = true;
    for (unsigned nth = 1; fired; nth++) {
        struct pdb_receipt receipts[2];
        struct pdb_receipt neighbour = put(test, wide_entry(test, "neighbour", nth, 1));
        const struct pdb_entry entries[] = {wide_entry(test, "shop", 1, 60), wide_entry(test, "geo", 1, 40)};

        pdb_arena_arm_fault(nth);
        struct pdb_error *err = pdb_writer_put_all(test->writer, entries, PDB_COUNT_OF(entries), receipts);
        fired = pdb_arena_disarm_fault();
        assert_fails(err, fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_ok(pdb_writer_sync(test->writer, &neighbour));
        assert_int_equal(stored_cpu(test), nth + (fired ? 0 : 100));
    }
    pdb_test_verify(test);
}

static void test_a_commit_without_memory_loses_the_whole_group(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_entry entries[20]; /* Enough for a rollup. */
    for (size_t i = 0; i < PDB_COUNT_OF(entries); i++)
        entries[i] = wide_entry(test, "shop", 0, 2);
    bool fired = true;
    for (unsigned nth = 1; fired; nth++) {
        struct pdb_receipt receipt;
        for (size_t i = 0; i < PDB_COUNT_OF(entries); i++)
            receipt = put(test, entries[i]);
        pdb_arena_arm_fault(nth);
        struct pdb_error *err = pdb_writer_sync(test->writer, &receipt);
        fired = pdb_arena_disarm_fault();
        assert_fails(err, fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_fails(pdb_writer_sync(test->writer, &receipt), fired ? PDB_NO_MEMORY : PDB_OK, "");
        assert_int_equal(stored_cpu(test), fired ? 0 : 40);
    }
    assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM rollups"), 1);
    pdb_test_verify(test);
}

static void test_writing_resumes_after_the_disk_refused(void **state)
{
    pdb_test_sqlite_only("it limits the size of the file");
    struct pdb_test_store *test = *state;
    struct pdb_receipt kept = put_durably(test, wide_entry(test, "shop", 0, 1));
    struct pdb_entry entry = wide_entry(test, "shop", 1, 100);
    struct pdb_receipt lost = put(test, entry);

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}), 0);
    struct pdb_error *err = pdb_writer_sync(test->writer, &lost);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_non_null(err);
    enum pdb_code code = pdb_error_code(err);
    assert_fails(err, code, "test.db: disk I/O error");

    assert_false(put_durably(test, entry).is_duplicate);
    assert_fails(pdb_writer_sync(test->writer, &lost), code, "disk I/O error");
    assert_ok(pdb_writer_sync(test->writer, &kept));
    assert_int_equal(stored_cpu(test), 101);
    pdb_test_verify(test);
}

enum { THREADS = 4, PUTS_IN_THREAD = 25 };

struct uploader {
    pthread_t thread;
    struct pdb_writer *writer;
    struct pdb_entry entry;
    struct pdb_error *error;
};

static void *upload(void *argument)
{
    struct uploader *uploader = argument;
    for (int i = 0; i < PUTS_IN_THREAD && !uploader->error; i++) {
        struct pdb_receipt receipt;
        uploader->entry.digest.high++;
        uploader->error = pdb_writer_put(uploader->writer, &uploader->entry, &receipt);
        if (!uploader->error)
            uploader->error = pdb_writer_sync(uploader->writer, &receipt);
    }
    return NULL;
}

static void test_threads_share_the_writer(void **state)
{
    struct pdb_test_store *test = *state;
    struct uploader uploaders[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        uploaders[i] = (struct uploader){.writer = test->writer, .entry = wide_entry(test, "shop", i, 3)};
        assert_int_equal(pthread_create(&uploaders[i].thread, NULL, upload, &uploaders[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(uploaders[i].thread, NULL);
        assert_ok(uploaders[i].error);
    }
    assert_int_equal(stored_cpu(test), THREADS * PUTS_IN_THREAD * 3);
    pdb_test_verify(test);
}

static void test_every_spelling_shares_the_lock_and_no_address_outlives_it(void **state)
{
    pdb_test_sqlite_only("a cluster has no lock file");
    struct pdb_test_store *test = *state;
    struct pdb_writer *second;
    struct pdb_str link;
    struct pdb_str address;
    assert_ok(pdb_str_format(&test->arena, &link, "%s/.//link.db", test->folder));
    assert_int_equal(symlink("test.db", link.data), 0);
    assert_fails(pdb_writer_open(link.data, &second), PDB_UNAVAILABLE, "another profdb is writing");
    assert_ok(pdb_writer_announce(test->writer, "unix:/run/profdb.sock"));
    assert_ok(pdb_writer_find_daemon(&test->arena, link.data, &address));
    assert_str(address, "unix:/run/profdb.sock");

    put(test, wide_entry(test, "shop", 0, 1));
    pdb_writer_close(test->writer);
    assert_ok(pdb_writer_find_daemon(&test->arena, test->path, &address));
    assert_str(address, "");
    assert_ok(pdb_writer_open(link.data, &test->writer));
    assert_ok(pdb_writer_find_daemon(&test->arena, test->path, &address));
    assert_str(address, "");
    assert_int_equal(stored_cpu(test), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(test_every_statement_prepares),
        store_test(test_a_profile_comes_back_as_it_went_in),
        store_test(test_a_duplicate_is_stored_once_in_each_series),
        store_test(test_a_reader_follows_a_growing_space_but_not_within_a_snapshot),
        store_test(test_spaces_are_sealed_when_large_or_old),
        store_test(test_removal_takes_what_only_it_used_and_ids_are_not_reused),
        store_test(test_a_put_without_memory_fails_alone),
        store_test(test_profiles_put_together_are_stored_together),
        store_test(test_a_commit_without_memory_loses_the_whole_group),
        store_test(test_writing_resumes_after_the_disk_refused),
        store_test(test_threads_share_the_writer),
        store_test(test_every_spelling_shares_the_lock_and_no_address_outlives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
