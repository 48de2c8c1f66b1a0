#include "base/cancel.h"

#include <time.h>

static _Thread_local struct watch {
    bool (*is_cancelled)(const void *target);
    const void *target;
    long last_tick;
} watch;

void pdb_cancel_watch(bool (*is_cancelled)(const void *target), const void *target)
{
    watch = (struct watch){.is_cancelled = is_cancelled, .target = target, .last_tick = -1};
}

struct pdb_error *pdb_cancel_check(void)
{
    struct timespec now;
    if (!watch.is_cancelled || clock_gettime(CLOCK_MONOTONIC_COARSE, &now) != 0 || now.tv_nsec == watch.last_tick)
        return NULL;
    if (watch.is_cancelled(watch.target))
        return pdb_error_new(PDB_CANCELLED, "interrupted");
    watch.last_tick = now.tv_nsec;
    return NULL;
}
