#include "daemon/workers.h"

#include <errno.h>
#include <stdlib.h>

struct pdb_worker {
    uv_work_t work;
    struct pdb_lane *lane;
    struct pdb_job *job;
    const char *database;
    size_t cache_size;
    struct pdb_store *store; /* Opened on first use. */
    bool has_snapshot;
    SLIST_ENTRY(pdb_worker) link;
};

struct pdb_error *pdb_workers_reserve_threads(size_t count)
{
    if (setenv("UV_THREADPOOL_SIZE", pdb_sum_text(count, 0).text, true) != 0)
        return pdb_error_system(errno, "cannot size the thread pool");
    return NULL;
}

static void close_store(void *object)
{
    struct pdb_worker *worker = object;
    pdb_store_close(worker->store);
}

struct pdb_error *pdb_lane_init(struct pdb_lane *lane, struct pdb_arena *arena, uv_loop_t *loop, const char *database,
                                size_t cache_size, size_t workers)
{
    lane->loop = loop;
    STAILQ_INIT(&lane->waiting);
    SLIST_INIT(&lane->idle);
    for (size_t i = 0; i < workers; i++) {
        struct pdb_worker *worker;
        PDB_TRY(PDB_NEW(arena, 1, &worker));
        *worker =
            (struct pdb_worker){.work.data = worker, .lane = lane, .database = database, .cache_size = cache_size};
        PDB_TRY(pdb_arena_defer(arena, close_store, worker));
        SLIST_INSERT_HEAD(&lane->idle, worker, link);
    }
    return NULL;
}

struct pdb_error *pdb_worker_store(struct pdb_worker *worker, struct pdb_store **out)
{
    if (!worker->store) {
        PDB_TRY((worker->lane->prefers_replica ? pdb_store_open_replica : pdb_store_open)(worker->database,
                                                                                          &worker->store));
        pdb_store_set_cache_size(worker->store, worker->cache_size);
    }
    if (!worker->has_snapshot)
        PDB_TRY(pdb_store_begin(worker->store));
    worker->has_snapshot = true;
    *out = worker->store;
    return NULL;
}

static void run_job(uv_work_t *work)
{
    struct pdb_worker *worker = work->data;
    worker->job->run(worker->job, worker);
    if (worker->has_snapshot)
        pdb_store_end(worker->store);
    worker->has_snapshot = false;
}

static void start_jobs(struct pdb_lane *lane);

static void finish_job(uv_work_t *work, PDB_UNUSED int status)
{
    struct pdb_worker *worker = work->data;
    struct pdb_job *job = worker->job;
    SLIST_INSERT_HEAD(&worker->lane->idle, worker, link);
    start_jobs(worker->lane);
    job->done(job);
}

static void start_jobs(struct pdb_lane *lane)
{
    while (!STAILQ_EMPTY(&lane->waiting) && !SLIST_EMPTY(&lane->idle)) {
        struct pdb_worker *worker = SLIST_FIRST(&lane->idle);
        SLIST_REMOVE_HEAD(&lane->idle, link);
        worker->job = STAILQ_FIRST(&lane->waiting);
        STAILQ_REMOVE_HEAD(&lane->waiting, link);
        lane->depth--;
        uv_queue_work(lane->loop, &worker->work, run_job, finish_job);
    }
}

void pdb_lane_submit(struct pdb_lane *lane, struct pdb_job *job)
{
    STAILQ_INSERT_TAIL(&lane->waiting, job, link);
    lane->depth++;
    start_jobs(lane);
}
