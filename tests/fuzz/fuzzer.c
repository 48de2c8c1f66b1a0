/* libFuzzer's way in. PROFDB_FUZZ names the target.
 *
 * libFuzzer's own limits are in wall time, and take a busy machine for a hang. These are in CPU time. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "tests/fuzz/targets/targets.h"

enum { SECONDS_FOR_AN_INPUT = 5 };

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static pdb_fuzz_target *target;

static void report_hang(PDB_UNUSED int number)
{
    abort();
}

/* At the limit of `ulimit -t`, libFuzzer is asked to finish its input and leave. */
static void finish(PDB_UNUSED int number)
{
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(PDB_UNUSED int *count, PDB_UNUSED char ***arguments)
{
    target = pdb_fuzz_find(getenv("PROFDB_FUZZ"));
    signal(SIGPROF, report_hang);
    signal(SIGXCPU, finish);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_AN_INPUT}, NULL);
    pdb_error_free(pdb_fuzz_run(target, (struct pdb_str){(const char *)data, size}));
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return 0;
}
