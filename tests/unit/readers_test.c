/* Every reader on cut and altered input and with too little memory: it must fail cleanly or give a sound profile. */
#include "store/ingest/decode/gzip.h"
#include "store/ingest/format.h"
#include "tests/unit/support.h"

static const char *const samples[] = {
    "tests/fixtures/pprof/shop-goroutine.pb.gz",
    "tests/fixtures/pprof/geo-1.cpu.gz",
    "tests/fixtures/pprof/geo.heap",
    "tests/fixtures/pprof/shop-mutex.txt",
    "tests/fixtures/pprof/shop-goroutine.txt",
    "tests/fixtures/readers/app.cpuprofile",
    "tests/fixtures/readers/app.folded",
    "tests/fixtures/readers/app.jfr",
    "tests/fixtures/readers/app.perf",
    "tests/fixtures/readers/app.speedscope.json",
};

enum { PLACES_TRIED = 300 };

static struct pdb_str load(struct pdb_arena *arena, const char *path)
{
    struct pdb_file file;
    assert_ok(pdb_file_read(arena, path, PDB_MAX_INPUT_SIZE, &file));
    if (pdb_is_gzip(file.bytes))
        assert_ok(pdb_gunzip(arena, file.bytes, PDB_MAX_INPUT_SIZE, &file.bytes));
    return file.bytes;
}

static void check_ids(const struct pdb_profile *profile)
{
    const struct pdb_catalog *catalog = &profile->catalog;
    assert_true(profile->header.metrics.len > 0 && profile->samples.width == profile->header.metrics.len);
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        assert_true(profile->samples.keys.items[i].scope < catalog->scopes.len);
        assert_true(profile->samples.keys.items[i].label_set < catalog->label_sets.len);
    }
    for (size_t i = 1; i < catalog->scopes.len; i++) {
        assert_true(catalog->scopes.items[i].parent < i);
        assert_in_range(catalog->scopes.items[i].location, 1, catalog->locations.len - 1);
    }
    for (size_t i = 1; i < catalog->locations.len; i++) {
        const struct pdb_location *location = &catalog->locations.items[i];
        assert_true(location->mapping < catalog->mappings.len);
        for (size_t j = 0; j < location->line_count; j++)
            assert_in_range(location->lines[j].function, 1, catalog->functions.len - 1);
    }
}

/* Reads an exact copy, so that a sanitizer sees any step past its end. */
static enum pdb_code try_reading(struct pdb_str bytes)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = PDB_MAX_READING_MEMORY};
    struct pdb_reading reading = {.arena = &arena, .input.file.bytes.len = bytes.len};
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = PDB_COPY(&arena, bytes.data, bytes.len, &reading.input.file.bytes.data);
    if (!err)
        err = pdb_read(&reading);
    if (!err && reading.profile)
        check_ids(reading.profile);
    return pdb_error_code(err);
}

static void check_bad_input(struct pdb_str bytes)
{
    enum pdb_code code = try_reading(bytes);
    assert_true(code == PDB_OK || code == PDB_MALFORMED || code == PDB_TOO_LARGE);
}

static void test_cut_input(void **state)
{
    for (size_t i = 0; i < PDB_COUNT_OF(samples); i++) {
        struct pdb_str bytes = load(*state, samples[i]);
        assert_int_equal(try_reading(bytes), PDB_OK);
        for (size_t length = 0; length < bytes.len; length += 1 + bytes.len / PLACES_TRIED)
            check_bad_input(pdb_str_slice(bytes, 0, length));
    }
}

static void test_altered_input(void **state)
{
    static const char replacements[] = {'\0', '\1', ' ', '\n', '9', '\xff'};
    for (size_t i = 0; i < PDB_COUNT_OF(samples); i++) {
        struct pdb_str original = load(*state, samples[i]);
        char *bytes;
        assert_ok(PDB_COPY(*state, original.data, original.len, &bytes));
        for (size_t at = 0; at < original.len; at += 1 + original.len / PLACES_TRIED) {
            for (size_t j = 0; j < sizeof replacements; j++) {
                bytes[at] = replacements[j];
                check_bad_input((struct pdb_str){bytes, original.len});
            }
            bytes[at] = original.data[at];
        }
    }
}

static void test_running_out_of_memory(void **state)
{
    for (size_t i = 0; i < PDB_COUNT_OF(samples); i++) {
        struct pdb_file file;
        assert_ok(pdb_file_read(*state, samples[i], PDB_MAX_INPUT_SIZE, &file));
        bool fired = true;
        for (unsigned nth = 1; fired; nth++) {
            pdb_arena_arm_fault(nth);
            enum pdb_code code = try_reading(file.bytes);
            fired = pdb_arena_disarm_fault();
            assert_int_equal(code, fired ? PDB_NO_MEMORY : PDB_OK);
        }
    }
}

static void test_size_limits(void **state)
{
    struct pdb_file file;
    struct pdb_str bytes = load(*state, samples[0]), unpacked;
    assert_fails(pdb_file_read(*state, samples[0], 10, &file), PDB_TOO_LARGE, "limit");
    assert_ok(pdb_file_read(*state, samples[0], PDB_MAX_INPUT_SIZE, &file));
    assert_ok(pdb_gunzip(*state, file.bytes, bytes.len, &unpacked));
    assert_fails(pdb_gunzip(*state, file.bytes, bytes.len - 1, &unpacked), PDB_TOO_LARGE, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_cut_input),
        arena_test(test_altered_input),
        arena_test(test_running_out_of_memory),
        arena_test(test_size_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
