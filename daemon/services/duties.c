/* Daemons with the same list of duties form a group. Every second, a thread lists the group and works out which member
 * each duty falls to: the one whose number hashes highest with it. So they agree without talking, and a member that
 * comes or goes moves only its own share. That spreads the work; it is the lease on each duty that keeps it with one
 * daemon, also while members differ on who is there, or have different lists. */
#include "daemon/services/duties.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

#include "base/time.h"
#include "daemon/log.h"
#include "store/location.h"
#include "store/locks/lease.h"

#define LAPSE (10 * PDB_SECOND)
enum { PAUSE_SECONDS = 1 };

struct duty {
    int64_t key;
    uint64_t tenure;
};
typedef PDB_VEC(struct duty) duty_list; /* By key. */

struct pdb_duties {
    const char *kind;
    bool is_shared;
    pthread_t thread;

    /* The thread's own. */
    struct pdb_leases leases;
    uint64_t tenures;
    bool is_failing;

    pthread_mutex_t mutex; /* Guards all that follows. */
    pthread_cond_t changed;
    struct pdb_arena arena;
    duty_list wanted;
    duty_list held;                    /* Only the thread changes it. */
    int64_t held_until;                /* Monotonic. Until then, the server cannot have let the leases lapse. */
    uint64_t version, settled_version; /* Of `wanted`, and of the last one that had its round. */
    bool is_stopping;
};

/* Not pdb_hash_str, whose seed differs between processes. */
static int64_t key_of(const struct pdb_duties *duties, struct pdb_str name)
{
    return (int64_t)XXH3_64bits_withSeed(name.data, name.len, XXH3_64bits(duties->kind, strlen(duties->kind)));
}

static int compare_duties(const void *a, const void *b)
{
    int64_t first = ((const struct duty *)a)->key, second = ((const struct duty *)b)->key;
    return (first > second) - (first < second);
}

static const struct duty *find(const duty_list *list, int64_t key)
{
    return list->len ? bsearch(&(struct duty){.key = key}, list->items, list->len, sizeof(struct duty), compare_duties)
                     : NULL;
}

static void sort(duty_list *list)
{
    if (list->len)
        qsort(list->items, list->len, sizeof(struct duty), compare_duties);
}

static uint64_t claim_of(int64_t member, int64_t key)
{
    return XXH3_64bits_withSeed(&key, sizeof key, (uint64_t)member);
}

static void keep_our_share(const struct pdb_members *members, duty_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->len; i++) {
        uint64_t highest = 0;
        for (size_t m = 0; m < members->all.len; m++)
            highest = PDB_MAX(highest, claim_of(members->all.items[m], list->items[i].key));
        if (claim_of(members->self, list->items[i].key) == highest)
            list->items[kept++] = list->items[i];
    }
    list->len = kept;
}

/* Of the duties in the share, publishes those that have a tenure. `held` has room for all that are wanted. */
static void publish(struct pdb_duties *duties, const duty_list *share, int64_t until)
{
    pthread_mutex_lock(&duties->mutex);
    duties->held.len = 0;
    for (size_t i = 0; i < share->len; i++)
        if (share->items[i].tenure)
            duties->held.items[duties->held.len++] = share->items[i];
    duties->held_until = until;
    pthread_mutex_unlock(&duties->mutex);
}

static struct pdb_error *copy_lists(struct pdb_duties *duties, struct pdb_arena *arena, duty_list *wanted,
                                    duty_list *held)
{
    pthread_mutex_lock(&duties->mutex);
    *wanted = duties->wanted;
    *held = duties->held;
    struct pdb_error *err = pdb_error_first(PDB_VEC_CLONE(arena, wanted), PDB_VEC_CLONE(arena, held));
    err = pdb_error_first(err, PDB_VEC_RESERVE(&duties->arena, &duties->held, wanted->len));
    pthread_mutex_unlock(&duties->mutex);
    return err;
}

static struct pdb_error *share_out(struct pdb_duties *duties)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    duty_list share, before;
    struct pdb_members members;
    int64_t until = pdb_time_monotonic() + LAPSE;
    PDB_TRY(copy_lists(duties, &arena, &share, &before));
    int64_t group = key_of(duties, (struct pdb_str){(const char *)share.items, share.len * sizeof(struct duty)});
    PDB_TRY(pdb_leases_meet(&duties->leases, &arena, group, &members));
    keep_our_share(&members, &share);
    for (struct duty *duty = share.items; duty < share.items + share.len; duty++) {
        const struct duty *old = find(&before, duty->key);
        duty->tenure = old ? old->tenure : 0;
    }

    publish(duties, &share, until); /* Work on a duty stops before its lease goes. */
    for (size_t i = 0; i < before.len; i++)
        if (!find(&share, before.items[i].key))
            PDB_TRY(pdb_lease_release(&duties->leases, before.items[i].key));
    for (struct duty *duty = share.items; duty < share.items + share.len; duty++) {
        bool is_taken = false;
        if (!duty->tenure)
            PDB_TRY(pdb_lease_take(&duties->leases, duty->key, &is_taken));
        if (is_taken)
            duty->tenure = ++duties->tenures;
    }
    publish(duties, &share, until);
    return NULL;
}

static void run_round(struct pdb_duties *duties)
{
    size_t before = duties->held.len;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = share_out(duties);
    if (err) {
        publish(duties, &(duty_list){0}, 0);
        pdb_leases_drop(&duties->leases);
        if (!duties->is_failing)
            pdb_log_warning("this daemon's share of %s is given up for now: %s", duties->kind, pdb_error_message(err));
    } else if (duties->held.len != before) {
        pdb_log("this daemon's share of %s: %zu", duties->kind, duties->held.len);
    }
    duties->is_failing = err != NULL;
}

static void *keep_sharing(void *argument)
{
    struct pdb_duties *duties = argument;
    pthread_mutex_lock(&duties->mutex);
    while (!duties->is_stopping) {
        uint64_t version = duties->version;
        pthread_mutex_unlock(&duties->mutex);
        if (version > 0)
            run_round(duties);

        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec += PAUSE_SECONDS;
        pthread_mutex_lock(&duties->mutex);
        duties->settled_version = version;
        pthread_cond_broadcast(&duties->changed);
        if (!duties->is_stopping && duties->version == version)
            pthread_cond_clockwait(&duties->changed, &duties->mutex, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&duties->mutex);
    return NULL;
}

static void stop_sharing(void *argument)
{
    struct pdb_duties *duties = argument;
    pthread_mutex_lock(&duties->mutex);
    duties->is_stopping = true;
    pthread_cond_broadcast(&duties->changed);
    pthread_mutex_unlock(&duties->mutex);
    pthread_join(duties->thread, NULL);
    pdb_leases_drop(&duties->leases);
    pdb_arena_release(&duties->arena);
}

struct pdb_error *pdb_duties_new(struct pdb_arena *arena, const char *database, const char *kind,
                                 struct pdb_duties **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    **out = (struct pdb_duties){.kind = kind,
                                .is_shared = pdb_location_is_cluster(database),
                                .leases = {.location = database, .lapse = LAPSE},
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    if (!(*out)->is_shared)
        return NULL;
    int failure = pthread_create(&(*out)->thread, NULL, keep_sharing, *out);
    return failure ? pdb_error_system(failure, "cannot start a thread") : pdb_arena_defer(arena, stop_sharing, *out);
}

struct pdb_error *pdb_duties_set(struct pdb_duties *duties, const struct pdb_str *names, size_t count)
{
    if (!duties->is_shared)
        return NULL;
    pthread_mutex_lock(&duties->mutex);
    struct pdb_error *err = PDB_VEC_RESIZE(&duties->arena, &duties->wanted, count);
    if (!err) {
        for (size_t i = 0; i < count; i++)
            duties->wanted.items[i] = (struct duty){.key = key_of(duties, names[i])};
        sort(&duties->wanted);
        duties->version++;
        pthread_cond_broadcast(&duties->changed);
    }
    pthread_mutex_unlock(&duties->mutex);
    return err;
}

uint64_t pdb_duty_tenure(struct pdb_duties *duties, struct pdb_str name)
{
    if (!duties->is_shared)
        return 1;
    pthread_mutex_lock(&duties->mutex);
    const struct duty *duty = find(&duties->held, key_of(duties, name));
    uint64_t tenure = duty && pdb_time_monotonic() < duties->held_until ? duty->tenure : 0;
    pthread_mutex_unlock(&duties->mutex);
    return tenure;
}

bool pdb_duties_are_settled(struct pdb_duties *duties)
{
    pthread_mutex_lock(&duties->mutex);
    bool is_settled = duties->settled_version == duties->version;
    pthread_mutex_unlock(&duties->mutex);
    return is_settled;
}

bool pdb_duty_is_ours(struct pdb_duties *duties, struct pdb_str name)
{
    pthread_mutex_lock(&duties->mutex);
    while (duties->settled_version != duties->version)
        pthread_cond_wait(&duties->changed, &duties->mutex);
    pthread_mutex_unlock(&duties->mutex);
    return pdb_duty_tenure(duties, name) != 0;
}
