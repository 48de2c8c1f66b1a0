#include "store/rollup/blend.h"

#include "base/interner.h"
#include "schema/import.h"
#include "store/codec/samples.h"

enum { MAX_LABEL_VALUES = 256 };

static const char *const unbounded_keys[] = {"span_id", "trace_id", "profile_id"};

struct pdb_error *pdb_blend_add(struct pdb_blend *blend, const struct pdb_part *part, int sign)
{
    size_t width = blend->tally.samples.width;
    PDB_TRY(pdb_store_samples(blend->store, blend->tally.arena, part, NULL, width, &blend->last));
    for (size_t i = 0; sign < 0 && i < blend->last.values.len; i++)
        blend->last.values.items[i] = -blend->last.values.items[i];
    for (size_t i = 0; i < blend->last.keys.len; i++) {
        pdb_sum *sums;
        PDB_TRY(pdb_tally_row(&blend->tally, blend->last.keys.items[i], &sums));
        const pdb_sum *values = pdb_samples_row(&blend->last, i);
        for (size_t metric = 0; metric < width; metric++)
            sums[metric] += values[metric];
    }
    return NULL;
}

static size_t value_limit(struct pdb_str key)
{
    for (size_t i = 0; i < PDB_COUNT_OF(unbounded_keys); i++)
        if (pdb_str_is(key, unbounded_keys[i]))
            return 0;
    return MAX_LABEL_VALUES;
}

/* The distinct values of each key. */
struct census {
    struct pdb_str_interner keys;
    PDB_VEC(struct pdb_str_interner) values;
};

static struct pdb_error *count_values(struct pdb_arena *arena, struct census *census, struct pdb_labels labels)
{
    for (size_t i = 0; i < labels.len; i++) {
        pdb_id key;
        pdb_id value;
        struct pdb_short_text buffer;
        PDB_TRY(pdb_intern_str(arena, &census->keys, labels.items[i].key, &key));
        PDB_TRY(PDB_VEC_RESIZE(arena, &census->values, census->keys.keys.len));
        if (census->values.items[key].keys.len <= MAX_LABEL_VALUES)
            PDB_TRY(
                pdb_intern_str(arena, &census->values.items[key], pdb_label_value(&labels.items[i], &buffer), &value));
    }
    return NULL;
}

struct pdb_error *pdb_blend_find_unbounded(const struct pdb_blend *blend, const struct pdb_catalog *catalog,
                                           pdb_strs *keys)
{
    struct pdb_arena *arena = blend->tally.arena;
    struct census census = {0};
    bool *is_counted;
    PDB_TRY(PDB_NEW(arena, catalog->label_sets.len, &is_counted));
    for (size_t i = 0; i < blend->tally.samples.keys.len; i++) {
        pdb_id label_set = blend->tally.samples.keys.items[i].label_set;
        if (!is_counted[label_set])
            PDB_TRY(count_values(arena, &census, catalog->label_sets.items[label_set]));
        is_counted[label_set] = true;
    }
    for (size_t key = 0; key < census.values.len; key++)
        if (census.values.items[key].keys.len > value_limit(census.keys.keys.items[key]))
            PDB_TRY(PDB_VEC_PUSH(arena, keys, census.keys.keys.items[key]));
    pdb_strs_sort_unique(keys);
    return NULL;
}

static struct pdb_error *omit_labels(struct pdb_blend *blend, const struct pdb_catalog *catalog,
                                     const pdb_strs *omitted, struct pdb_catalog *into)
{
    struct pdb_arena *arena = blend->tally.arena;
    pdb_label_list kept = {0};
    pdb_id *new_ids;
    PDB_TRY(pdb_arena_alloc_raw(arena, catalog->label_sets.len, sizeof *new_ids, &new_ids));
    for (size_t id = 0; id < catalog->label_sets.len; id++)
        new_ids[id] = PDB_NO_ID;

    for (size_t i = 0; i < blend->tally.samples.keys.len; i++) {
        pdb_id *label_set = &blend->tally.samples.keys.items[i].label_set;
        if (new_ids[*label_set] == PDB_NO_ID) {
            struct pdb_labels labels = catalog->label_sets.items[*label_set];
            kept.len = 0;
            for (size_t j = 0; j < labels.len; j++)
                if (pdb_strs_find(omitted, labels.items[j].key) == PDB_NOWHERE)
                    PDB_TRY(PDB_VEC_PUSH(arena, &kept, labels.items[j]));
            PDB_TRY(pdb_catalog_label_set(into, (struct pdb_labels){kept.items, kept.len}, &new_ids[*label_set]));
        }
        *label_set = new_ids[*label_set];
    }
    return NULL;
}

struct pdb_error *pdb_blend_finish(struct pdb_blend *blend, const struct pdb_catalog *catalog, const pdb_strs *omitted,
                                   struct pdb_catalog *into, struct pdb_samples *out)
{
    if (omitted->len > 0)
        PDB_TRY(omit_labels(blend, catalog, omitted, into));
    return pdb_samples_normalize(blend->tally.arena, &blend->tally.samples, blend->tally.samples.keys.items, out);
}

struct pdb_error *pdb_blend_outline(struct pdb_blend *blend, const struct pdb_catalog *catalog, const pdb_strs *omitted,
                                    struct pdb_catalog *into, struct pdb_samples *out)
{
    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, blend->tally.arena, catalog, into));
    import.by_function = true;
    for (size_t i = 0; i < blend->tally.samples.keys.len; i++) {
        struct pdb_sample *key = &blend->tally.samples.keys.items[i];
        PDB_TRY(pdb_import_scope(&import, key->scope, &key->scope));
        if (omitted->len == 0)
            PDB_TRY(pdb_import_label_set(&import, key->label_set, &key->label_set));
    }
    return pdb_blend_finish(blend, catalog, omitted, into, out);
}
