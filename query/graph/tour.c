/* One pass up the scopes counts the frames below each, and one pass down gives each its range of stops. Neither follows
 * a chain of pointers, so the processor can wait for many scopes at once. */
#include "query/graph/tour.h"

struct guide {
    const struct pdb_catalog *catalog;
    struct pdb_node_table table;
    bool *is_used;   /* By scope. */
    pdb_id *lengths; /* By scope: its stops with those below it. Once it has a range, the next free stop of that. */
};

static struct pdb_error *find_nodes(struct pdb_arena *scratch, struct guide *guide)
{
    const struct pdb_catalog *catalog = guide->catalog;
    bool *is_wanted;
    PDB_TRY(PDB_NEW(scratch, catalog->locations.len, &is_wanted));
    for (size_t id = catalog->scopes.len - 1; id > 0; id--) {
        struct pdb_scope scope = catalog->scopes.items[id];
        guide->is_used[scope.parent] |= guide->is_used[id];
        is_wanted[scope.location] |= guide->is_used[id];
    }
    for (pdb_id id = 0; id < catalog->locations.len; id++)
        if (is_wanted[id])
            PDB_TRY(pdb_node_table_add_location(&guide->table, id));
    return NULL;
}

static size_t count_stops(const struct guide *guide)
{
    size_t total = 1;
    for (size_t id = guide->catalog->scopes.len - 1; id > 0; id--) {
        struct pdb_scope scope = guide->catalog->scopes.items[id];
        size_t own = guide->is_used[id] ? guide->table.locations[scope.location].len : 0;
        guide->lengths[id] += (pdb_id)own;
        guide->lengths[scope.parent] += guide->lengths[id];
        total += own;
    }
    return total;
}

static void place_stops(const struct guide *guide, struct pdb_tour *tour)
{
    tour->stops[0] = (struct pdb_stop){.end = tour->stop_count};
    guide->lengths[0] = 1;
    for (size_t id = 1; id < guide->catalog->scopes.len; id++) {
        if (!guide->is_used[id])
            continue;
        struct pdb_scope scope = guide->catalog->scopes.items[id];
        struct pdb_steps steps = guide->table.locations[scope.location];
        pdb_id next = guide->lengths[scope.parent], end = next + guide->lengths[id];
        pdb_id last = tour->of_scope[scope.parent];
        for (size_t i = 0; i < steps.len; i++, last = next++)
            tour->stops[next] = (struct pdb_stop){steps.items[i], last, end};
        guide->lengths[scope.parent] = end;
        guide->lengths[id] = next;
        tour->of_scope[id] = last;
    }
}

static struct pdb_error *sum_column(struct pdb_arena *arena, const struct pdb_tour *tour,
                                    const struct pdb_samples *samples, size_t column, pdb_sum **out)
{
    pdb_sum *sums, sum = 0;
    PDB_TRY(PDB_NEW(arena, tour->stop_count + 1, &sums));
    for (size_t i = 0; i < samples->keys.len; i++)
        sums[tour->of_scope[samples->keys.items[i].scope] + 1] += pdb_samples_row(samples, i)[column];
    for (size_t stop = 1; stop <= tour->stop_count; stop++)
        sums[stop] = sum += sums[stop];
    *out = sums;
    return NULL;
}

static struct pdb_error *lay_out(struct pdb_arena *arena, const struct pdb_profile *profile,
                                 const struct pdb_frames_spec *spec, struct pdb_tour *tour)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    struct guide guide = {.catalog = &profile->catalog};
    PDB_TRY(pdb_node_table_init(&guide.table, arena, guide.catalog, spec->options));
    PDB_TRY(PDB_NEW(&scratch, guide.catalog->scopes.len, &guide.is_used));
    PDB_TRY(PDB_NEW(&scratch, guide.catalog->scopes.len, &guide.lengths));
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        struct pdb_weight weight = pdb_sample_weight(&profile->samples, i, spec);
        guide.is_used[profile->samples.keys.items[i].scope] |= weight.value || weight.divisor;
    }
    PDB_TRY(find_nodes(&scratch, &guide));

    size_t count = count_stops(&guide);
    if (count >= PDB_MAX_STOPS)
        return pdb_error_new(PDB_TOO_LARGE, "the stacks have more than %d distinct frames", PDB_MAX_STOPS - 2);
    *tour = (struct pdb_tour){guide.table.nodes, .stop_count = (pdb_id)count};
    PDB_TRY(pdb_arena_alloc_raw(arena, count, sizeof *tour->stops, &tour->stops));
    PDB_TRY(PDB_NEW(arena, guide.catalog->scopes.len, &tour->of_scope));
    place_stops(&guide, tour);
    return NULL;
}

struct pdb_error *pdb_tour_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                 const struct pdb_frames_spec *spec, struct pdb_tour *out)
{
    PDB_TRY(lay_out(arena, profile, spec, out));
    PDB_TRY(sum_column(arena, out, &profile->samples, spec->metric, &out->values));
    return spec->mean ? sum_column(arena, out, &profile->samples, 0, &out->divisors) : NULL;
}
