#include "daemon/intake/committer.h"

#include "daemon/intake/intake.h"

enum { MAX_HELD_BYTES = 32 << 20, BUSY_MILLISECONDS = 100 };

struct pdb_error *pdb_committer_prepare(struct pdb_committer *committer, struct pdb_intake *intake)
{
    size_t size = intake->arena.size;
    if (intake->entries.len) {
        if (atomic_fetch_add(&committer->held_bytes, size) + size <= MAX_HELD_BYTES)
            return NULL;
        committer->held_bytes -= size;
    }
    struct pdb_error *err = pdb_intake_put(intake);
    pdb_intake_release(intake);
    return err;
}

/* After a failure the rest wait for the next batch: if the database hangs, each put takes long to fail. */
static void store_batch(struct pdb_job *job, PDB_UNUSED struct pdb_worker *worker)
{
    struct pdb_committer *committer = (struct pdb_committer *)job;
    struct pdb_commit *commit, *end = STAILQ_FIRST(&committer->batch);
    for (bool has_failed = false; end && !has_failed; end = STAILQ_NEXT(end, link)) {
        size_t size = end->intake->arena.size;
        end->error = pdb_intake_put(end->intake);
        has_failed = end->error != NULL;
        pdb_intake_release(end->intake);
        committer->held_bytes -= size;
    }
    for (commit = STAILQ_FIRST(&committer->batch); commit != end; commit = STAILQ_NEXT(commit, link))
        if (!commit->error)
            commit->error = pdb_intake_sync(commit->intake);
    committer->first_left = end;
}

static void start_batch(struct pdb_committer *committer)
{
    pdb_writer_set_busy(committer->writer, uv_now(committer->lane.loop) < committer->busy_until);
    STAILQ_CONCAT(&committer->batch, &committer->waiting);
    committer->is_running = !STAILQ_EMPTY(&committer->batch);
    if (committer->is_running)
        pdb_lane_submit(&committer->lane, &committer->job);
}

static void finish_batch(struct pdb_job *job)
{
    struct pdb_committer *committer = (struct pdb_committer *)job;
    for (struct pdb_commit *commit; (commit = STAILQ_FIRST(&committer->batch)) != committer->first_left;) {
        STAILQ_REMOVE_HEAD(&committer->batch, link);
        committer->depth--;
        commit->done(commit);
    }
    start_batch(committer);
}

struct pdb_error *pdb_committer_init(struct pdb_committer *committer, struct pdb_arena *arena, uv_loop_t *loop,
                                     struct pdb_writer *writer)
{
    committer->writer = writer;
    committer->job = (struct pdb_job){.run = store_batch, .done = finish_batch};
    STAILQ_INIT(&committer->waiting);
    STAILQ_INIT(&committer->batch);
    return pdb_lane_init(&committer->lane, arena, loop, NULL, 0, 1);
}

void pdb_committer_submit(struct pdb_committer *committer, struct pdb_commit *commit)
{
    STAILQ_INSERT_TAIL(&committer->waiting, commit, link);
    committer->depth++;
    if (committer->is_running)
        committer->busy_until = uv_now(committer->lane.loop) + BUSY_MILLISECONDS;
    else
        start_batch(committer);
}
