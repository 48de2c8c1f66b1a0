/* Work off the loop's thread. A lane is a queue with workers of its own, and libuv's pool has a thread for every worker
 * of every lane, so a full lane never delays another. Only the loop's thread calls the lane's functions. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "store/store.h"

struct pdb_worker;

struct pdb_job {
    void (*run)(struct pdb_job *job, struct pdb_worker *worker); /* On a thread of the pool. */
    void (*done)(struct pdb_job *job);                           /* Afterwards, on the loop's. */
    STAILQ_ENTRY(pdb_job) link;
};

struct pdb_lane {
    uv_loop_t *loop;
    bool prefers_replica; /* Its stores do. Set it before the first job. */
    STAILQ_HEAD(, pdb_job) waiting;
    size_t depth;                  /* The number of them. */
    SLIST_HEAD(, pdb_worker) idle; /* The last one used is first, as its cache is warm. */
};

/** Call it once, before the first job, with the workers of all lanes. */
struct pdb_error *pdb_workers_reserve_threads(size_t count);
/** The workers, and their stores, go with the arena. */
struct pdb_error *pdb_lane_init(struct pdb_lane *lane, struct pdb_arena *arena, uv_loop_t *loop, const char *database,
                                size_t cache_size, size_t workers);
void pdb_lane_submit(struct pdb_lane *lane, struct pdb_job *job);

/** The worker's own store, inside a snapshot that lasts until the job has run. */
struct pdb_error *pdb_worker_store(struct pdb_worker *worker, struct pdb_store **out);
