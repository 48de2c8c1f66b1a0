#include "store/ingest/increment.h"

#include "schema/import.h"
#include "schema/tally.h"

static bool have_same_metrics(const struct pdb_header *a, const struct pdb_header *b)
{
    if (a->metrics.len != b->metrics.len)
        return false;
    for (size_t i = 0; i < a->metrics.len; i++) {
        const struct pdb_metric *left = &a->metrics.items[i], *right = &b->metrics.items[i];
        if (!pdb_str_equal(left->name, right->name) || !pdb_str_equal(left->unit, right->unit) ||
            left->exponent != right->exponent)
            return false;
    }
    return true;
}

/* Also gives the samples' keys in the common catalog. */
static struct pdb_error *add_profile(struct pdb_tally *tally, struct pdb_catalog *common,
                                     const struct pdb_profile *profile, int sign, struct pdb_sample **keys)
{
    const struct pdb_samples *samples = &profile->samples;
    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, tally->arena, &profile->catalog, common));
    PDB_TRY(PDB_COPY(tally->arena, samples->keys.items, samples->keys.len, keys));
    for (size_t i = 0; i < samples->keys.len; i++) {
        PDB_TRY(pdb_import_sample(&import, &(*keys)[i]));
        PDB_TRY(pdb_tally_add(tally, (*keys)[i], pdb_samples_row(samples, i), sign));
    }
    return NULL;
}

static bool has_fallen(const struct pdb_samples *changes, const bool *is_cumulative)
{
    for (size_t i = 0; i < changes->values.len; i++)
        if (changes->values.items[i] < 0 && is_cumulative[i % changes->width])
            return true;
    return false;
}

/* Changes nothing if the process has restarted. */
static struct pdb_error *subtract(struct pdb_profile *now, const struct pdb_profile *before, const bool *is_cumulative,
                                  bool *has_restarted)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = now->arena->limit};
    struct pdb_tally changes = {.arena = &scratch, .samples.width = now->samples.width};
    struct pdb_catalog common;
    struct pdb_sample *old_keys, *keys;
    PDB_TRY(pdb_catalog_init(&common, &scratch));
    PDB_TRY(add_profile(&changes, &common, before, -1, &old_keys));
    PDB_TRY(add_profile(&changes, &common, now, 1, &keys));
    *has_restarted = has_fallen(&changes.samples, is_cumulative);
    if (*has_restarted)
        return NULL;

    for (size_t i = 0; i < now->samples.keys.len; i++) {
        pdb_sum *change;
        PDB_TRY(pdb_tally_row(&changes, keys[i], &change));
        for (size_t column = 0; column < now->samples.width; column++) {
            if (is_cumulative[column])
                pdb_samples_row(&now->samples, i)[column] = change[column];
            change[column] = 0; /* The first of several equal samples takes all. */
        }
    }
    if (before->time > 0 && now->time > before->time)
        now->duration = now->time - before->time;
    return NULL;
}

static void remove_metrics(struct pdb_profile *profile, const bool *is_removed)
{
    struct pdb_samples *samples = &profile->samples;
    size_t values = 0, metrics = 0;
    for (size_t i = 0; i < samples->values.len; i++)
        if (!is_removed[i % samples->width])
            samples->values.items[values++] = samples->values.items[i];
    for (size_t column = 0; column < samples->width; column++)
        if (!is_removed[column])
            profile->header.metrics.items[metrics++] = profile->header.metrics.items[column];
    samples->values.len = values;
    samples->width = profile->header.metrics.len = metrics;
}

struct pdb_error *pdb_profile_increment(struct pdb_profile *now, const struct pdb_profile *before,
                                        const bool *is_cumulative, bool *has_restarted)
{
    *has_restarted = before && !have_same_metrics(&now->header, &before->header);
    if (before && !*has_restarted)
        PDB_TRY(subtract(now, before, is_cumulative, has_restarted));
    if (!before || *has_restarted)
        remove_metrics(now, is_cumulative);
    if (now->samples.width == 0)
        return NULL;
    pdb_samples_drop_zeros(&now->samples);
    return pdb_profile_finish(now);
}
