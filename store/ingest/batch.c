/* Input i is read into slot i % slot_count. The calling thread takes the slots in order, and reads too whenever the
 * next one is not ready, so a batch needs one thread fewer than there are cores, and a single input needs none. */
#include "store/ingest/batch.h"

#include <pthread.h>
#include <uv.h>

#include "store/ingest/bgv/source.h"
#include "store/ingest/peek.h"

enum { MAX_THREADS = 8, SLOTS_PER_THREAD = 3, PREFETCH_DISTANCE = 32, MAX_WAITING_BYTES = 32 << 20 };

struct slot {
    struct pdb_arena arena;
    struct pdb_reading reading;
    struct pdb_error *error;
    bool is_ready;
};

struct queue {
    const struct pdb_batch *batch;
    size_t slot_count; /* Few, so that a profile is still in the cache when it is taken. */
    pthread_mutex_t
        lock; /* Guards what follows, except for the content of a slot, which belongs to its present user. */
    pthread_cond_t slot_ready, slot_freed;
    size_t started, taken, end;
    size_t waiting_bytes;
    struct slot slots[MAX_THREADS * SLOTS_PER_THREAD];
};

static struct pdb_error *read_found(const struct pdb_batch *batch, const struct pdb_found *found, struct slot *slot)
{
    struct pdb_reading *reading = &slot->reading;
    slot->arena.limit = PDB_MAX_READING_MEMORY;
    *reading = (struct pdb_reading){.arena = &slot->arena, .format = batch->format, .columns = batch->columns};
    /* A compiler graph dump may be far larger than memory, so whoever takes it unpacks it as a stream. */
    bool may_be_dump = !batch->format || !batch->format->read;
    if (!may_be_dump || !pdb_bgv_leave_on_disk(found, &reading->input)) {
        PDB_TRY(pdb_reading_open(reading, batch->origin, found));
        if (!may_be_dump || !pdb_bgv_recognize(reading->input.file.bytes))
            return pdb_read(reading);
    }
    return pdb_format_find(&slot->arena, PDB_STR("bgv"), &reading->format);
}

/* Reads one more input if there is room for it. The lock is held on entry and on return. */
static bool read_ahead(struct queue *queue)
{
    if (queue->started >= queue->end || queue->started - queue->taken == queue->slot_count ||
        queue->waiting_bytes > MAX_WAITING_BYTES)
        return false;
    size_t index = queue->started++;
    struct slot *slot = &queue->slots[index % queue->slot_count];
    pthread_mutex_unlock(&queue->lock);
    if (index + PREFETCH_DISTANCE < queue->batch->found->len)
        pdb_found_prefetch(&queue->batch->found->items[index + PREFETCH_DISTANCE]);
    slot->error = read_found(queue->batch, &queue->batch->found->items[index], slot);
    pthread_mutex_lock(&queue->lock);
    slot->is_ready = true;
    queue->waiting_bytes += slot->arena.size;
    pthread_cond_signal(&queue->slot_ready);
    return true;
}

static void *help(void *argument)
{
    struct queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->started < queue->end)
        if (!read_ahead(queue))
            pthread_cond_wait(&queue->slot_freed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* The lock is held on entry and on return. */
static struct pdb_error *take_next(struct queue *queue)
{
    const struct pdb_batch *batch = queue->batch;
    struct slot *slot = &queue->slots[queue->taken % queue->slot_count];
    while (!slot->is_ready)
        if (!read_ahead(queue))
            pthread_cond_wait(&queue->slot_ready, &queue->lock);
    pthread_mutex_unlock(&queue->lock);

    size_t size = slot->arena.size;
    struct pdb_error *err = batch->take(batch->taker, &batch->found->items[queue->taken], &slot->reading, slot->error);
    pdb_arena_release(&slot->arena);
    *slot = (struct slot){0};

    pthread_mutex_lock(&queue->lock);
    queue->waiting_bytes -= size;
    queue->taken++;
    pthread_cond_broadcast(&queue->slot_freed);
    return err;
}

struct pdb_error *pdb_batch_read(const struct pdb_batch *batch)
{
    struct queue queue = {
        .batch = batch,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .slot_ready = PTHREAD_COND_INITIALIZER,
        .slot_freed = PTHREAD_COND_INITIALIZER,
        .end = batch->found->len,
    };
    size_t cores = queue.end > 1 ? uv_available_parallelism() : 1, helper_count = 0;
    size_t threads = PDB_MIN(PDB_MIN(cores, queue.end), MAX_THREADS);
    queue.slot_count = threads * SLOTS_PER_THREAD;
    pthread_t helpers[MAX_THREADS];
    while (helper_count + 1 < threads && pthread_create(&helpers[helper_count], NULL, help, &queue) == 0)
        helper_count++;

    struct pdb_error *err = NULL;
    pthread_mutex_lock(&queue.lock);
    while (!err && queue.taken < queue.end)
        err = take_next(&queue);
    queue.end = 0;
    pthread_cond_broadcast(&queue.slot_freed);
    pthread_mutex_unlock(&queue.lock);

    for (size_t i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);
    for (size_t i = 0; i < queue.slot_count; i++) {
        pdb_error_free(queue.slots[i].error);
        pdb_arena_release(&queue.slots[i].arena);
    }
    return err;
}
