/* Files that change while they are read, or have no end. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/ingest/format.h"
#include "tests/unit/support.h"

#define LINE "main;parse;read 1\n"
enum { LINES = 1 << 20 }; /* Enough to count as a large file. */

static char path[] = "/tmp/profdb-input-XXXXXX";
static bool cuts_during_read;

/* Stands in for the C library's read, to cut the file at the moment when all of it is asked for. */
ssize_t cutting_read(int descriptor, void *buffer, size_t size) __asm__("read");

ssize_t cutting_read(int descriptor, void *buffer, size_t size)
{
    if (cuts_during_read && size >= LINES * strlen(LINE))
        assert_int_equal(truncate(path, 10 * strlen(LINE)), 0);
    return syscall(SYS_read, descriptor, buffer, size);
}

static struct pdb_error *open_stacks(struct pdb_reading *reading)
{
    FILE *file = fopen(path, "w");
    for (int i = 0; i < LINES; i++)
        fputs(LINE, file);
    assert_int_equal(fclose(file), 0);
    const struct pdb_found found = {.path = pdb_str_of(path), .is_named = true};
    return pdb_reading_open(reading, (struct pdb_origin){.may_read_disk = true}, &found);
}

static void test_a_file_that_is_cut_while_it_is_read_is_an_error(void **state)
{
    cuts_during_read = true;
    assert_fails(open_stacks(&(struct pdb_reading){.arena = *state}), PDB_IO, "cut short while it was being read");
}

static void test_a_file_that_is_cut_afterwards_is_read_whole(void **state)
{
    struct pdb_reading reading = {.arena = *state};
    cuts_during_read = false;
    assert_ok(open_stacks(&reading));
    assert_int_equal(truncate(path, 0), 0);
    assert_ok(pdb_read(&reading));
    assert_int_equal(reading.profile->samples.values.items[0], LINES);
}

static void test_an_endless_stream_stops_at_the_limit(void **state)
{
    struct pdb_file file;
    cuts_during_read = false;
    assert_fails(pdb_file_read(*state, "/dev/zero", 1 << 20, &file), PDB_TOO_LARGE, "limit of 1 MiB");
}

static int make_file(PDB_UNUSED void **state)
{
    return close(mkstemp(path));
}

static int remove_file(PDB_UNUSED void **state)
{
    return unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(test_a_file_that_is_cut_while_it_is_read_is_an_error),
        arena_test(test_a_file_that_is_cut_afterwards_is_read_whole),
        arena_test(test_an_endless_stream_stops_at_the_limit),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
