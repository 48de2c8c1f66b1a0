#include "schema/profile.h"

#include <math.h>

#include "base/interner.h"

enum { KEPT_DIGITS = 12 };

struct pdb_error *pdb_profile_new(struct pdb_arena *arena, struct pdb_profile **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    (*out)->arena = arena;
    return pdb_catalog_init(&(*out)->catalog, arena);
}

static bool is_level(struct pdb_str kind, struct pdb_str name)
{
    static const char *const counts[] = {"goroutine", "goroutines", "goroutineleak",
                                         "thread",    "threads",    "threadcreate"};
    for (size_t i = 0; i < PDB_COUNT_OF(counts); i++)
        if (pdb_str_is(name, counts[i]))
            return true;
    if (pdb_str_is(name, "space") || pdb_str_is(name, "objects"))
        return pdb_str_is(kind, "memory");
    return pdb_str_starts_with(name, PDB_STR("inuse")) || pdb_str_starts_with(name, PDB_STR("live"));
}

struct pdb_error *pdb_profile_add_metric(struct pdb_profile *profile, struct pdb_str kind, struct pdb_str name,
                                         struct pdb_str unit)
{
    struct pdb_metric metric = {.kind = kind, .name = name, .unit = unit, .is_level = is_level(kind, name)};
    PDB_TRY(PDB_VEC_PUSH(profile->arena, &profile->header.metrics, metric));
    profile->samples.width++;
    return NULL;
}

struct pdb_error *pdb_samples_append(struct pdb_arena *arena, struct pdb_samples *samples, struct pdb_sample key,
                                     pdb_sum **values)
{
    PDB_TRY(PDB_VEC_RESERVE(arena, &samples->keys, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &samples->values, (samples->keys.len + 1) * samples->width));
    *values = pdb_samples_row(samples, samples->keys.len);
    samples->keys.items[samples->keys.len++] = key;
    return NULL;
}

struct pdb_error *pdb_profile_add_sample(struct pdb_profile *profile, pdb_id scope, pdb_id label_set, pdb_sum **values)
{
    return pdb_samples_append(profile->arena, &profile->samples, (struct pdb_sample){scope, label_set}, values);
}

static struct pdb_error *add_keys(struct pdb_arena *arena, struct pdb_str_interner *keys, const struct pdb_labels *sets,
                                  size_t count)
{
    pdb_id ignored;
    for (size_t set = 0; set < count; set++)
        for (size_t i = 0; i < sets[set].len; i++)
            PDB_TRY(pdb_intern_str(arena, keys, sets[set].items[i].key, &ignored));
    return NULL;
}

struct pdb_error *pdb_profile_finish(struct pdb_profile *profile)
{
    struct pdb_header *header = &profile->header;
    const struct pdb_catalog *catalog = &profile->catalog;

    header->mappings.len = 0;
    for (size_t id = 1; id < catalog->mappings.len; id++)
        PDB_TRY(PDB_VEC_PUSH(profile->arena, &header->mappings, catalog->mappings.items[id]));

    struct pdb_str_interner keys = {0};
    PDB_TRY(add_keys(profile->arena, &keys, catalog->label_sets.items, catalog->label_sets.len));
    PDB_TRY(add_keys(profile->arena, &keys, header->roster.items, header->roster.len));
    header->label_keys = keys.keys;
    pdb_strs_sort_unique(&header->label_keys);

    for (size_t column = 0; column < header->metrics.len; column++) {
        bool has_negative = false;
        for (size_t i = 0; i < profile->samples.keys.len; i++)
            has_negative |= pdb_samples_row(&profile->samples, i)[column] < 0;
        header->metrics.items[column].has_negative = has_negative;
    }
    return NULL;
}

static struct pdb_error *copy_in_place(struct pdb_arena *arena, struct pdb_str *str)
{
    return pdb_str_copy(arena, *str, str);
}

static struct pdb_error *copy_list_in_place(struct pdb_arena *arena, pdb_strs *list)
{
    PDB_TRY(PDB_VEC_CLONE(arena, list));
    for (size_t i = 0; i < list->len; i++)
        PDB_TRY(copy_in_place(arena, &list->items[i]));
    return NULL;
}

struct pdb_error *pdb_header_copy(struct pdb_arena *arena, const struct pdb_header *header, struct pdb_header *out)
{
    *out = *header;
    struct pdb_str *texts[] = {&out->default_metric, &out->period_type, &out->period_unit,
                               &out->drop_frames,    &out->keep_frames, &out->doc_url};
    for (size_t i = 0; i < PDB_COUNT_OF(texts); i++)
        PDB_TRY(copy_in_place(arena, texts[i]));
    PDB_TRY(PDB_VEC_CLONE(arena, &out->metrics));
    for (size_t i = 0; i < out->metrics.len; i++) {
        PDB_TRY(copy_in_place(arena, &out->metrics.items[i].kind));
        PDB_TRY(copy_in_place(arena, &out->metrics.items[i].name));
        PDB_TRY(copy_in_place(arena, &out->metrics.items[i].unit));
    }
    PDB_TRY(PDB_VEC_CLONE(arena, &out->mappings));
    for (size_t i = 0; i < out->mappings.len; i++) {
        PDB_TRY(copy_in_place(arena, &out->mappings.items[i].file));
        PDB_TRY(copy_in_place(arena, &out->mappings.items[i].build_id));
    }
    PDB_TRY(PDB_VEC_CLONE(arena, &out->roster));
    for (size_t i = 0; i < out->roster.len; i++)
        PDB_TRY(pdb_labels_copy(arena, out->roster.items[i], &out->roster.items[i]));
    PDB_TRY(copy_list_in_place(arena, &out->comments));
    return copy_list_in_place(arena, &out->label_keys);
}

struct pdb_error *pdb_metric_full_name(struct pdb_arena *arena, const struct pdb_metric *metric, struct pdb_str *out)
{
    return pdb_str_join(arena, (struct pdb_str[]){metric->kind, metric->name}, 2, PDB_STR(":"), out);
}

size_t pdb_header_default_metric(const struct pdb_header *header)
{
    for (size_t i = 0; i < header->metrics.len && header->default_metric.len; i++)
        if (pdb_str_equal(header->metrics.items[i].name, header->default_metric))
            return i;
    return header->metrics.len - 1;
}

int pdb_metric_exponent_for(double total)
{
    if (total == 0 || !isfinite(total))
        return 0;
    int digits_before_point = (int)floor(log10(fabs(total))) + 1;
    return PDB_MAX(PDB_MIN(digits_before_point - KEPT_DIGITS, 0), -PDB_MAX_EXPONENT);
}
