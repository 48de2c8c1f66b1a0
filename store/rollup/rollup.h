/* Rollups: blocks of a track that are added up in advance, at most one for each bucket of each width.
 *
 * One rule makes them exact: a rollup holds just the profiles of its track that start from its first time to its last.
 * A newer profile lies after that span and breaks nothing. A late or removed one drops the rollups around it, in the
 * same transaction. Everything else decides only how fast queries are. */
#pragma once

#include "store/profiles/track.h"

enum { PDB_ROLLUP_LEVELS = 5, PDB_MIN_ROLLUP_PROFILES = 16 };

/** Narrowest first; each divides the next. Buckets are counted from the Unix epoch. */
extern const int64_t pdb_rollup_widths[PDB_ROLLUP_LEVELS];

struct pdb_span pdb_bucket_around(int64_t time, int64_t width);

/** Describes the rollup of parts, which are in the order of pdb_parts_sort. Leaves its width and omitted labels out. */
struct pdb_part pdb_rollup_describe(const struct pdb_part *parts, size_t count);
/** By time, then by content. */
void pdb_parts_sort(pdb_parts *parts);

/* A rollup's facts are what a listing needs beside its times. */
struct pdb_error *pdb_rollup_pack_facts(struct pdb_arena *arena, const struct pdb_part *rollup, struct pdb_str *out);
struct pdb_error *pdb_rollup_unpack_facts(struct pdb_arena *arena, struct pdb_str facts, struct pdb_part *rollup);
