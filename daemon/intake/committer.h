/* Stores uploads that workers have read, in batches: it puts all that are waiting, and commits them together. On a
 * thread of its own the writer is never idle between uploads, and readers go on while it commits. */
#pragma once

#include <stdatomic.h>

#include "daemon/workers.h"
#include "store/writer.h"

struct pdb_intake;

struct pdb_commit {
    struct pdb_intake *intake;
    void (*done)(struct pdb_commit *commit); /* On the loop's thread. */
    struct pdb_error *error;                 /* For `done` to take. */
    STAILQ_ENTRY(pdb_commit) link;
};

struct pdb_committer {
    struct pdb_job job; /* First, so that the job leads here. */
    struct pdb_lane lane;
    struct pdb_writer *writer;
    bool is_running;
    uint64_t busy_until; /* A moment after an upload last had to wait. */
    STAILQ_HEAD(, pdb_commit) waiting, batch;
    struct pdb_commit *first_left; /* Of the batch that has run, or NULL. */
    size_t depth;                  /* The number in both queues. */
    atomic_size_t held_bytes;      /* Of profiles that are read and not yet stored. */
};

/** It takes one thread of the pool. */
struct pdb_error *pdb_committer_init(struct pdb_committer *committer, struct pdb_arena *arena, uv_loop_t *loop,
                                     struct pdb_writer *writer);
/** For the worker that has filled an intake. If too much is waiting already, it puts the entries itself, which holds
 * that worker up, and with it the senders. */
struct pdb_error *pdb_committer_prepare(struct pdb_committer *committer, struct pdb_intake *intake);
/** On the loop's thread, for an intake that was prepared. */
void pdb_committer_submit(struct pdb_committer *committer, struct pdb_commit *commit);
