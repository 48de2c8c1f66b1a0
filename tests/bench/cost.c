/* usage: cost FILE PROGRAM [ARGUMENT...]
 * Runs the program, writes its wall seconds, CPU seconds and peak MiB to the file, and exits as the program did. */
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    enum { FAILED = 125 };
    int64_t start = pdb_time_monotonic();
    pid_t child;
    int status;
    struct rusage usage;
    if (argc < 3 || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0 ||
        wait4(child, &status, 0, &usage) < 0)
        return FAILED;
    double wall = (double)(pdb_time_monotonic() - start) / PDB_SECOND;

    FILE *figures = fopen(argv[1], "w");
    if (!figures)
        return FAILED;
    fprintf(figures, "%f %f %f\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
            (double)usage.ru_maxrss / 1024);
    return fclose(figures) == 0 && WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
}
