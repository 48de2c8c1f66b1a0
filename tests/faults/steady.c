/* Clocks that stand still and a single thread, so that the nth call is the same one in every run of a workload. */
#include <errno.h>
#include <pthread.h>

#include "base/time.h"
#include "tests/faults/fault.h"

__typeof__(pdb_time_now) WRAP(pdb_time_now), WRAP(pdb_time_monotonic);
__typeof__(pthread_create) WRAP(pthread_create);

int64_t pdb_steady_time;

int64_t WRAP(pdb_time_now)(void)
{
    return pdb_steady_time;
}

int64_t WRAP(pdb_time_monotonic)(void)
{
    return PDB_HOUR;
}

int WRAP(pthread_create)(PDB_UNUSED pthread_t *thread, PDB_UNUSED const pthread_attr_t *attributes,
                         PDB_UNUSED void *(*run)(void *), PDB_UNUSED void *argument)
{
    return EAGAIN;
}
