/* Keeps rollups up, inside the writer's transactions. */
#pragma once

#include "store/profiles/track.h"

/** Counts a profile that joins (1) or leaves (-1) a track, which is given as it was before. */
struct pdb_error *pdb_rollups_note_change(struct pdb_db *db, const struct pdb_track *track, int sign, int64_t time,
                                          size_t sample_count);
/** Call it when a space is sealed, so that its tracks get outlines. */
struct pdb_error *pdb_rollups_note_sealing(struct pdb_db *db, int64_t space);

enum pdb_upkeep {
    PDB_UPKEEP_EARNED, /* Of the tracks whose changes have paid for it. */
    PDB_UPKEEP_ALL,    /* Of every track with enough changes. */
};

struct pdb_error *pdb_rollups_keep_up(struct pdb_store *store, enum pdb_upkeep upkeep);
/** Drops every rollup, and marks all profiles as changed. */
struct pdb_error *pdb_rollups_reset(struct pdb_db *db);
