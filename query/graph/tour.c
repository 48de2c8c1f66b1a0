/* Orders the samples by a counting sort over the scope tree, then lists each scope when the first sample reaches it. */
#include "query/graph/tour.h"

static bool counts(const struct pdb_profile *profile, const struct pdb_frames_spec *spec, size_t sample)
{
    struct pdb_weight weight = pdb_sample_weight(&profile->samples, sample, spec);
    return weight.value || weight.divisor;
}

/* Each scope gets a range of legs, and gives the front of it to its children. `places` starts as zeros. */
static struct pdb_error *order_samples(struct pdb_arena *arena, const struct pdb_profile *profile,
                                       const struct pdb_frames_spec *spec, uint32_t *places, struct pdb_tour *tour)
{
    const struct pdb_scope *scopes = profile->catalog.scopes.items;
    const struct pdb_sample *keys = profile->samples.keys.items;
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        places[keys[i].scope] += counts(profile, spec, i);
    for (size_t id = profile->catalog.scopes.len - 1; id > 0; id--)
        places[scopes[id].parent] += places[id];
    PDB_TRY(PDB_VEC_RESIZE(arena, &tour->legs, places[0]));

    places[0] = 0;
    for (size_t id = 1; id < profile->catalog.scopes.len; id++) {
        uint32_t count = places[id];
        places[id] = places[scopes[id].parent];
        places[scopes[id].parent] += count;
    }
    for (pdb_id i = 0; i < profile->samples.keys.len; i++)
        if (counts(profile, spec, i))
            tour->legs.items[places[keys[i].scope]++] = (struct pdb_leg){.sample = i, .scope = keys[i].scope};
    return NULL;
}

struct guide {
    struct pdb_arena *arena;
    struct pdb_node_table table;
    uint32_t *depths; /* By scope, in frames; PDB_NO_ID until the tour comes there. */
    pdb_ids unseen;
};

static struct pdb_error *add_leg(struct guide *guide, struct pdb_tour *tour, struct pdb_leg *leg)
{
    const struct pdb_scope *scopes = guide->table.catalog->scopes.items;
    pdb_id scope = leg->scope;
    for (; guide->depths[scope] == PDB_NO_ID; scope = scopes[scope].parent)
        PDB_TRY(PDB_VEC_PUSH(guide->arena, &guide->unseen, scope));
    uint32_t depth = leg->kept = guide->depths[scope];
    while (guide->unseen.len) {
        scope = guide->unseen.items[--guide->unseen.len];
        struct pdb_steps steps;
        PDB_TRY(pdb_node_table_steps(&guide->table, scopes[scope].location, &steps));
        if (steps.len >= PDB_NO_ID - depth)
            return pdb_error_new(PDB_TOO_LARGE, "a stack is more than %u frames deep", PDB_NO_ID - 1);
        PDB_TRY(PDB_VEC_RESERVE(guide->arena, &tour->steps, steps.len));
        for (size_t i = 0; i < steps.len; i++)
            tour->steps.items[tour->steps.len++] = steps.items[i];
        guide->depths[scope] = depth += (uint32_t)steps.len;
    }
    leg->added = depth - leg->kept;
    tour->max_depth = PDB_MAX(tour->max_depth, depth);
    return NULL;
}

struct pdb_error *pdb_tour_build(struct pdb_arena *arena, const struct pdb_profile *profile,
                                 const struct pdb_frames_spec *spec, struct pdb_tour *out)
{
    size_t scope_count = profile->catalog.scopes.len;
    struct guide guide = {.arena = arena};
    *out = (struct pdb_tour){.samples = &profile->samples};
    PDB_TRY(pdb_node_table_init(&guide.table, arena, &profile->catalog, spec->options));
    PDB_TRY(PDB_NEW(arena, scope_count, &guide.depths));
    PDB_TRY(order_samples(arena, profile, spec, guide.depths, out));

    memset(guide.depths, 0xff, scope_count * sizeof *guide.depths);
    guide.depths[0] = 0;
    for (size_t i = 0; i < out->legs.len; i++) {
        struct pdb_leg *leg = &out->legs.items[i];
        if (i + PDB_LEGS_AHEAD < out->legs.len) {
            __builtin_prefetch(&guide.depths[leg[PDB_LEGS_AHEAD].scope]);
            __builtin_prefetch(&profile->catalog.scopes.items[leg[PDB_LEGS_AHEAD].scope]);
        }
        PDB_TRY(add_leg(&guide, out, leg));
    }
    pdb_arena_discard(arena, guide.depths, scope_count * sizeof *guide.depths);
    out->nodes = guide.table.nodes;
    return NULL;
}
