/* Adds up samples of equal scope and label set, in order of first arrival. */
#pragma once

#include "schema/profile.h"

/** Start it as {.arena = arena, .samples.width = metrics}. */
struct pdb_tally {
    struct pdb_arena *arena;
    struct pdb_samples samples;
    pdb_ids first_rows;     /* By scope: its first row, plus one. Most scopes have one label set and need no more. */
    struct pdb_index other; /* The remaining rows. */
    size_t closed_rows;     /* So many, from the start, are added to no more. */
};

struct pdb_error *pdb_tally_find_row(struct pdb_tally *tally, struct pdb_sample key, pdb_sum **values);

/** Gives the key's row to add to, zeros at first. It is valid until the next call. */
static inline struct pdb_error *pdb_tally_row(struct pdb_tally *tally, struct pdb_sample key, pdb_sum **values)
{
    pdb_id first = key.scope < tally->first_rows.len ? tally->first_rows.items[key.scope] : 0;
    if (!first || tally->samples.keys.items[first - 1].label_set != key.label_set)
        return pdb_tally_find_row(tally, key, values);
    *values = pdb_samples_row(&tally->samples, first - 1);
    return NULL;
}

/** Adds a row of values, each times `sign`. */
struct pdb_error *pdb_tally_add(struct pdb_tally *tally, struct pdb_sample key, const pdb_sum *values, int sign);

/** From now on, keys get new rows. That keeps look-ups cheap where the earlier keys will hardly come again. */
void pdb_tally_start_afresh(struct pdb_tally *tally);

/** Removes the samples whose values are all 0. Not for a tally that is still in use. */
void pdb_samples_drop_zeros(struct pdb_samples *samples);
