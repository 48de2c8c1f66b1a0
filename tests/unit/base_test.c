/* Arenas, containers, strings and the cursor. */
#include "tests/unit/support.h"

#include "base/budget.h"
#include "base/cursor.h"
#include "base/interner.h"
#include "base/process.h"
#include "base/regex.h"
#include "base/time.h"

static void test_vector_keeps_its_items_as_it_grows(void **state)
{
    PDB_VEC(size_t) odd = {0}, even = {0};
    for (size_t i = 0; i < 20000; i++) {
        assert_ok(PDB_VEC_PUSH(*state, &odd, 2 * i + 1));
        assert_ok(PDB_VEC_PUSH(*state, &even, 2 * i));
    }
    assert_ok(PDB_VEC_RESIZE(*state, &even, 50000));
    for (size_t i = 0; i < 20000; i++)
        assert_int_equal(odd.items[i] + even.items[i], 4 * i + 1);
    assert_int_equal(even.items[49999], 0);
}

static void test_arena_refuses_what_passes_its_limit(void **state)
{
    struct pdb_arena *arena = *state;
    arena->limit = 2 << 20;
    char *first, *second;
    assert_ok(PDB_NEW(arena, 3 << 19, &first));
    assert_fails(PDB_NEW(arena, 3 << 19, &second), PDB_TOO_LARGE, "2 MiB");
    pdb_arena_discard(arena, first, 3 << 19);
    assert_ok(PDB_NEW(arena, 3 << 19, &second));
    assert_fails(pdb_arena_alloc(arena, SIZE_MAX / 2, 4, &second), PDB_NO_MEMORY, "");
}

static void test_a_budget_bounds_the_sum_of_arenas(void **state)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena other = {0};
    char *first, *second;
    pdb_budget_begin(3 << 20, 1 << 20);
    assert_ok(PDB_NEW(*state, 2 << 20, &first));
    assert_ok(PDB_NEW(&other, 2 << 20, &second));
    assert_fails(PDB_NEW(&other, 1, &second), PDB_TOO_LARGE, "3 MiB");
    assert_fails(pdb_arena_grow(*state, &first, 2 << 20, 3 << 20), PDB_TOO_LARGE, "3 MiB");
    pdb_arena_release(&other);
    assert_ok(pdb_arena_grow(*state, &first, 2 << 20, 3 << 20));
    assert_fails(PDB_NEW(&other, 2 << 20, &second), PDB_TOO_LARGE, "3 MiB");
    pdb_arena_discard(*state, first, 3 << 20);
    assert_ok(PDB_NEW(&other, 4 << 20, &second));
    pdb_budget_end();
    assert_ok(PDB_NEW(&other, 1 << 20, &second));
}

static void test_interners_number_keys_in_order_of_arrival(void **state)
{
    struct pdb_int_interner numbers = {0};
    struct pdb_str_interner names = {0};
    assert_int_equal(pdb_find_int(&numbers, 7), PDB_NO_ID);
    for (uint64_t i = 0; i < 6000; i++) {
        pdb_id id = PDB_NO_ID;
        assert_ok(pdb_intern_int(*state, &numbers, (i % 3000) << 40, &id));
        assert_int_equal(id, i % 3000);
        struct pdb_short_text name = pdb_sum_text(i % 3000, 0);
        assert_ok(pdb_intern_str(*state, &names, pdb_str_of(name.text), &id));
        assert_int_equal(id, i % 3000);
    }
    assert_int_equal(pdb_find_str(&names, PDB_STR("2999")), 2999);
    assert_int_equal(pdb_find_str(&names, PDB_STR("2999\0")), PDB_NO_ID);
}

static void test_numbers_are_read_whole_or_not_at_all(PDB_UNUSED void **state)
{
    int64_t number;
    double fraction;
    assert_true(pdb_str_to_int(PDB_STR("-9223372036854775808"), &number) && number == INT64_MIN);
    assert_true(pdb_str_to_double(PDB_STR("2.5e-1"), &fraction) && fraction == 0.25);
    const char *not_integers[] = {"", "-", "9223372036854775808", "1.0", " 1", "0x10", "--1"};
    for (size_t i = 0; i < PDB_COUNT_OF(not_integers); i++)
        assert_false(pdb_str_to_int(pdb_str_of(not_integers[i]), &number));
    const char *not_numbers[] = {"", "nan", "inf", "1e999", "1,5", "0x1p3"};
    for (size_t i = 0; i < PDB_COUNT_OF(not_numbers); i++)
        assert_false(pdb_str_to_double(pdb_str_of(not_numbers[i]), &fraction));
}

static void test_only_close_words_are_suggested(PDB_UNUSED void **state)
{
    struct pdb_str words[] = {PDB_STR("top"), PDB_STR("ingest"), PDB_STR("breakdown")};
    pdb_strs known = {words, 3, 3};
    assert_int_equal(pdb_strs_nearest(&known, PDB_STR("tpo")), 0);
    assert_int_equal(pdb_strs_nearest(&known, PDB_STR("injest")), 1);
    assert_int_equal(pdb_strs_nearest(&known, PDB_STR("break")), 2);
    assert_int_equal(pdb_strs_nearest(&known, PDB_STR("xyzzy")), PDB_NOWHERE);
}

static void test_cursor_names_the_byte_where_it_fails(PDB_UNUSED void **state)
{
    struct pdb_cursor cursor = {PDB_STR("\xac\x02\x01\x02\x80"), 0};
    uint64_t value = 0;
    assert_ok(pdb_cursor_varint(&cursor, &value));
    assert_int_equal(value, 300);
    assert_ok(pdb_cursor_big_endian(&cursor, 2, &value));
    assert_int_equal(value, 0x0102);
    assert_fails(pdb_cursor_little_endian(&cursor, 4, &value), PDB_MALFORMED, "byte 4: need 4 bytes, have 1");
    assert_fails(pdb_cursor_varint(&cursor, &value), PDB_MALFORMED, "byte 4: a number is cut short");
    assert_fails(pdb_cursor_expect(&cursor, UINT64_MAX, 8), PDB_MALFORMED, "cannot fit");
    assert_fails(pdb_cursor_seek(&cursor, 6), PDB_MALFORMED, "outside");
}

static bool matches(struct pdb_arena *arena, const char *pattern, enum pdb_anchor anchor, const char *text)
{
    struct pdb_regex *regex = NULL;
    bool matched = false;
    assert_ok(pdb_regex_compile(arena, pdb_str_of(pattern), anchor, &regex));
    assert_ok(pdb_regex_match(regex, pdb_str_of(text), &matched));
    return matched;
}

static void test_patterns(void **state)
{
    assert_true(matches(*state, "a|ab", PDB_MATCH_WHOLE, "ab"));
    assert_false(matches(*state, "a|b", PDB_MATCH_WHOLE, "ab"));
    assert_false(matches(*state, "a$", PDB_MATCH_ANYWHERE, "a\n"));
    assert_true(matches(*state, ".*", PDB_MATCH_WHOLE, "bad \xff byte"));
    assert_true(matches(*state, "[äö]", PDB_MATCH_WHOLE, "ö"));

    struct pdb_regex *regex = NULL;
    bool matched;
    assert_fails(pdb_regex_compile(*state, PDB_STR("a(b"), PDB_MATCH_ANYWHERE, &regex), PDB_USAGE, "position 3");
    assert_ok(pdb_regex_compile(*state, PDB_STR("(a+)+$"), PDB_MATCH_ANYWHERE, &regex));
    assert_fails(pdb_regex_match(regex, PDB_STR("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"), &matched),
                 PDB_USAGE, "too costly");
}

static struct pdb_error *run(struct pdb_arena *arena, const char *const *argv, int64_t timeout, struct pdb_str *output)
{
    struct pdb_process process = {argv, "some-package", PDB_STR("quiet"), timeout, 1000};
    return pdb_process_run(arena, &process, output);
}

static void test_helper_programs(void **state)
{
    struct pdb_str output = {0};
    assert_ok(run(*state, (const char *[]){"tr", "a-z", "A-Z", NULL}, PDB_MINUTE, &output));
    assert_str(output, "QUIET");
    assert_fails(run(*state, (const char *[]){"no-such-program", NULL}, PDB_MINUTE, &output), PDB_UNSUPPORTED,
                 "install the package some-package");
    assert_fails(run(*state, (const char *[]){"cat", "no-such-file", NULL}, PDB_MINUTE, &output), PDB_IO,
                 "no-such-file");
    assert_fails(run(*state, (const char *[]){"yes", NULL}, PDB_MINUTE, &output), PDB_TOO_LARGE, "1000 bytes");
    assert_fails(run(*state, (const char *[]){"sleep", "600", NULL}, PDB_MILLISECOND, &output), PDB_TOO_LARGE,
                 "did not finish");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_vector_keeps_its_items_as_it_grows),
        arena_test(test_arena_refuses_what_passes_its_limit),
        arena_test(test_a_budget_bounds_the_sum_of_arenas),
        arena_test(test_interners_number_keys_in_order_of_arrival),
        arena_test(test_numbers_are_read_whole_or_not_at_all),
        arena_test(test_only_close_words_are_suggested),
        arena_test(test_cursor_names_the_byte_where_it_fails),
        arena_test(test_patterns),
        arena_test(test_helper_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
