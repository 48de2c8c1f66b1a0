#include "schema/tally.h"

struct pdb_error *pdb_tally_find_row(struct pdb_tally *tally, struct pdb_sample key, pdb_sum **values)
{
    struct pdb_samples *samples = &tally->samples;
    pdb_id next_row = (pdb_id)samples->keys.len;
    if (key.scope >= tally->first_rows.len)
        PDB_TRY(PDB_VEC_RESIZE(tally->arena, &tally->first_rows, PDB_MAX(2 * tally->first_rows.len, key.scope + 1)));
    if (!tally->first_rows.items[key.scope]) {
        PDB_TRY(pdb_samples_append(tally->arena, samples, key, values));
        tally->first_rows.items[key.scope] = next_row + 1;
        return NULL;
    }

    struct pdb_probe probe;
    uint64_t hash = pdb_hash_int(0, (uint64_t)key.scope << 32 | key.label_set);
    PDB_TRY(pdb_index_probe(tally->arena, &tally->other, hash, &probe));
    for (pdb_id row; pdb_probe_next(&probe, &row);) {
        if (samples->keys.items[row].scope == key.scope && samples->keys.items[row].label_set == key.label_set) {
            *values = pdb_samples_row(samples, row);
            return NULL;
        }
    }
    PDB_TRY(pdb_samples_append(tally->arena, samples, key, values));
    pdb_probe_insert(&probe, next_row);
    return NULL;
}

struct pdb_error *pdb_tally_add(struct pdb_tally *tally, struct pdb_sample key, const pdb_sum *values, int sign)
{
    pdb_sum *sums;
    PDB_TRY(pdb_tally_row(tally, key, &sums));
    for (size_t column = 0; column < tally->samples.width; column++)
        sums[column] += sign * values[column];
    return NULL;
}

void pdb_tally_start_afresh(struct pdb_tally *tally)
{
    for (; tally->closed_rows < tally->samples.keys.len; tally->closed_rows++)
        tally->first_rows.items[tally->samples.keys.items[tally->closed_rows].scope] = 0;
    pdb_arena_discard(tally->arena, tally->other.slots, tally->other.cap * sizeof *tally->other.slots);
    tally->other = (struct pdb_index){0};
}

void pdb_samples_drop_zeros(struct pdb_samples *samples)
{
    size_t kept = 0;
    for (size_t i = 0; i < samples->keys.len; i++)
        if (!pdb_samples_is_zero(samples, i))
            pdb_samples_keep(samples, i, &kept);
    pdb_samples_truncate(samples, kept);
}
