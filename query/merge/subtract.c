#include "query/merge/subtract.h"

#include <math.h>

#include "schema/import.h"
#include "schema/tally.h"

void pdb_samples_sum(const struct pdb_samples *samples, pdb_sum *sums)
{
    for (size_t i = 0; i < samples->keys.len; i++)
        for (size_t column = 0; column < samples->width; column++)
            sums[column] += pdb_samples_row(samples, i)[column];
}

void pdb_normalize(struct pdb_profile *profile, const pdb_sum *sums, const pdb_sum *base_sums)
{
    const double limit = 0x1p100; /* Millions of these are yet to be added up. */
    struct pdb_samples *samples = &profile->samples;
    for (size_t column = 0; column < samples->width; column++) {
        double ratio = sums[column] ? (double)base_sums[column] / (double)sums[column] : 0;
        for (size_t i = 0; i < samples->keys.len && ratio != 1; i++) {
            pdb_sum *value = &pdb_samples_row(samples, i)[column];
            *value = pdb_sum_within(round((double)*value * ratio), limit);
        }
    }
    pdb_samples_drop_zeros(samples);
}

struct pdb_error *pdb_profile_add(struct pdb_profile *profile, const struct pdb_profile *other, int sign)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_tally tally = {.arena = profile->arena, .samples.width = profile->samples.width};
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        PDB_TRY(pdb_tally_add(&tally, profile->samples.keys.items[i], pdb_samples_row(&profile->samples, i), 1));

    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, &scratch, &other->catalog, &profile->catalog));
    for (size_t i = 0; i < other->samples.keys.len; i++) {
        struct pdb_sample key = other->samples.keys.items[i];
        PDB_TRY(pdb_import_sample(&import, &key));
        PDB_TRY(pdb_tally_add(&tally, key, pdb_samples_row(&other->samples, i), sign));
    }
    profile->samples = tally.samples;
    profile->summaries.len = 0;
    pdb_samples_drop_zeros(&profile->samples);
    return NULL;
}
