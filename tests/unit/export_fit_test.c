/* Values with fractions on their way into a pprof file. */
#include "query/export/fit.h"
#include "tests/unit/support.h"

/** Checks what `value` x 10^exponent of a unit is written as. */
static void check_fit(struct pdb_arena *arena, int64_t value, int exponent, const char *unit, int64_t whole,
                      const char *finer_unit)
{
    struct pdb_report report = {0};
    assert_ok(pdb_profile_new(arena, &report.loaded.profile));
    struct pdb_profile *profile = report.loaded.profile;
    assert_ok(pdb_profile_add_metric(profile, PDB_STR("test"), PDB_STR("cost"), pdb_str_of(unit)));
    profile->header.metrics.items[0].exponent = exponent;
    pdb_sum *row;
    assert_ok(pdb_profile_add_sample(profile, 0, 0, &row));
    *row = value;

    pdb_fit_whole_numbers(&report);
    assert_true(*row == whole);
    assert_str(profile->header.metrics.items[0].unit, finer_unit);
    assert_int_equal(profile->header.metrics.items[0].exponent, 0);
}

static void test_the_first_unit_that_makes_values_whole_is_taken(void **state)
{
    check_fit(*state, 1500, -3, "seconds", 1500, "milliseconds");
    check_fit(*state, -1250, -12, "hours", -4500, "nanoseconds");
    check_fit(*state, 15, -1, "megabytes", 1536, "kilobytes");
    check_fit(*state, 5, -4, "gcu", 500, "microgcu");
}

static void test_whole_values_keep_their_unit(void **state)
{
    check_fit(*state, 3000, -3, "seconds", 3, "seconds");
    check_fit(*state, 70, -1, "count", 7, "count");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_the_first_unit_that_makes_values_whole_is_taken),
        arena_test(test_whole_values_keep_their_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
