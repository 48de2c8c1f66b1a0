#include "query/merge/subtract.h"

#include <math.h>

#include "schema/import.h"
#include "schema/tally.h"

static pdb_sum column_sum(const struct pdb_samples *samples, size_t column)
{
    pdb_sum sum = 0;
    for (size_t i = 0; i < samples->keys.len; i++)
        sum += pdb_samples_row(samples, i)[column];
    return sum;
}

void pdb_normalize(struct pdb_profile *profile, const struct pdb_profile *base)
{
    struct pdb_samples *samples = &profile->samples;
    for (size_t column = 0; column < samples->width; column++) {
        pdb_sum sum = column_sum(samples, column);
        double ratio = sum ? (double)column_sum(&base->samples, column) / (double)sum : 0;
        for (size_t i = 0; i < samples->keys.len && ratio != 1; i++) {
            pdb_sum *value = &pdb_samples_row(samples, i)[column];
            *value = (pdb_sum)fmax(fmin(round((double)*value * ratio), 0x1p100), -0x1p100);
        }
    }
    pdb_samples_drop_zeros(samples);
}

struct pdb_error *pdb_subtract(struct pdb_profile *profile, const struct pdb_profile *base)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_tally tally = {.arena = profile->arena, .samples.width = profile->samples.width};
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        PDB_TRY(pdb_tally_add(&tally, profile->samples.keys.items[i], pdb_samples_row(&profile->samples, i), 1));

    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, &scratch, &base->catalog, &profile->catalog));
    for (size_t i = 0; i < base->samples.keys.len; i++) {
        struct pdb_sample key = base->samples.keys.items[i];
        PDB_TRY(pdb_import_sample(&import, &key));
        PDB_TRY(pdb_tally_add(&tally, key, pdb_samples_row(&base->samples, i), -1));
    }
    profile->samples = tally.samples;
    profile->summaries.len = 0;
    pdb_samples_drop_zeros(&profile->samples);
    return NULL;
}
