/* Adds up the blocks of one track, to make a rollup or to check one. */
#pragma once

#include "schema/tally.h"
#include "store/store.h"

/** Start it as {.store, .tally = {.arena, .samples.width}}. */
struct pdb_blend {
    struct pdb_store *store;
    struct pdb_tally tally;
    struct pdb_samples last; /* The block that was added last. */
};

/** Adds the part's samples, times a sign of 1 or -1. */
struct pdb_error *pdb_blend_add(struct pdb_blend *blend, const struct pdb_part *part, int sign);
/** Appends the keys of the blend's labels that have too many values to be worth keeping, and sorts the list. */
struct pdb_error *pdb_blend_find_unbounded(const struct pdb_blend *blend, const struct pdb_catalog *catalog,
                                           pdb_strs *keys);
/** Gives normalized samples without the omitted labels. If there are any, label sets are interned in `into`. */
struct pdb_error *pdb_blend_finish(struct pdb_blend *blend, const struct pdb_catalog *catalog, const pdb_strs *omitted,
                                   struct pdb_catalog *into, struct pdb_samples *out);
/** The same without lines and addresses. Every id is then one of `into`. */
struct pdb_error *pdb_blend_outline(struct pdb_blend *blend, const struct pdb_catalog *catalog, const pdb_strs *omitted,
                                    struct pdb_catalog *into, struct pdb_samples *out);
