/* The fault sweeps: faults_test [--all | --tries N] [WORKLOAD]. WORKLOAD may hold wildcards. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "client/heap.h"
#include "tests/faults/workloads.h"
#include "tests/unit/support.h"

/* The most tries of a sweep, unless an option says otherwise. */
enum { EVERY = INT_MAX, SOME = 40, FEW = 8 };

static const struct kind {
    struct pdb_fault fault;
    unsigned max_tries;
} kinds[] = {
    {{"the disk fails once", PDB_SITES_OF_WRITING, 0, EIO}, EVERY},
    {{"the disk fails for good", PDB_SITES_OF_WRITING, PDB_SITES_OF_WRITING, EIO}, EVERY},
    {{"the disk is full", PDB_SITE_WRITE | PDB_SITE_SYNC, PDB_SITE_WRITE | PDB_SITE_SYNC, ENOSPC}, FEW},
    {{"a read fails once", PDB_SITE_READ, 0, EIO}, FEW},
    {{"an arena fails once", PDB_SITE_ARENA, 0, ENOMEM}, EVERY},
    {{"an arena fails for good", PDB_SITE_ARENA, PDB_SITES_OF_MEMORY, ENOMEM}, EVERY},
    {{"malloc fails once", PDB_SITE_HEAP, 0, ENOMEM}, EVERY},
    {{"malloc fails for good", PDB_SITE_HEAP, PDB_SITES_OF_MEMORY, ENOMEM}, EVERY},
    {{"SQLite's malloc fails once", PDB_SITE_SQLITE, 0, ENOMEM}, SOME},
    {{"SQLite's malloc fails for good", PDB_SITE_SQLITE, PDB_SITES_OF_MEMORY, ENOMEM}, SOME},
};

static unsigned chosen_tries;

static unsigned max_tries(const struct pdb_sweep *sweep, unsigned usual)
{
    return chosen_tries ? chosen_tries : sweep->workload->is_sampled ? FEW : usual;
}

static bool report(const char *name, struct pdb_error *err, const struct pdb_sweep_counts *counts)
{
    bool is_sound = !err;
    if (err)
        print_error("%s\n", pdb_error_message(err));
    else if (counts->points)
        print_message("%-32s %5u points, %5u tries, %5u refusals\n", name, counts->points, counts->tried,
                      counts->refused);
    pdb_error_free(err);
    return is_sound;
}

static void test_workload(void **state)
{
    struct pdb_sweep *sweep = *state;
    struct pdb_sweep_counts counts;
    bool is_sound = true;
    assert_ok(pdb_sweep_prepare(sweep));
    for (const struct kind *kind = kinds; kind < kinds + PDB_COUNT_OF(kinds); kind++) {
        struct pdb_error *err = pdb_sweep_faults(sweep, &kind->fault, max_tries(sweep, kind->max_tries), &counts);
        is_sound &= report(kind->fault.name, err, &counts);
    }
    struct pdb_error *err = pdb_sweep_power_cuts(sweep, max_tries(sweep, EVERY), chosen_tries ? 4 : 2, &counts);
    is_sound &= report("the power goes", err, &counts);
    assert_true(is_sound);
}

static void test_without_syncs_a_power_cut_loses_data(void **state)
{
    struct pdb_sweep *sweep = *state;
    struct pdb_sweep_counts counts;
    sweep->ignores_syncs = true;
    assert_ok(pdb_sweep_prepare(sweep));
    assert_fails(pdb_sweep_power_cuts(sweep, EVERY, 1, &counts), PDB_CORRUPT, "was acknowledged and is lost");
}

static void test_a_failure_that_is_kept_quiet_is_noticed(void **state)
{
    struct pdb_sweep *sweep = *state;
    struct pdb_sweep_counts counts;
    assert_ok(pdb_sweep_prepare(sweep));
    assert_fails(pdb_sweep_faults(sweep, &kinds->fault, EVERY, &counts), PDB_CORRUPT, "was acknowledged and is lost");
}

static int start_sweep(void **state)
{
    static struct pdb_sweep sweep;
    sweep = (struct pdb_sweep){.workload = *state};
    *state = &sweep;
    return 0;
}

static int end_sweep(void **state)
{
    pdb_sweep_release(*state);
    return 0;
}

static struct CMUnitTest sweep_test(const char *name, CMUnitTestFunction test, const struct pdb_workload *workload)
{
    return (struct CMUnitTest){name, test, start_sweep, end_sweep, (void *)workload};
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--all") == 0)
            chosen_tries = EVERY;
        else if (strcmp(argv[i], "--tries") == 0 && i + 1 < argc)
            chosen_tries = (unsigned)strtoul(argv[++i], NULL, 10);
        else
            cmocka_set_test_filter(argv[i]);
    }
    pdb_heap_tune();
    pdb_fault_install();
    pdb_workloads_init();

    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    PDB_VEC(struct CMUnitTest) tests = {0};
    assert_ok(PDB_VEC_PUSH(&arena, &tests,
                           sweep_test("without_syncs", test_without_syncs_a_power_cut_loses_data, pdb_workloads)));
    assert_ok(PDB_VEC_PUSH(
        &arena, &tests, sweep_test("careless", test_a_failure_that_is_kept_quiet_is_noticed, &pdb_careless_workload)));
    for (const struct pdb_workload *workload = pdb_workloads; workload->name; workload++)
        assert_ok(PDB_VEC_PUSH(&arena, &tests, sweep_test(workload->name, test_workload, workload)));
    return _cmocka_run_group_tests("faults", tests.items, tests.len, NULL, NULL);
}
