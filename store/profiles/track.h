/* A track is the profiles that share a series, a space and a header: those whose blocks can be added as they are. */
#pragma once

#include "store/db.h"
#include "store/store.h"

/** The times from `first` to `last`, both included. */
struct pdb_span {
    int64_t first, last;
};

struct pdb_track {
    int64_t id, series, space, header_id;
    int64_t outline; /* The space of its outlines, or 0. */
    int64_t profiles;
    struct pdb_span starts;          /* Of its profiles. */
    struct pdb_span changed;         /* Where profiles have come or gone since its rollups were last kept up. */
    const struct pdb_header *header; /* NULL until the caller loads it. */
};
typedef PDB_VEC(struct pdb_track) pdb_tracks;

/** Of the columns that select tracks, from `column` on. */
struct pdb_track pdb_track_of_row(const struct pdb_rows *rows, int column);
/* Both take one of the statements that select tracks. */
struct pdb_error *pdb_tracks_find(struct pdb_db *db, struct pdb_arena *arena, enum pdb_sql sql,
                                  struct pdb_params params, pdb_tracks *out);
/** Gives a track whose id is 0 if there is none. */
struct pdb_error *pdb_track_find(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_track *out);

/** Appends the track's rollups of one width that lie within the span, in order of time. */
struct pdb_error *pdb_track_rollups(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                    int64_t width, struct pdb_span span, pdb_parts *parts);

/** Which rollups may stand in for profiles. */
struct pdb_rollup_choice {
    size_t levels; /* The narrowest so many widths; 0 for none. */
    bool allows_outlines;
    bool needs_all_labels;
    pdb_strs needed_labels;
    int64_t step; /* As in a part filter. */
};

/** Appends parts that hold each of the track's profiles in the span exactly once. */
struct pdb_error *pdb_track_parts(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                  struct pdb_span span, const struct pdb_rollup_choice *choice, pdb_parts *parts);
