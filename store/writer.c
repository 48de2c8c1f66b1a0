/* The writer's transactions. A group is one transaction, which takes profiles until someone needs it durable. Each
 * change is a step in it, which fails alone; only a failure of the file loses the whole group.
 *
 * A cluster has no steps, since savepoints slow down every session of a PostgreSQL server: any failure loses the group.
 * There, a group also ends when it would have to wait for another writer, or keeps one waiting. */
#include "store/writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ticker.h"
#include "store/location.h"
#include "store/locks/claims.h"
#include "store/locks/lock.h"
#include "store/profiles/change.h"
#include "store/rollup/upkeep.h"

enum { REMEMBERED_LOSSES = 1024 };
#define BUSY_UPKEEP_INTERVAL PDB_SECOND
#define GIVE_WAY_INTERVAL (50 * PDB_MILLISECOND)

const struct pdb_writer_limits pdb_writer_default_limits = {
    .cache_size = 192 << 20, /* The open spaces of some twenty large services. */
    .space_scopes = 250000,
    .space_label_sets = 100000,
    .space_age = 30 * PDB_DAY,
};

/* The groups that were rolled back, for those who hold their receipts. */
struct losses {
    uint64_t groups[REMEMBERED_LOSSES]; /* A ring. */
    uint64_t count;
    uint64_t forgotten; /* The newest that has left the ring. */
    enum pdb_code code; /* Of the last loss. */
    char cause[256];
};

struct pdb_writer {
    int lock; /* -1 for a cluster. */
    struct pdb_ticker ticker;
    atomic_uint_fast64_t puts_begun;
    atomic_bool is_busy;

    pthread_mutex_t mutex; /* Guards all that follows. */
    pthread_cond_t put_ended;
    uint64_t puts_ended;
    struct pdb_store *store;
    struct pdb_writer_limits limits;
    uint64_t group; /* The open one, or the next; from 1. */
    bool is_open;
    struct pdb_claims claims; /* Of the open group. */
    uint64_t group_at_tick;
    int64_t last_upkeep;
    struct losses losses;
};

typedef struct pdb_error *change_function(struct pdb_writer *writer, void *argument);

static struct pdb_error *run(struct pdb_writer *writer, enum pdb_sql sql)
{
    return pdb_db_run(writer->store->db, sql, PDB_NO_PARAMS);
}

static void end_group(struct pdb_writer *writer)
{
    writer->is_open = false;
    writer->group++;
    pdb_codec_trim(&writer->store->codec);
}

static void drop_group(struct pdb_writer *writer)
{
    pdb_db_roll_back(writer->store->db);
    pdb_cache_clear(&writer->store->cache);
    end_group(writer);
}

/* Rolls the group back if there is an error, which passes through. */
static struct pdb_error *lose_group_on(struct pdb_writer *writer, struct pdb_error *err)
{
    if (!err)
        return NULL;
    struct losses *losses = &writer->losses;
    uint64_t *slot = &losses->groups[losses->count++ % REMEMBERED_LOSSES];
    losses->forgotten = *slot;
    *slot = writer->group;
    /* The others in the group are not to blame for the size of one profile. */
    losses->code = pdb_error_code(err) == PDB_TOO_LARGE ? PDB_UNAVAILABLE : pdb_error_code(err);
    snprintf(losses->cause, sizeof losses->cause, "%s", pdb_error_message(err));
    drop_group(writer);
    return pdb_error_wrap(err, "%s", writer->store->path);
}

static bool may_be_lost(const struct losses *losses, uint64_t group)
{
    for (size_t i = 0; i < PDB_MIN(losses->count, REMEMBERED_LOSSES); i++)
        if (losses->groups[i] == group)
            return true;
    return losses->forgotten > 0 && group <= losses->forgotten;
}

static struct pdb_error *finish_and_commit(struct pdb_writer *writer)
{
    int64_t now = pdb_time_monotonic();
    if (!writer->is_busy || now - writer->last_upkeep >= BUSY_UPKEEP_INTERVAL) {
        writer->last_upkeep = now;
        PDB_TRY(pdb_rollups_keep_up(writer->store, PDB_UPKEEP_EARNED));
    }
    PDB_TRY(pdb_cache_save(&writer->store->cache));
    return pdb_db_commit(writer->store->db);
}

static struct pdb_error *commit_group(struct pdb_writer *writer)
{
    if (!writer->is_open)
        return NULL;
    PDB_TRY(lose_group_on(writer, finish_and_commit(writer)));
    end_group(writer);
    return NULL;
}

/* Leaves a group open that has these claims. */
static struct pdb_error *open_group(struct pdb_writer *writer, const struct pdb_claims *wanted)
{
    bool has_all = false;
    if (writer->is_open)
        PDB_TRY(lose_group_on(writer, pdb_claims_try(writer->store->db, wanted, &writer->claims, &has_all)));
    if (has_all)
        return NULL;
    pdb_error_free(commit_group(writer)); /* Those who wait for that group hear of its loss. */
    PDB_TRY(pdb_claims_begin(writer->store, wanted, &writer->claims));
    writer->is_open = true;
    return NULL;
}

/* A group stays open while its thread reads more input, however long that takes. Asking also tells the server that this
 * process has not frozen. */
static void give_way(void *argument)
{
    struct pdb_writer *writer = argument;
    int64_t waiting = 0;
    pthread_mutex_lock(&writer->mutex);
    if (writer->is_open && writer->group == writer->group_at_tick)
        pdb_error_free(lose_group_on(
            writer, pdb_db_int(writer->store->db, PDB_SQL_COUNT_WAITING_WRITERS, PDB_NO_PARAMS, &waiting)));
    if (waiting)
        pdb_error_free(commit_group(writer));
    writer->group_at_tick = writer->is_open ? writer->group : 0;
    pthread_mutex_unlock(&writer->mutex);
}

static bool undo_step(struct pdb_writer *writer)
{
    if (pdb_db_is_cluster(writer->store->db))
        return false;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = run(writer, PDB_SQL_UNDO_STEP);
    if (!err)
        err = run(writer, PDB_SQL_END_STEP);
    return !err;
}

static struct pdb_error *put_as_step(struct pdb_writer *writer, const struct pdb_entry *entry, struct pdb_receipt *out)
{
    PDB_TRY(lose_group_on(writer, run(writer, PDB_SQL_BEGIN_STEP)));
    struct pdb_error *err = pdb_store_put(writer->store, &writer->limits, entry, out);
    if (err) /* Once SQLite has met a damaged page, it refuses every write until the transaction ends. */
        return pdb_error_code(err) != PDB_CORRUPT && undo_step(writer) ? err : lose_group_on(writer, err);
    PDB_TRY(lose_group_on(writer, run(writer, PDB_SQL_END_STEP)));
    out->group = writer->group;
    /* Not inside the step: undoing that would undo the saving of what has left memory. */
    return lose_group_on(writer, pdb_cache_trim(&writer->store->cache, 1));
}

static struct pdb_error *take_back(struct pdb_writer *writer, const struct pdb_receipt *receipts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool existed;
        PDB_TRY(pdb_cache_save(&writer->store->cache));
        if (!receipts[i].is_duplicate)
            PDB_TRY(pdb_store_remove(writer->store, receipts[i].id, &existed));
    }
    return NULL;
}

static struct pdb_error *put_as_steps(struct pdb_writer *writer, const struct pdb_entry *entries, size_t count,
                                      struct pdb_receipt *out)
{
    struct pdb_claims wanted;
    pdb_claims_for(writer->store->db, entries, count, &wanted);
    if (count > 0)
        PDB_TRY(open_group(writer, &wanted));
    for (size_t i = 0; i < count; i++) {
        struct pdb_error *err = put_as_step(writer, &entries[i], &out[i]);
        if (err)
            return pdb_error_first(err, writer->is_open ? lose_group_on(writer, take_back(writer, out, i)) : NULL);
    }
    return NULL;
}

struct pdb_error *pdb_writer_put_all(struct pdb_writer *writer, const struct pdb_entry *entries, size_t count,
                                     struct pdb_receipt *out)
{
    atomic_fetch_add(&writer->puts_begun, 1);
    pthread_mutex_lock(&writer->mutex);
    struct pdb_error *err = put_as_steps(writer, entries, count, out);
    writer->puts_ended++;
    pthread_cond_broadcast(&writer->put_ended);
    pthread_mutex_unlock(&writer->mutex);
    return err;
}

struct pdb_error *pdb_writer_put(struct pdb_writer *writer, const struct pdb_entry *entry, struct pdb_receipt *out)
{
    return pdb_writer_put_all(writer, entry, 1, out);
}

struct pdb_error *pdb_writer_sync(struct pdb_writer *writer, const struct pdb_receipt *receipt)
{
    struct pdb_error *err = NULL;
    pthread_mutex_lock(&writer->mutex);
    /* Those who queued up during the last commit join this one. */
    uint64_t queued = atomic_load(&writer->puts_begun);
    while (receipt->group == writer->group && writer->puts_ended < queued)
        pthread_cond_wait(&writer->put_ended, &writer->mutex);
    if (receipt->group == writer->group)
        err = commit_group(writer);
    else if (may_be_lost(&writer->losses, receipt->group))
        err = pdb_error_new(writer->losses.code, "%s: %s", writer->store->path, writer->losses.cause);
    pthread_mutex_unlock(&writer->mutex);
    return err;
}

void pdb_writer_set_busy(struct pdb_writer *writer, bool is_busy)
{
    writer->is_busy = is_busy;
}

static struct pdb_error *change_and_commit(struct pdb_writer *writer, change_function *change, void *argument)
{
    pdb_error_free(commit_group(writer)); /* Those who wait for that group hear of its loss. */
    PDB_TRY(open_group(writer, &(struct pdb_claims){.is_everything = true}));
    struct pdb_error *err = change(writer, argument);
    if (!err)
        return commit_group(writer);
    drop_group(writer);
    return err;
}

/* Makes a change in a transaction of its own. */
static struct pdb_error *change_alone(struct pdb_writer *writer, change_function *change, void *argument)
{
    pthread_mutex_lock(&writer->mutex);
    struct pdb_error *err = change_and_commit(writer, change, argument);
    pthread_mutex_unlock(&writer->mutex);
    return err;
}

struct sql_change {
    struct pdb_error *(*change)(struct pdb_db *db, void *argument);
    void *argument;
};

static struct pdb_error *apply_sql_change(struct pdb_writer *writer, void *argument)
{
    const struct sql_change *change = argument;
    return change->change(writer->store->db, change->argument);
}

struct pdb_error *pdb_writer_transact(struct pdb_writer *writer,
                                      struct pdb_error *(*change)(struct pdb_db *db, void *argument), void *argument)
{
    return change_alone(writer, apply_sql_change, &(struct sql_change){change, argument});
}

struct removal {
    const int64_t *ids;
    size_t count, removed;
};

static struct pdb_error *remove_profiles(struct pdb_writer *writer, void *argument)
{
    struct removal *removal = argument;
    for (size_t i = 0; i < removal->count; i++) {
        bool existed;
        PDB_TRY(pdb_store_remove(writer->store, removal->ids[i], &existed));
        removal->removed += existed;
    }
    return NULL;
}

struct pdb_error *pdb_writer_remove(struct pdb_writer *writer, const int64_t *ids, size_t count, size_t *removed)
{
    struct removal removal = {.ids = ids, .count = count};
    struct pdb_error *err = change_alone(writer, remove_profiles, &removal);
    *removed = err ? 0 : removal.removed;
    return err;
}

static struct pdb_error *catch_up(struct pdb_writer *writer, PDB_UNUSED void *argument)
{
    return pdb_rollups_keep_up(writer->store, PDB_UPKEEP_ALL);
}

struct pdb_error *pdb_writer_catch_up(struct pdb_writer *writer)
{
    return change_alone(writer, catch_up, NULL);
}

static struct pdb_error *rebuild_rollups(struct pdb_writer *writer, void *argument)
{
    PDB_TRY(pdb_rollups_reset(writer->store->db));
    return catch_up(writer, argument);
}

struct pdb_error *pdb_writer_rebuild_rollups(struct pdb_writer *writer)
{
    return change_alone(writer, rebuild_rollups, NULL);
}

static struct pdb_error *open_or_create(const char *location, struct pdb_store **out)
{
    struct pdb_error *err = pdb_store_connect(location, PDB_DB_WRITE, out);
    if (pdb_error_code(err) != PDB_NOT_FOUND)
        return err;
    pdb_error_free(err);
    PDB_TRY(pdb_error_wrap(pdb_db_create(location), "cannot create the database"));
    return pdb_store_connect(location, PDB_DB_WRITE, out);
}

static struct pdb_error *lock_and_open(struct pdb_writer *writer, const char *path)
{
    /* A stranger's file must not even get a lock file beside it. */
    PDB_TRY(pdb_error_ignore(pdb_db_check_file(path), PDB_NOT_FOUND));
    PDB_TRY(pdb_lock_take(path, &writer->lock));
    if (writer->lock < 0)
        return NULL;
    return open_or_create(path, &writer->store);
}

static struct pdb_error *take_file(struct pdb_writer *writer, const char *path)
{
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = lock_and_open(writer, path);
    if (writer->store)
        return NULL;
    if (!err)
        return pdb_error_new(PDB_UNAVAILABLE, "%s: another profdb is writing to this database", path);
    /* Callers wait for a lock, and must not take a full disk for one. */
    enum pdb_code code = pdb_error_code(err);
    return pdb_error_new(code == PDB_UNAVAILABLE ? PDB_IO : code, "%s", pdb_error_message(err));
}

static struct pdb_error *join_cluster(struct pdb_writer *writer, const char *url)
{
    PDB_TRY(open_or_create(url, &writer->store));
    writer->ticker = (struct pdb_ticker){.interval = GIVE_WAY_INTERVAL, .tick = give_way, .argument = writer};
    return pdb_ticker_start(&writer->ticker);
}

struct pdb_error *pdb_writer_open(const char *location, struct pdb_writer **out)
{
    PDB_TRY(pdb_location_check(location));
    struct pdb_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return pdb_error_no_memory();
    *writer = (struct pdb_writer){
        .lock = -1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .put_ended = PTHREAD_COND_INITIALIZER,
        .group = 1,
    };
    struct pdb_error *err = (pdb_location_is_cluster(location) ? join_cluster : take_file)(writer, location);
    if (err) {
        pdb_writer_close(writer);
        return err;
    }
    pdb_writer_set_limits(writer, &pdb_writer_default_limits);
    *out = writer;
    return NULL;
}

/* Catching up would hold up the other writers, so it is left to the last. What fails is left to the next. */
static void leave_database(struct pdb_writer *writer)
{
    int64_t is_last = false;
    if (writer->is_open)
        drop_group(writer);
    pdb_error_free(pdb_db_int(writer->store->db, PDB_SQL_IS_ONLY_WRITER, PDB_NO_PARAMS, &is_last));
    if (is_last)
        pdb_error_free(change_alone(writer, catch_up, NULL));
}

void pdb_writer_close(struct pdb_writer *writer)
{
    if (!writer)
        return;
    pdb_ticker_stop(&writer->ticker);
    if (writer->store)
        leave_database(writer);
    pdb_store_close(writer->store);
    if (writer->lock >= 0)
        close(writer->lock);
    pthread_cond_destroy(&writer->put_ended);
    pthread_mutex_destroy(&writer->mutex);
    free(writer);
}

void pdb_writer_set_limits(struct pdb_writer *writer, const struct pdb_writer_limits *limits)
{
    pthread_mutex_lock(&writer->mutex);
    writer->limits = *limits;
    pdb_store_set_cache_size(writer->store, limits->cache_size);
    pthread_mutex_unlock(&writer->mutex);
}

struct pdb_error *pdb_writer_announce(struct pdb_writer *writer, const char *address)
{
    return writer->lock < 0 ? NULL : pdb_lock_announce(writer->lock, pdb_str_of(address));
}

struct pdb_error *pdb_writer_find_daemon(struct pdb_arena *arena, const char *path, struct pdb_str *address)
{
    return pdb_lock_read_address(arena, path, address);
}
