#include "query/merge/pool.h"

enum { MAX_WIDTH = 4, SCOPES_PER_PROFILE = 1024 };

bool pdb_pool_pays(const struct pdb_catalog *catalog, int64_t profiles)
{
    return (size_t)profiles > 1 + catalog->scopes.len / SCOPES_PER_PROFILE;
}

struct pdb_error *pdb_pool_open(struct pdb_pool *pool, const struct pdb_import *import, size_t width, int64_t profiles)
{
    *pool = (struct pdb_pool){.label_set = PDB_NO_ID, .scope_count = import->from->scopes.len, .width = width};
    bool pays = width <= MAX_WIDTH && pdb_pool_pays(import->from, profiles);
    return pays ? PDB_NEW(import->scratch, pool->scope_count * width, &pool->sums) : NULL;
}

static struct pdb_error *add_to_tally(const struct pdb_pool *pool, const struct pdb_import *import, pdb_id scope,
                                      struct pdb_tally *tally)
{
    pdb_sum *sums;
    PDB_TRY(pdb_tally_row(tally, (struct pdb_sample){import->scopes[scope], pool->label_set}, &sums));
    for (size_t column = 0; column < pool->width; column++)
        if (__builtin_add_overflow(sums[column], pool->sums[scope * pool->width + column], &sums[column]))
            return pdb_error_new(PDB_TOO_LARGE, "a sum is too large for 128 bits");
    return NULL;
}

/** For an empty tally, and scopes that stay distinct: no row need be looked for. */
static struct pdb_error *fill_tally(const struct pdb_pool *pool, const struct pdb_import *import, const pdb_id *scopes,
                                    size_t count, struct pdb_tally *tally)
{
    struct pdb_samples *samples = &tally->samples;
    size_t width = pool->width;
    PDB_TRY(PDB_VEC_RESERVE(tally->arena, &samples->keys, count));
    PDB_TRY(PDB_VEC_RESERVE(tally->arena, &samples->values, count * width));
    PDB_TRY(PDB_VEC_RESIZE(tally->arena, &tally->first_rows, import->to->scopes.len));
    pdb_samples_truncate(samples, count);
    for (pdb_id i = 0; i < count; i++) {
        samples->keys.items[i] = (struct pdb_sample){import->scopes[scopes[i]], pool->label_set};
        tally->first_rows.items[import->scopes[scopes[i]]] = i + 1;
        for (size_t column = 0; column < width; column++)
            samples->values.items[i * width + column] = pool->sums[scopes[i] * width + column];
    }
    return NULL;
}

struct pdb_error *pdb_pool_drain(struct pdb_pool *pool, struct pdb_import *import, struct pdb_tally *tally)
{
    if (!pool->sums)
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    pdb_id *used;
    size_t count = 0;
    PDB_TRY(pdb_arena_alloc_raw(&arena, pool->scope_count, sizeof *used, &used));
    for (pdb_id scope = 0; scope < pool->scope_count; scope++) {
        pdb_sum bits = 0;
        for (size_t column = 0; column < pool->width; column++)
            bits |= pool->sums[scope * pool->width + column];
        used[count] = scope; /* Without a branch, which would be wrong half of the time. */
        count += bits != 0;
    }
    PDB_TRY(pdb_import_scopes(import, used, count));
    bool is_first = import->scopes_are_new && tally->samples.keys.len == 0;
    if (is_first)
        PDB_TRY(fill_tally(pool, import, used, count, tally));
    for (size_t i = 0; i < count && !is_first; i++)
        PDB_TRY(add_to_tally(pool, import, used[i], tally));
    pdb_arena_discard(import->scratch, pool->sums, pool->scope_count * pool->width * sizeof *pool->sums);
    *pool = (struct pdb_pool){0};
    return NULL;
}
