#include "query/merge/totals.h"

static struct pdb_error *add_groups(struct pdb_totals *totals, const struct pdb_loaded *part)
{
    const struct pdb_profile *profile = part->profile;
    pdb_id *groups, last = 0;
    PDB_TRY(pdb_groups_of_label_sets(profile->arena, &profile->catalog, &groups));
    for (size_t id = 0; id < profile->catalog.label_sets.len; id++)
        last = PDB_MAX(last, groups[id]);
    PDB_TRY(PDB_VEC_RESIZE(totals->arena, &totals->group_sizes, PDB_MAX(totals->group_sizes.len, last + 1)));
    for (size_t i = 0; i < profile->samples.keys.len && last; i++)
        totals->group_sizes.items[groups[profile->samples.keys.items[i].label_set]] +=
            pdb_sum_abs(pdb_samples_row(&profile->samples, i)[part->metric]);
    return NULL;
}

struct pdb_error *pdb_totals_add(struct pdb_totals *totals, const struct pdb_loaded *part)
{
    const struct pdb_catalog *catalog = &part->profile->catalog;
    const struct pdb_samples *samples = &part->profile->samples;
    bool *is_base;
    PDB_TRY(PDB_NEW(part->profile->arena, catalog->label_sets.len, &is_base));
    for (size_t id = 0; id < catalog->label_sets.len; id++)
        is_base[id] = pdb_str_is(pdb_labels_text(catalog->label_sets.items[id], PDB_STR(PDB_BASE_LABEL)), "true");

    for (size_t side = 0; side < PDB_COUNT_OF(totals->sizes); side++)
        PDB_TRY(PDB_VEC_RESIZE(totals->arena, &totals->sizes[side], samples->width));
    for (size_t i = 0; i < samples->keys.len; i++) {
        bool side = is_base[samples->keys.items[i].label_set];
        const pdb_sum *row = pdb_samples_row(samples, i);
        for (size_t column = 0; column < samples->width; column++)
            totals->sizes[side].items[column] += pdb_sum_abs(row[column]);
        totals->divisors[side] += row[0];
    }
    return totals->has_groups ? add_groups(totals, part) : NULL;
}

void pdb_totals_finish(struct pdb_totals *totals, struct pdb_loaded *loaded)
{
    const pdb_sum *of_base = totals->sizes[1].items;
    loaded->totals = totals->sizes[0].items;
    for (size_t column = 0; column < totals->sizes[0].len; column++)
        if (of_base[column])
            loaded->totals[column] = of_base[column];
    loaded->total = loaded->totals[loaded->metric];
    loaded->total_divisor = totals->divisors[1] + (of_base[loaded->metric] ? 0 : totals->divisors[0]);
    loaded->group_totals.items = totals->group_sizes.items;
    loaded->group_totals.len = loaded->group_totals.cap = totals->group_sizes.len;
}
