/* A thread that calls a function at intervals. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/** Start it as {.interval, .tick, .argument}. */
struct pdb_ticker {
    int64_t interval; /* Nanoseconds. */
    void (*tick)(void *argument);
    void *argument;

    bool is_running;
    pthread_t thread;
    sem_t stop;
};

struct pdb_error *pdb_ticker_start(struct pdb_ticker *ticker);
/** Waits for a call that is under way. Does nothing to one that was not started. */
void pdb_ticker_stop(struct pdb_ticker *ticker);
