#include "query/retention/pruning.h"

/* Sources and binaries are added before their release runs. */
#define GRACE (7 * PDB_DAY)

enum {
    MAX_STEP_WEIGHT = 4 << 20,
    MAX_STEP_LOOKS = 2 * PDB_REMOVAL_STEP, /* Items that are listed; some may be kept. */
};

static struct pdb_error *take_snapshot(struct pdb_store *store)
{
    pdb_store_end(store);
    return pdb_store_begin(store);
}

/* The start of the newest item that is too old. */
static int64_t age_limit(const struct pdb_pruning *pruning)
{
    return pruning->now - pruning->policy->max_age - 1;
}

static bool is_too_old(const struct pdb_pruning *pruning, const struct pdb_item *item)
{
    return pruning->policy->max_age && item->time <= age_limit(pruning);
}

static struct pdb_error *test_kept(struct pdb_pruning *pruning, struct pdb_store *store, const struct pdb_item *item,
                                   bool *is_kept)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    pdb_id known = pdb_find_int(&pruning->series, (uint64_t)item->series);
    *is_kept = known != PDB_NO_ID && pruning->is_series_kept.items[known];
    if (known != PDB_NO_ID || !pruning->policy->keeps.len)
        return NULL;
    struct pdb_labels labels;
    PDB_TRY(pdb_item_labels(store, &arena, item, &labels));
    PDB_TRY(pdb_keeps_test(&pruning->policy->keeps, labels, is_kept));
    if (item->kind == PDB_ITEM_DUMP)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(&pruning->arena, &pruning->is_series_kept, *is_kept));
    return pdb_intern_int(&pruning->arena, &pruning->series, (uint64_t)item->series, &known);
}

struct choice {
    pdb_items items;
    int64_t weight;
    bool has_last_user, is_at_end;
};

/* Weights are estimates, so a step aims at half of the excess, and the next one measures again. */
static struct pdb_error *choose(struct pdb_pruning *pruning, struct pdb_store *store, struct pdb_arena *arena,
                                struct choice *choice)
{
    struct pdb_item_scale scale = {.store = store, .arena = arena};
    bool is_too_large = pdb_pruning_is_too_large(pruning);
    pdb_items line = {0};
    if (is_too_large || pruning->policy->max_age)
        PDB_TRY(pdb_items_oldest(store, arena, pruning->has_passed_any ? &pruning->passed : NULL,
                                 is_too_large ? INT64_MAX : age_limit(pruning), MAX_STEP_LOOKS, &line));
    choice->is_at_end = line.len == 0;
    for (size_t i = 0; i < line.len && choice->items.len < PDB_REMOVAL_STEP && choice->weight < MAX_STEP_WEIGHT; i++) {
        const struct pdb_item *item = &line.items[i];
        bool is_kept;
        int64_t weight;
        /* What goes with a last user may be all that the size needs. */
        if (!is_too_old(pruning, item) && choice->items.len &&
            (2 * choice->weight >= pruning->size - pruning->policy->max_size ||
             (choice->has_last_user && pruning->census.dependants.len)))
            break;
        pruning->passed = *item;
        pruning->has_passed_any = true;
        PDB_TRY(test_kept(pruning, store, item, &is_kept));
        if (is_kept)
            continue;
        if (item->may_be_last_user && !pruning->census.is_taken)
            PDB_TRY(pdb_census_take(store, &pruning->policy->keeps, &pruning->census));
        PDB_TRY(pdb_item_weigh(&scale, item, &weight));
        PDB_TRY(PDB_VEC_PUSH(arena, &choice->items, *item));
        choice->weight += weight;
        choice->has_last_user |= item->may_be_last_user;
        pruning->horizon = PDB_MAX(pruning->horizon, item->time);
    }
    return NULL;
}

static void pretend_removal(struct pdb_pruning *pruning, const struct pdb_item *items, size_t count, int64_t weight)
{
    for (size_t i = 0; i < count; i++)
        pruning->removed.counts[items[i].kind]++;
    pruning->size -= (int64_t)((double)weight * pruning->bytes_per_weight);
}

/* One that never had a user waits until it is as old as the data that goes. */
static bool is_abandoned(const struct pdb_dependant *dependant, int64_t horizon, int64_t now)
{
    int64_t added = dependant->item.time;
    return !dependant->is_used && added <= horizon && (dependant->item.kind == PDB_ITEM_FINDING || added < now - GRACE);
}

static bool is_due(const struct pdb_pruning *pruning, const struct pdb_dependant *dependant)
{
    if (dependant->is_used)
        return dependant->last_use <= pruning->horizon && dependant->last_use < INT64_MAX;
    return is_abandoned(dependant, pruning->horizon, pruning->now);
}

/* Takes the census anew, as users may have arrived since, and removes what has none. */
static struct pdb_error *sweep(struct pdb_pruning *pruning, struct pdb_store *store)
{
    PDB_SCOPED(pdb_census_release) struct pdb_census before = pruning->census;
    pdb_items unused = {0};
    pruning->census = (struct pdb_census){0};
    PDB_TRY(take_snapshot(store));
    PDB_TRY(pdb_census_take(store, &pruning->policy->keeps, &pruning->census));
    pdb_store_end(store);
    size_t left = 0;
    for (size_t i = 0; i < pruning->census.dependants.len; i++) {
        const struct pdb_dependant *dependant = &pruning->census.dependants.items[i];
        if (is_abandoned(dependant, pruning->horizon, pruning->now) ||
            (!dependant->is_used && pdb_census_was_used(&before, &dependant->item)))
            PDB_TRY(PDB_VEC_PUSH(&before.arena, &unused, dependant->item));
        else
            pruning->census.dependants.items[left++] = *dependant;
    }
    pruning->census.dependants.len = left;
    return pdb_items_remove(pruning->writer, unused.items, unused.len, &pruning->removed);
}

static struct pdb_error *pretend_sweep(struct pdb_pruning *pruning, struct pdb_store *store)
{
    struct pdb_item_scale scale = {.store = store, .arena = &pruning->arena};
    size_t left = 0;
    for (size_t i = 0; i < pruning->census.dependants.len; i++) {
        const struct pdb_dependant *dependant = &pruning->census.dependants.items[i];
        int64_t weight;
        if (!is_due(pruning, dependant)) {
            pruning->census.dependants.items[left++] = *dependant;
            continue;
        }
        PDB_TRY(pdb_item_weigh(&scale, &dependant->item, &weight));
        pretend_removal(pruning, &dependant->item, 1, weight);
    }
    pruning->census.dependants.len = left;
    return NULL;
}

/* Findings are many and small, so they wait for the end. */
static struct pdb_error *sweep_if_due(struct pdb_pruning *pruning, struct pdb_store *store, bool is_at_end)
{
    for (size_t i = 0; i < pruning->census.dependants.len; i++) {
        const struct pdb_dependant *dependant = &pruning->census.dependants.items[i];
        if (is_due(pruning, dependant) && (is_at_end || dependant->item.kind != PDB_ITEM_FINDING))
            return pruning->writer ? sweep(pruning, store) : pretend_sweep(pruning, store);
    }
    return NULL;
}

static struct pdb_error *measure(struct pdb_pruning *pruning, struct pdb_store *store)
{
    if (!pruning->writer)
        return NULL;
    PDB_TRY(take_snapshot(store));
    return pdb_store_size(store, &pruning->size);
}

static struct pdb_error *begin(struct pdb_pruning *pruning, struct pdb_store *store)
{
    pruning->has_begun = true;
    pruning->horizon = INT64_MIN;
    PDB_TRY(pdb_store_size(store, &pruning->size));
    pruning->size_before = pruning->size;
    if (!pruning->writer)
        PDB_TRY(pdb_store_bytes_per_weight(store, &pruning->bytes_per_weight));
    return pruning->is_thorough ? pdb_census_take(store, &pruning->policy->keeps, &pruning->census) : NULL;
}

static struct pdb_error *remove_chosen(struct pdb_pruning *pruning, struct pdb_store *store,
                                       const struct choice *choice)
{
    if (!pruning->writer) {
        pretend_removal(pruning, choice->items.items, choice->items.len, choice->weight);
        return NULL;
    }
    pruning->owes_rollups = pruning->is_thorough;
    pdb_store_end(store);
    PDB_TRY(pdb_items_remove(pruning->writer, choice->items.items, choice->items.len, &pruning->removed));
    return pdb_items_seal_spaces(store, pruning->writer, &choice->items);
}

/* What is asked for has been done by now, so whatever fails here is left for the next writer. */
static void catch_up(const struct pdb_pruning *pruning)
{
    pdb_error_free(pdb_writer_catch_up(pruning->writer));
}

/* They take room too, so this may be followed by more removals. */
static struct pdb_error *replace_rollups(struct pdb_pruning *pruning, struct pdb_store *store)
{
    pruning->owes_rollups = false;
    pdb_store_end(store);
    catch_up(pruning);
    return measure(pruning, store);
}

static struct pdb_error *finish(struct pdb_pruning *pruning, struct pdb_store *store)
{
    if (pruning->policy->max_age)
        pruning->horizon = PDB_MAX(pruning->horizon, age_limit(pruning));
    PDB_TRY(sweep_if_due(pruning, store, true));
    if (!pdb_removed_is_empty(&pruning->removed))
        PDB_TRY(measure(pruning, store));
    pruning->is_done = true;
    return NULL;
}

static struct pdb_error *step(struct pdb_pruning *pruning, struct pdb_store *store)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct choice choice = {0};
    PDB_TRY(take_snapshot(store));
    if (!pruning->has_begun)
        PDB_TRY(begin(pruning, store));
    PDB_TRY(choose(pruning, store, &arena, &choice));
    if (choice.is_at_end)
        return pruning->owes_rollups ? replace_rollups(pruning, store) : finish(pruning, store);
    if (!choice.items.len)
        return NULL;
    PDB_TRY(remove_chosen(pruning, store, &choice));
    PDB_TRY(sweep_if_due(pruning, store, false));
    return pdb_pruning_is_too_large(pruning) ? measure(pruning, store) : NULL;
}

struct pdb_error *pdb_pruning_step(struct pdb_pruning *pruning, struct pdb_store *store)
{
    struct pdb_error *err = step(pruning, store);
    pdb_store_end(store);
    return err;
}

void pdb_pruning_release(struct pdb_pruning *pruning)
{
    pdb_census_release(&pruning->census);
    pdb_arena_release(&pruning->arena);
}

static struct pdb_error *remove_and_sweep(struct pdb_pruning *pruning, struct pdb_store *store, const pdb_items *items)
{
    PDB_TRY(pdb_census_take(store, &pruning->policy->keeps, &pruning->census));
    pdb_store_end(store);
    PDB_TRY(pdb_items_remove(pruning->writer, items->items, items->len, &pruning->removed));
    if (pruning->census.dependants.len)
        PDB_TRY(sweep(pruning, store));
    catch_up(pruning);
    return NULL;
}

struct pdb_error *pdb_remove_with_dependants(struct pdb_store *store, struct pdb_writer *writer, const pdb_items *items,
                                             struct pdb_removed *removed)
{
    static const struct pdb_policy no_limits;
    PDB_SCOPED(pdb_pruning_release)
    struct pdb_pruning pruning = {.policy = &no_limits, .writer = writer, .horizon = INT64_MIN};
    PDB_TRY(take_snapshot(store));
    struct pdb_error *err = remove_and_sweep(&pruning, store, items);
    pdb_store_end(store);
    *removed = pruning.removed;
    return pdb_error_after_removing(err, removed);
}
