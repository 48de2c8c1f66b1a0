/* Gives freed memory back to the system now and then. The allocator keeps every page that it has used, and as they get
 * scattered over the threads' heaps, the daemon would seem to grow for hours. */
#include <malloc.h>

#include "base/ticker.h"
#include "daemon/services/services.h"

static void trim(void *unused)
{
    (void)unused;
    malloc_trim(0);
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    struct pdb_ticker *ticker;
    PDB_TRY(PDB_NEW(daemon->arena, 1, &ticker));
    *ticker = (struct pdb_ticker){.interval = PDB_MINUTE, .tick = trim};
    *state = ticker;
    return pdb_ticker_start(ticker);
}

static void stop(void *state)
{
    pdb_ticker_stop(state);
}

const struct pdb_service pdb_trim_service = {.start = start, .stop = stop};
