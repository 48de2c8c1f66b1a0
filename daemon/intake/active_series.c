/* Everything is known by its 64-bit hash alone: a collision only lets one series too many in. */
#include "daemon/intake/active_series.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/interner.h"

#define ACTIVE_TIME PDB_HOUR
#define SWEEP_PERIOD (5 * PDB_MINUTE)

/* The pool of all series. Each other pool holds the values of one label in one service. */
enum { SERIES_POOL = 0 };

struct member {
    uint64_t hash, pool;
    int64_t last_seen;
};

struct census {
    struct pdb_arena arena;
    struct pdb_int_interner member_ids, pool_ids;
    PDB_VEC(struct member) members;
    PDB_VEC(int64_t) pool_sizes;
};

struct pdb_active_series {
    pthread_mutex_t mutex; /* Guards all that follows. */
    const struct pdb_limits *limits;
    struct census census;
    int64_t last_sweep;
};

static void release_census(void *census)
{
    pdb_arena_release(&((struct census *)census)->arena);
}

struct pdb_error *pdb_active_series_new(struct pdb_arena *arena, const struct pdb_limits *limits,
                                        struct pdb_active_series **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    **out = (struct pdb_active_series){.limits = limits, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return pdb_arena_defer(arena, release_census, &(*out)->census);
}

void pdb_active_series_set_limits(struct pdb_active_series *active, const struct pdb_limits *limits)
{
    pthread_mutex_lock(&active->mutex);
    active->limits = limits;
    pthread_mutex_unlock(&active->mutex);
}

static struct pdb_error *note(struct census *census, struct member member)
{
    pdb_id id, pool;
    PDB_TRY(PDB_VEC_RESERVE(&census->arena, &census->members, 1));
    PDB_TRY(PDB_VEC_RESIZE(&census->arena, &census->pool_sizes, census->pool_ids.keys.len + 1));
    PDB_TRY(pdb_intern_int(&census->arena, &census->pool_ids, member.pool, &pool));
    PDB_TRY(pdb_intern_int(&census->arena, &census->member_ids, member.hash, &id));
    if (id == census->members.len) {
        census->members.len++;
        census->pool_sizes.items[pool]++;
    }
    census->members.items[id] = member;
    return NULL;
}

static bool has_room(const struct census *census, struct member member, int64_t limit)
{
    pdb_id pool = pdb_find_int(&census->pool_ids, member.pool);
    return pool >= census->pool_sizes.len || census->pool_sizes.items[pool] < limit ||
           pdb_find_int(&census->member_ids, member.hash) != PDB_NO_ID;
}

static struct pdb_error *sweep(struct pdb_active_series *active, int64_t now)
{
    PDB_SCOPED(release_census) struct census old = active->census;
    active->census = (struct census){0};
    active->last_sweep = now;
    for (size_t i = 0; i < old.members.len; i++)
        if (now - old.members.items[i].last_seen < ACTIVE_TIME)
            PDB_TRY(note(&active->census, old.members.items[i]));
    return NULL;
}

static struct member value_member(struct pdb_str service, const struct pdb_label *label, int64_t now)
{
    uint64_t pool = pdb_hash_str(pdb_hash_str(0, service), label->key);
    return (struct member){pdb_hash_str(pool, label->text), pool, now};
}

static struct pdb_error *admit(struct pdb_active_series *active, struct pdb_labels labels, int64_t now)
{
    if (now - active->last_sweep >= SWEEP_PERIOD)
        PDB_TRY(sweep(active, now));
    const struct pdb_limits *limits = active->limits;
    struct pdb_str service = pdb_labels_text(labels, PDB_STR(PDB_SERVICE_LABEL));
    struct member series = {pdb_labels_hash(labels), SERIES_POOL, now};
    if (!has_room(&active->census, series, limits->max_series))
        return pdb_error_new(PDB_UNAVAILABLE, "a new series of %.*s is past the daemon's --max-series of %" PRId64,
                             PDB_STR_ARG(service), limits->max_series);
    for (size_t i = 0; i < labels.len; i++)
        if (!has_room(&active->census, value_member(service, &labels.items[i], now), limits->max_label_values))
            return pdb_error_new(PDB_UNAVAILABLE,
                                 "a new value of the label %.*s of %.*s is past the daemon's --max-label-values of "
                                 "%" PRId64,
                                 PDB_STR_ARG(labels.items[i].key), PDB_STR_ARG(service), limits->max_label_values);
    for (size_t i = 0; i < labels.len; i++)
        PDB_TRY(note(&active->census, value_member(service, &labels.items[i], now)));
    return note(&active->census, series);
}

struct pdb_error *pdb_active_series_admit(struct pdb_active_series *active, struct pdb_labels labels, int64_t now)
{
    pthread_mutex_lock(&active->mutex);
    struct pdb_error *err = admit(active, labels, now);
    pthread_mutex_unlock(&active->mutex);
    return err;
}
