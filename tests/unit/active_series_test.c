#include "daemon/intake/active_series.h"

#include "tests/unit/support.h"

static struct pdb_error *admit(struct pdb_active_series *active, const char *service, int64_t minute)
{
    const struct pdb_label label = {.key = PDB_STR(PDB_SERVICE_LABEL), .text = pdb_str_of(service)};
    return pdb_active_series_admit(active, (struct pdb_labels){&label, 1}, minute * PDB_MINUTE);
}

static void test_a_silent_series_makes_room_after_an_hour(PDB_UNUSED void **state)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    const struct pdb_limits limits = {.max_series = 2, .max_label_values = 2};
    struct pdb_active_series *active;
    assert_ok(pdb_active_series_new(&arena, &limits, &active));
    assert_ok(admit(active, "silent", 0));
    assert_ok(admit(active, "busy", 0));
    assert_fails(admit(active, "new", 50), PDB_UNAVAILABLE, "--max-series");
    assert_ok(admit(active, "busy", 50));
    assert_ok(admit(active, "new", 70));
    assert_fails(admit(active, "silent", 70), PDB_UNAVAILABLE, "--max-series");
    assert_ok(admit(active, "busy", 70));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_silent_series_makes_room_after_an_hour)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
