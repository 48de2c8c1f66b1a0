/* Times, units, numbers and escapes, as they are read and written. Unix times were worked out with date(1). */
#include "tests/unit/support.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/time.h"
#include "base/units.h"

#define NOVEMBER_2 (1793577600 * PDB_SECOND)

static void test_every_spelling_of_a_time(PDB_UNUSED void **state)
{
    const int64_t ten = NOVEMBER_2 + 10 * PDB_HOUR;
    const struct {
        const char *text;
        int64_t time;
    } cases[] = {
        {"2026-11-02", NOVEMBER_2},
        {"2026-11-02T10:00:00Z", ten},
        {"2026-11-02 10:00", ten},
        {"2026-11-02T11:30:00+01:30", ten},
        {"2026-11-02 05:00:00 -0500", ten},
        {"2026-11-02t10:00:00.000000001z", ten + 1},
        {"1793613600", ten},
        {"1793613600000", ten},
        {"1793613600000000", ten},
        {"1793613600000000000", ten},
        {"1793613600.5", ten + PDB_SECOND / 2},
        {"now", ten},
        {"now-90m", ten - 90 * PDB_MINUTE},
        {"now+1h30m", ten + 90 * PDB_MINUTE},
        {"-2d", ten - 2 * PDB_DAY},
        {"-0.5s", ten - PDB_SECOND / 2},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        int64_t time = 0;
        assert_ok(pdb_time_parse(pdb_str_of(cases[i].text), ten, &time));
        assert_int_equal(time, cases[i].time);
    }
    const char *bad[] = {"",     "yesterday", "2026-02-30", "2026-11-02T25:00", "2026-11-02T10",
                         "now-", "-2",        "now-2x",     "9999-01-01",       "-999999999y"};
    for (size_t i = 0; i < PDB_COUNT_OF(bad); i++)
        assert_fails(pdb_time_parse(pdb_str_of(bad[i]), ten, &(int64_t){0}), PDB_USAGE, bad[i]);
}

static void test_times_are_written_in_utc(PDB_UNUSED void **state)
{
    assert_string_equal(pdb_time_text(NOVEMBER_2).text, "2026-11-02T00:00:00Z");
    assert_string_equal(pdb_time_text(NOVEMBER_2 + 250 * PDB_MILLISECOND).text, "2026-11-02T00:00:00.25Z");
    assert_string_equal(pdb_time_text(-1).text, "1969-12-31T23:59:59.999999999Z");
}

static void test_sums_are_written_exactly(PDB_UNUSED void **state)
{
    assert_string_equal(pdb_sum_text((pdb_sum)1 << 100, 0).text, "1267650600228229401496703205376");
    assert_string_equal(pdb_sum_text(-1500, -3).text, "-1.5");
    assert_string_equal(pdb_sum_text(25, -4).text, "0.0025");
    assert_string_equal(pdb_sum_text(3000, -3).text, "3");
    assert_string_equal(pdb_sum_text(0, -9).text, "0");
}

static void test_values_are_printed_as_pprof_prints_them(PDB_UNUSED void **state)
{
    const struct {
        double value;
        const char *unit, *target, *text;
    } cases[] = {
        {1536, "bytes", "auto", "1.50kB"},
        {2e9, "nanoseconds", "ms", "2000ms"},
        {5400, "seconds", "auto", "1.50hrs"},
        {1, "nanoseconds", "s", "0"},
        {-1e6, "ns", "auto", "-1ms"},
        {3e9, "ns", "MB", "3s"},
        {5, "objects", "objects", "5objects"},
        {5, "count", "count", "5"},
        {5, "x", "<\x1b>", "5???"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++)
        assert_string_equal(pdb_unit_text(cases[i].value, pdb_str_of(cases[i].unit), pdb_str_of(cases[i].target)).text,
                            cases[i].text);
    assert_string_equal(pdb_percent_text(9996, 10000).text, "  100%");
    assert_string_equal(pdb_percent_text(-1, 8).text, "12.50%");
    assert_string_equal(pdb_percent_text(42, 100000).text, "0.042%");
    assert_string_equal(pdb_percent_text(1, 0).text, "    0%");
}

static void test_sizes(PDB_UNUSED void **state)
{
    int64_t size = 0;
    assert_ok(pdb_size_parse(PDB_STR("1.5GiB"), &size));
    assert_int_equal(size, 1610612736);
    assert_ok(pdb_size_parse(PDB_STR("512 mb"), &size));
    assert_int_equal(size, 536870912);
    assert_fails(pdb_size_parse(PDB_STR("-1"), &size), PDB_USAGE, "not a size");
    assert_fails(pdb_size_parse(PDB_STR("99999P"), &size), PDB_USAGE, "not a size");
}

static void test_text_stays_text_in_every_output(void **state)
{
    const struct {
        void (*escape)(struct pdb_out *, struct pdb_str);
        struct pdb_str text;
        const char *escaped;
    } cases[] = {
        {pdb_escape_text, PDB_STR("é\t\x1b[2J\n\0\xff\xc2\x9b"), "é\t\\x1b[2J\\x0a\\x00\\xff\\xc2\\x9b"},
        {pdb_escape_html, PDB_STR("<a b=\"'\">&\x01"), "&lt;a b=&quot;&#39;&quot;&gt;&amp;\\x01"},
        {pdb_escape_dot, PDB_STR("\"\\\n&mut &#1;&lt;\xff"), "\\\"\\\\\\l&mut &amp;#1;&amp;lt;\\\\xff"},
        {pdb_escape_json, PDB_STR("\"\0</\xed\xa0\x80"), "\"\\\"\\u0000\\u003c/\\ufffd\\ufffd\\ufffd\""},
        {pdb_escape_csv, PDB_STR("=SUM(1,\"2\")"), "\"'=SUM(1,\"\"2\"\")\""},
        {pdb_escape_markdown, PDB_STR("(*T)|<b>"), "(\\*T)\\|&lt;b&gt;"},
        {pdb_escape_url, PDB_STR("a b\r\n&é"), "a%20b%0D%0A%26%C3%A9"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cases); i++) {
        struct pdb_out out = {.arena = *state};
        struct pdb_str escaped = {0};
        cases[i].escape(&out, cases[i].text);
        assert_ok(pdb_out_take(&out, &escaped));
        assert_str(escaped, cases[i].escaped);
    }
    assert_int_equal(pdb_text_width(PDB_STR("é\x1b")), 5);
}

static void test_json(void **state)
{
    struct pdb_out out = {.arena = *state};
    struct pdb_json json = {.out = &out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "big", (pdb_sum)UINT64_MAX + 2);
    pdb_json_array(&json, "list");
    pdb_json_double(&json, NULL, 0.1);
    pdb_json_double(&json, NULL, __builtin_nan(""));
    pdb_json_object(&json, NULL);
    pdb_json_end_object(&json);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    struct pdb_str text = {0};
    assert_ok(pdb_out_take(&out, &text));
    assert_str(text, "{\"big\":18446744073709551617,\"list\":[0.1,null,{}]}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_every_spelling_of_a_time),
        arena_test(test_times_are_written_in_utc),
        arena_test(test_sums_are_written_exactly),
        arena_test(test_values_are_printed_as_pprof_prints_them),
        arena_test(test_sizes),
        arena_test(test_text_stays_text_in_every_output),
        arena_test(test_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
