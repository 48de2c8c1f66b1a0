#include "base/ticker.h"

#include <signal.h>

#include "base/time.h"

static void *run(void *argument)
{
    struct pdb_ticker *ticker = argument;
    for (;;) {
        int64_t due = pdb_time_monotonic() + ticker->interval;
        if (sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &(struct timespec){due / PDB_SECOND, due % PDB_SECOND}) == 0)
            return NULL;
        ticker->tick(ticker->argument);
    }
}

/* The thread takes no signals, which are meant to interrupt the others. */
struct pdb_error *pdb_ticker_start(struct pdb_ticker *ticker)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&ticker->stop, false, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ticker->is_running = !failure;
    return failure ? pdb_error_system(failure, "cannot start a thread") : NULL;
}

void pdb_ticker_stop(struct pdb_ticker *ticker)
{
    if (!ticker->is_running)
        return;
    sem_post(&ticker->stop);
    pthread_join(ticker->thread, NULL);
    sem_destroy(&ticker->stop);
    ticker->is_running = false;
}
