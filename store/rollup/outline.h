/* Outlines: rollups that know functions, but neither lines nor addresses.
 *
 * Each build has new addresses, so a year fills dozens of spaces with nearly the same calls. Once a space is sealed,
 * each of its tracks gets an outline for every bucket of the widest width. Their ids are those of an outline space,
 * which many builds share, so a report by function reads a long range without loading any of the sealed spaces. */
#pragma once

#include "store/rollup/rollup.h"

#define PDB_OUTLINE_WIDTH pdb_rollup_widths[PDB_ROLLUP_LEVELS - 1]

/** The track as its outlines see it: what finds and drops rollups then does so for them. */
static inline struct pdb_track pdb_track_outlined(struct pdb_track track)
{
    track.space = track.outline;
    return track;
}

/** If the track's space is sealed, sets track->outline to a space with room. */
struct pdb_error *pdb_outline_assign(struct pdb_db *db, struct pdb_track *track);
/** Drops all outlines of a track that has some, and their space if it was the last to use it. */
struct pdb_error *pdb_outline_drop(struct pdb_db *db, const struct pdb_track *track);
