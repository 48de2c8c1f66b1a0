/* The BGV reader and the storing of dumps, under damage and without memory. */
#include "schema/term_text.h"
#include "store/graphs/ingest.h"
#include "store/ingest/bgv/reader.h"
#include "tests/unit/store_support.h"

/* The start of a real dump, which holds its first graph and part of the second. */
enum { SAMPLE_SIZE = 9000 };

static struct pdb_file sample(struct pdb_arena *arena)
{
    struct pdb_file file;
    struct pdb_bgv_source source;
    char *bytes;
    assert_ok(pdb_file_read(arena, "tests/fixtures/bgv/depot-load.bgv.gz", 1 << 20, &file));
    assert_ok(pdb_bgv_source_of(arena, &file, &source));
    assert_ok(PDB_NEW(arena, SAMPLE_SIZE, &bytes));
    assert_ok(source.read(source.self, bytes, SAMPLE_SIZE, &file.bytes.len));
    assert_int_equal(file.bytes.len, SAMPLE_SIZE);
    file.bytes.data = bytes;
    return file;
}

static struct pdb_error *give_one_byte(void *self, char *buffer, PDB_UNUSED size_t size, size_t *length)
{
    struct pdb_str *rest = self;
    *length = rest->len > 0;
    memcpy(buffer, rest->data, *length);
    *rest = pdb_str_slice(*rest, 1, rest->len);
    return NULL;
}

static void test_a_record_needs_no_byte_past_its_end(void **state)
{
    struct pdb_str bytes = sample(*state).bytes, rest = bytes;
    struct pdb_bgv_reader *reader;
    const struct pdb_record *record;
    assert_ok(pdb_bgv_reader_new(*state, (struct pdb_bgv_source){.read = give_one_byte, .self = &rest}, &reader));
    assert_ok(pdb_bgv_reader_next(reader, &record));
    assert_str(record->method, "depot.Depot.load");
    assert_ok(pdb_bgv_reader_next(reader, &record));
    assert_str(record->name, "After phase org.graalvm.compiler.java.GraphBuilderPhase");
    assert_true(XXH128_isEqual(pdb_bgv_reader_digest(reader), XXH3_128bits(bytes.data, bytes.len - rest.len)));
}

/** Reads to the end, and prints every term that it made. */
static struct pdb_error *read_and_print(const struct pdb_file *file)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out out = {.arena = &arena};
    struct pdb_bgv_source source;
    struct pdb_bgv_reader *reader;
    const struct pdb_record *record;
    PDB_TRY(pdb_bgv_source_of(&arena, file, &source));
    PDB_TRY(pdb_bgv_reader_new(&arena, source, &reader));
    do
        PDB_TRY(pdb_bgv_reader_next(reader, &record));
    while (record);
    const struct pdb_terms *terms = pdb_bgv_reader_terms(reader);
    for (pdb_id id = 0; id < terms->all.len; id++) {
        if (pdb_term_at(terms, id)->kind == PDB_TERM_NODE)
            pdb_term_write_label(&out, terms, pdb_term_at(terms, id));
        else
            pdb_term_write(&out, terms, pdb_term_at(terms, id), PDB_DETAIL_LONG);
    }
    return pdb_out_flush(&out);
}

static void test_any_damaged_byte_is_read_or_placed(void **state)
{
    struct pdb_file file = sample(*state);
    char *bytes = (char *)file.bytes.data;
    size_t refused = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        char original = bytes[i];
        bytes[i] = (char)(i % 3 ? original + (int)(i % 7) + 1 : ~original);
        struct pdb_error *err = read_and_print(&file);
        if (err)
            assert_non_null(strstr(pdb_error_message(err), ": byte "));
        refused += err != NULL;
        pdb_error_free(err);
        bytes[i] = original;
    }
    assert_in_range(refused, SAMPLE_SIZE / 10, SAMPLE_SIZE - 1);
}

static void test_the_store_stays_sound_when_memory_runs_out(void **state)
{
    struct pdb_test_store *test = *state;
    struct pdb_file file = sample(&test->arena);
    bool fired = true;
    for (unsigned nth = 1; fired; nth++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
        struct pdb_dump_receipt receipt;
        pdb_arena_arm_fault(nth);
        PDB_SCOPED(pdb_error_release)
        struct pdb_error *err = pdb_dump_ingest(&arena, test->writer, &file, &(struct pdb_dump_entry){0}, &receipt);
        fired = pdb_arena_disarm_fault();
        assert_int_equal(pdb_error_code(err), fired ? PDB_NO_MEMORY : PDB_OK);
        assert_in_range(pdb_test_select(test, "SELECT count(*) FROM graphs"), !fired, 1);
    }
    pdb_test_verify(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_a_record_needs_no_byte_past_its_end),
        arena_test(test_any_damaged_byte_is_read_or_placed),
        store_test(test_the_store_stays_sound_when_memory_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
