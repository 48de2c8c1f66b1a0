/* Averaging over time. A level, such as the heap in use, is summed over the series alive at each moment, and that sum
 * is averaged over the moments at which any was alive. This comes down to one weight for each series:
 *
 *     weight = time that the series was alive / time that any series was alive / its number of profiles
 *
 * A series is alive from its first profile until one step after its last, a step being the mean time between profiles.
 * Among series whose times overlap, one that starts less than a step after the first, or ends less than a step before
 * the last, is taken to start or end with it: scrapes are spread over the step, so that is no sign of its absence. */
#pragma once

#include "query/select/piece.h"

/** Weights are fixed-point numbers, and this is 1. */
#define PDB_UNIT_WEIGHT ((pdb_sum)1 << 62)

/** Sets each piece's level_weight. The store, which may be NULL, is asked about series that have a single piece. */
struct pdb_error *pdb_levels_weigh(struct pdb_arena *arena, struct pdb_store *store, pdb_pieces *pieces);
/** Gives the weight 1 to the newest profile of each series that is alive at the end, and 0 to the rest. No piece may be
 * a rollup. */
struct pdb_error *pdb_levels_weigh_last(struct pdb_arena *arena, struct pdb_store *store, pdb_pieces *pieces);

/** Turns a column of weighted sums into whole values, carrying each remainder on to the next sample in the order, so
 * that rare stacks are not all rounded away. Every stretch of the order is then within 1 of its true sum. */
void pdb_levels_round(struct pdb_samples *samples, const pdb_id *order, size_t column);
