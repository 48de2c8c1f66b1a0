/* Clocks that stand still and a single core, so that the nth call is the same one in every run of a workload. */
#include <uv.h>

#include "base/time.h"
#include "tests/faults/fault.h"

__typeof__(pdb_time_now) WRAP(pdb_time_now), WRAP(pdb_time_monotonic);
__typeof__(uv_available_parallelism) WRAP(uv_available_parallelism);

int64_t pdb_steady_time;

int64_t WRAP(pdb_time_now)(void)
{
    return pdb_steady_time;
}

int64_t WRAP(pdb_time_monotonic)(void)
{
    return PDB_HOUR;
}

unsigned WRAP(uv_available_parallelism)(void)
{
    return 1;
}
