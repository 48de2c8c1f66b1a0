/* The content of a block of samples, for profiles and rollups alike. */
#pragma once

#include "base/out.h"
#include "schema/profile.h"

/** Gives the samples as a block holds them: sorted by label set and scope, equal ones added, all-zero ones dropped.
 * `keys` stands in for the keys of `samples`. */
struct pdb_error *pdb_samples_normalize(struct pdb_arena *arena, const struct pdb_samples *samples,
                                        const struct pdb_sample *keys, struct pdb_samples *out);
/** The samples must be normalized. */
struct pdb_error *pdb_samples_pack(struct pdb_arena *arena, const struct pdb_samples *samples, struct pdb_str *out);

struct pdb_block_columns {
    size_t stored;        /* The number that the block must have. */
    const size_t *wanted; /* NULL for all, in their order. */
    size_t count;
};

/** Replaces *out, reusing its memory. Ids are checked against the catalog. */
struct pdb_error *pdb_samples_unpack(struct pdb_arena *arena, struct pdb_str content, const struct pdb_catalog *catalog,
                                     struct pdb_block_columns columns, struct pdb_samples *out);

/** The sum of a metric's absolute values. */
pdb_sum pdb_samples_total(const struct pdb_samples *samples, size_t metric);
/** The total of each metric. */
struct pdb_error *pdb_totals_pack(struct pdb_arena *arena, const struct pdb_samples *samples, struct pdb_str *out);
struct pdb_error *pdb_totals_unpack(struct pdb_arena *arena, struct pdb_str content, size_t count, pdb_sum **out);
