/* Rollups never change an answer. The reference is a plain list of what was stored. */
#include "tests/unit/store_support.h"

enum { LEAVES = 6, THREADS = 3, SPANS = 4, SAMPLES = 5, ROUNDS = 40, QUERIES = 6 };

struct fact {
    int64_t id, time;
    bool is_removed;
    struct {
        uint64_t leaf, thread, span;
        int64_t cpu;
    } samples[SAMPLES];
};

struct answer {
    int64_t profiles, first_time, last_time, duration;
    int64_t cpu[LEAVES][THREADS][SPANS];
};

struct world {
    struct pdb_test_store *test;
    uint64_t random;
    int64_t clock;
    PDB_VEC(struct fact) facts;
    size_t rollups_read, outlines_read, rollups_without_spans;
};

static uint64_t below(struct world *world, uint64_t limit)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (world->random >> 33) % limit;
}

/* The time of some profile, or a nanosecond beside it. */
static int64_t edge_time(struct world *world)
{
    return world->facts.items[below(world, world->facts.len)].time + (int64_t)below(world, 3) - 1;
}

static struct pdb_receipt store_random_profile(struct world *world, int64_t time)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct fact fact = {.time = time};
    struct pdb_profile *profile = pdb_test_profile(&arena, time);
    bool is_bank = below(world, 4) == 0;
    bool is_signed = is_bank && below(world, 2);
    for (size_t i = 0; i < SAMPLES; i++) {
        fact.samples[i].leaf = below(world, LEAVES);
        fact.samples[i].thread = below(world, THREADS);
        fact.samples[i].span = below(world, SPANS);
        fact.samples[i].cpu = (int64_t)below(world, 9) - (is_signed ? 8 : 0);
        struct pdb_label labels[] = {{.key = PDB_STR("span_id"), .number = (int64_t)fact.samples[i].span},
                                     {.key = PDB_STR("thread"), .number = (int64_t)fact.samples[i].thread}};
        pdb_test_add_sample(profile, fact.samples[i].leaf, (struct pdb_labels){labels, 2}, fact.samples[i].cpu);
    }
    struct pdb_entry entry = pdb_test_entry(world->test, profile, is_bank ? "bank" : "shop");
    struct pdb_receipt receipt;
    assert_ok(pdb_writer_put(world->test->writer, &entry, &receipt));
    fact.id = receipt.id;
    assert_ok(PDB_VEC_PUSH(&world->test->arena, &world->facts, fact));
    return receipt;
}

static void ingest(struct world *world)
{
    static const int64_t steps[] = {0, PDB_SECOND, 20 * PDB_SECOND, 3 * PDB_MINUTE, 40 * PDB_MINUTE};
    int64_t step = steps[below(world, PDB_COUNT_OF(steps))];
    uint64_t late_in_100 = world->facts.len && below(world, 3) == 0 ? below(world, 100) : 0;
    struct pdb_receipt receipt;
    for (uint64_t count = 1 + below(world, 120); count > 0; count--) {
        world->clock += step;
        receipt = store_random_profile(world, below(world, 100) < late_in_100 ? edge_time(world) : world->clock);
    }
    assert_ok(pdb_writer_sync(world->test->writer, &receipt));
}

static void remove_some(struct world *world)
{
    int64_t ids[30];
    size_t count = 1 + below(world, PDB_COUNT_OF(ids));
    size_t start = below(world, world->facts.len);
    size_t stride = 1 + 50 * below(world, 2);
    size_t expected = 0;
    size_t removed;
    for (size_t i = 0; i < count; i++) {
        struct fact *fact = &world->facts.items[(start + i * stride) % world->facts.len];
        ids[i] = fact->id;
        expected += !fact->is_removed;
        fact->is_removed = true;
    }
    assert_ok(pdb_writer_remove(world->test->writer, ids, count, &removed));
    assert_int_equal(removed, expected);
}

static void count_profiles(struct answer *answer, int64_t profiles, int64_t first_time, int64_t last_time,
                           int64_t duration)
{
    answer->first_time = answer->profiles ? PDB_MIN(answer->first_time, first_time) : first_time;
    answer->last_time = answer->profiles ? PDB_MAX(answer->last_time, last_time) : last_time;
    answer->profiles += profiles;
    answer->duration += duration;
}

static struct answer expected_answer(const struct world *world, struct pdb_range range, bool by_span)
{
    struct answer answer = {0};
    for (const struct fact *fact = world->facts.items; fact < world->facts.items + world->facts.len; fact++) {
        if (fact->is_removed || fact->time < range.from || fact->time >= range.to)
            continue;
        count_profiles(&answer, 1, fact->time, fact->time, 10 * PDB_SECOND);
        for (size_t i = 0; i < SAMPLES; i++)
            answer.cpu[fact->samples[i].leaf][fact->samples[i].thread][by_span ? fact->samples[i].span : 0] +=
                fact->samples[i].cpu;
    }
    return answer;
}

static struct answer stored_answer(struct world *world, struct pdb_part_filter filter, bool by_span)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_store *store = world->test->store;
    struct answer answer = {0};
    struct pdb_samples samples = {0};
    assert_ok(pdb_store_begin(store));
    pdb_parts parts = pdb_test_parts(store, &arena, filter);
    for (const struct pdb_part *part = parts.items; part < parts.items + parts.len; part++) {
        const struct pdb_catalog *catalog;
        assert_ok(pdb_store_catalog(store, part->space, &catalog));
        assert_ok(pdb_store_samples(store, &arena, part, (size_t[]){1}, 1, &samples));
        assert_false(part->is_rollup && !filter.allow_rollups);
        assert_false(part->omitted_labels.len > 0 && part->header->metrics.items[1].has_negative);
        bool is_outline = catalog->locations.items[1].lines->line == 0;
        assert_false(is_outline && !filter.by_function);
        world->outlines_read += is_outline;
        world->rollups_read += part->is_rollup;
        world->rollups_without_spans += part->omitted_labels.len;
        count_profiles(&answer, part->profiles, part->first_time, part->last_time, (int64_t)part->duration);
        for (size_t i = 0; i < samples.keys.len; i++) {
            struct pdb_labels labels = catalog->label_sets.items[samples.keys.items[i].label_set];
            const struct pdb_location *place =
                &catalog->locations.items[catalog->scopes.items[samples.keys.items[i].scope].location];
            int leaf = catalog->functions.items[place->lines->function].name.data[1] - '0';
            int64_t span = by_span ? pdb_labels_find(labels, PDB_STR("span_id"))->number : 0;
            answer.cpu[leaf][pdb_labels_find(labels, PDB_STR("thread"))->number][span] +=
                (int64_t)samples.values.items[i];
        }
    }
    pdb_store_end(store);
    return answer;
}

static void compare_random_query(struct world *world)
{
    struct pdb_part_filter filter = {.range = PDB_ALL_TIME, .needs_all_labels = below(world, 6) == 0};
    if (below(world, 3))
        filter.range.from = edge_time(world);
    if (below(world, 3))
        filter.range.to = edge_time(world);
    struct pdb_str key = below(world, 5) ? PDB_STR("thread") : PDB_STR("span_id");
    filter.needed_labels = (pdb_strs){&key, 1, 1};
    bool by_span = filter.needs_all_labels || pdb_str_is(key, "span_id");

    struct answer expected = expected_answer(world, filter.range, by_span);
    struct answer without = stored_answer(world, filter, by_span);
    filter.allow_rollups = true;
    filter.by_function = below(world, 2);
    struct answer with = stored_answer(world, filter, by_span);
    assert_memory_equal(&without, &expected, sizeof expected);
    assert_memory_equal(&with, &expected, sizeof expected);
}

static void live_through_random_history(struct pdb_test_store *test, uint64_t seed, int64_t start)
{
    struct world world = {.test = test, .random = seed, .clock = start};
    struct pdb_writer_limits limits = pdb_writer_default_limits;
    for (int round = 0; round < ROUNDS; round++) {
        limits.space_age = round == ROUNDS / 2 ? 0 : pdb_writer_default_limits.space_age;
        pdb_writer_set_limits(test->writer, &limits);
        ingest(&world);
        if (below(&world, 3) == 0)
            remove_some(&world);
        if (below(&world, 10) == 0) {
            pdb_writer_close(test->writer);
            assert_ok(pdb_writer_open(test->path, &test->writer));
        }
        if (below(&world, 20) == 0)
            assert_ok(pdb_writer_rebuild_rollups(test->writer));
        for (int query = 0; query < QUERIES; query++)
            compare_random_query(&world);
    }
    assert_true(world.rollups_read > 100 && world.outlines_read > 20 && world.rollups_without_spans > 20);
    pdb_test_verify(test);
}

static void test_random_history(void **state)
{
    live_through_random_history(*state, 1, 1790000000 * PDB_SECOND);
}

static void test_random_history_across_the_epoch(void **state)
{
    live_through_random_history(*state, 2, -2 * PDB_DAY);
}

static void test_random_history_from_the_start_of_time(void **state)
{
    live_through_random_history(*state, 3, INT64_MIN + 1000);
}

static pdb_parts all_parts(struct pdb_test_store *test, struct pdb_range range)
{
    assert_ok(pdb_store_begin(test->store));
    pdb_parts parts =
        pdb_test_parts(test->store, &test->arena, (struct pdb_part_filter){.range = range, .allow_rollups = true});
    pdb_store_end(test->store);
    return parts;
}

/* Stores profiles at a steady pace, of whose samples `fresh` are in leaves never seen before. */
static void store_steadily(struct pdb_test_store *test, int64_t count, int64_t step, uint64_t fresh, uint64_t samples)
{
    for (int64_t i = 0; i < count; i++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
        struct pdb_profile *profile = pdb_test_profile(&arena, i * step);
        for (uint64_t leaf = 0; leaf < samples; leaf++)
            pdb_test_add_sample(profile, leaf < fresh ? (uint64_t)(i + 1) * samples + leaf : leaf,
                                (struct pdb_labels){0}, 1);
        struct pdb_entry entry = pdb_test_entry(test, profile, "shop");
        struct pdb_receipt receipt;
        assert_ok(pdb_writer_put(test->writer, &entry, &receipt));
        if (i % 16 == 15)
            assert_ok(pdb_writer_sync(test->writer, &receipt));
    }
}

static void test_a_long_range_needs_few_parts(void **state)
{
    struct pdb_test_store *test = *state;
    store_steadily(test, 4 * 24 * 60, PDB_MINUTE, 0, 3);
    assert_in_range(all_parts(test, PDB_ALL_TIME).len, 1, 40);
    /* At each end at most 59 profiles, 5 hours and 3 quarters of a day. */
    assert_in_range(all_parts(test, (struct pdb_range){PDB_MINUTE, 4 * PDB_DAY - PDB_MINUTE}).len, 1,
                    2 * (59 + 5 + 3) + 2);
}

static void test_profiles_that_share_nothing_get_no_rollup(void **state)
{
    struct pdb_test_store *test = *state;
    store_steadily(test, 32, PDB_SECOND, 200, 200);
    assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM profiles"), 32);
    assert_int_equal(pdb_test_select(test, "SELECT count(*) FROM rollups"), 0);
}

static void test_a_label_with_too_many_values_is_omitted(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_receipt receipt;
    for (int64_t i = 0; i < 300; i++) {
        struct pdb_profile *profile = pdb_test_profile(&test->arena, i);
        struct pdb_label labels[] = {{.key = PDB_STR("request"), .number = i},
                                     {.key = PDB_STR("thread"), .number = i % 256}};
        pdb_test_add_sample(profile, 0, (struct pdb_labels){labels, 2}, 1);
        struct pdb_entry entry = pdb_test_entry(test, profile, "shop");
        assert_ok(pdb_writer_put(test->writer, &entry, &receipt));
    }
    assert_ok(pdb_writer_sync(test->writer, &receipt));
    pdb_parts parts = all_parts(test, PDB_ALL_TIME);
    assert_int_equal(parts.len, 1);
    assert_int_equal(parts.items[0].omitted_labels.len, 1);
    assert_str(parts.items[0].omitted_labels.items[0], "request");
    pdb_test_verify(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(test_random_history),
        store_test(test_random_history_across_the_epoch),
        store_test(test_random_history_from_the_start_of_time),
        store_test(test_a_long_range_needs_few_parts),
        store_test(test_profiles_that_share_nothing_get_no_rollup),
        store_test(test_a_label_with_too_many_values_is_omitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
