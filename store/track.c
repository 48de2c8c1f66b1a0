/* Finds the parts that answer a query: the widest rollups that fit, narrower ones for the gaps between them, and last
 * single profiles. Each step is a search in an index, so the cost follows the parts that are found. */
#include "store/track.h"

#include <inttypes.h>

#include "base/interner.h"
#include "store/reader.h"
#include "store/rollup/outline.h"
#include "store/rollup/rollup.h"

typedef PDB_VEC(struct pdb_span) spans;

static struct pdb_track track_of_row(const struct pdb_rows *rows)
{
    return (struct pdb_track){
        .id = pdb_rows_int(rows, 0),
        .series = pdb_rows_int(rows, 1),
        .space = pdb_rows_int(rows, 2),
        .header_id = pdb_rows_int(rows, 3),
        .profiles = pdb_rows_int(rows, 4),
        .starts = {pdb_rows_int(rows, 5), pdb_rows_int(rows, 6)},
        .changed = {pdb_rows_int(rows, 7), pdb_rows_int(rows, 8)},
        .outline = pdb_rows_int(rows, 9),
    };
}

struct pdb_error *pdb_tracks_find(struct pdb_db *db, struct pdb_arena *arena, enum pdb_sql sql,
                                  struct pdb_params params, pdb_tracks *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(arena, out, track_of_row(&rows)));
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_track_find(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_track *out)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    *out = pdb_rows_next(&rows) ? track_of_row(&rows) : (struct pdb_track){0};
    return pdb_rows_finish(&rows);
}

static struct pdb_part profile_of_row(const struct pdb_track *track, const struct pdb_rows *rows)
{
    int64_t time = pdb_rows_int(rows, 1);
    return (struct pdb_part){
        .id = pdb_rows_int(rows, 0),
        .series = track->series,
        .space = track->space,
        .header = track->header,
        .profiles = 1,
        .first_time = time,
        .last_time = time,
        .duration = pdb_rows_int(rows, 2),
        .work = pdb_rows_int(rows, 3),
        .order = (uint64_t)pdb_rows_int(rows, 4),
    };
}

static struct pdb_error *add_profiles(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                      struct pdb_span span, pdb_parts *parts)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_PROFILES_OF_TRACK,
                         PDB_PARAMS(PDB_INT(track->id), PDB_INT(span.first), PDB_INT(span.last)), &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(arena, parts, profile_of_row(track, &rows)));
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_track_rollups(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                    int64_t width, struct pdb_span span, pdb_parts *parts)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(
        db, PDB_SQL_ROLLUPS_OF_TRACK,
        PDB_PARAMS(PDB_INT(track->space), PDB_INT(track->id), PDB_INT(width), PDB_INT(span.first), PDB_INT(span.last)),
        &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_part rollup = {
            .id = pdb_rows_int(&rows, 0),
            .is_rollup = true,
            .series = track->series,
            .space = track->space,
            .header = track->header,
            .first_time = pdb_rows_int(&rows, 1),
            .last_time = pdb_rows_int(&rows, 2),
            .width = width,
        };
        PDB_TRY(pdb_part_error(pdb_rollup_unpack_facts(arena, pdb_rows_bytes(&rows, 3), &rollup), &rollup));
        PDB_TRY(PDB_VEC_PUSH(arena, parts, rollup));
    }
    return pdb_rows_finish(&rows);
}

static bool has_needed_labels(const struct pdb_part *rollup, const struct pdb_rollup_choice *choice)
{
    for (size_t i = 0; i < rollup->omitted_labels.len; i++)
        if (choice->needs_all_labels ||
            pdb_strs_find(&choice->needed_labels, rollup->omitted_labels.items[i]) != PDB_NOWHERE)
            return false;
    return true;
}

static bool fits_step(const struct pdb_part *rollup, int64_t step)
{
    return step == 0 || pdb_time_step(rollup->first_time, step) == pdb_time_step(rollup->last_time, step);
}

/* Of the rollups from `start` on, keeps those that may be used, and appends the rest of the span to the gaps. */
static struct pdb_error *keep_usable(struct pdb_arena *arena, const struct pdb_rollup_choice *choice,
                                     struct pdb_span rest, size_t start, pdb_parts *parts, spans *gaps)
{
    size_t end = parts->len;
    parts->len = start;
    for (size_t i = start; i < end; i++) {
        struct pdb_part rollup = parts->items[i];
        if (rollup.first_time < rest.first || !has_needed_labels(&rollup, choice) || !fits_step(&rollup, choice->step))
            continue;
        parts->items[parts->len++] = rollup;
        if (rollup.first_time > rest.first)
            PDB_TRY(PDB_VEC_PUSH(arena, gaps, (struct pdb_span){rest.first, rollup.first_time - 1}));
        if (rollup.last_time == rest.last)
            return NULL;
        rest.first = rollup.last_time + 1;
    }
    return PDB_VEC_PUSH(arena, gaps, rest);
}

/* Fills the gaps from *next on with rollups of one width, and appends what those leave of them. */
static struct pdb_error *fill_gaps(struct pdb_db *db, struct pdb_arena *arena, struct pdb_track track, int64_t width,
                                   const struct pdb_rollup_choice *choice, spans *gaps, size_t *next, pdb_parts *parts)
{
    for (size_t end = gaps->len; *next < end; ++*next) {
        size_t start = parts->len;
        PDB_TRY(pdb_track_rollups(db, arena, &track, width, gaps->items[*next], parts));
        PDB_TRY(keep_usable(arena, choice, gaps->items[*next], start, parts, gaps));
    }
    return NULL;
}

struct pdb_error *pdb_track_parts(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                  struct pdb_span span, const struct pdb_rollup_choice *choice, pdb_parts *parts)
{
    spans gaps = {0}; /* A queue: each width takes the gaps that the one before has left. */
    size_t next = 0;
    if (choice->levels)
        span = (struct pdb_span){PDB_MAX(span.first, track->starts.first), PDB_MIN(span.last, track->starts.last)};
    PDB_TRY(PDB_VEC_PUSH(arena, &gaps, span));
    if (choice->allows_outlines && track->outline)
        PDB_TRY(fill_gaps(db, arena, pdb_track_outlined(*track), PDB_OUTLINE_WIDTH, choice, &gaps, &next, parts));
    for (size_t level = track->profiles < PDB_MIN_ROLLUP_PROFILES ? 0 : choice->levels; level-- > 0;)
        PDB_TRY(fill_gaps(db, arena, *track, pdb_rollup_widths[level], choice, &gaps, &next, parts));
    for (; next < gaps.len; next++)
        PDB_TRY(add_profiles(db, arena, track, gaps.items[next], parts));
    return NULL;
}

/* The headers of one listing, each read once. */
struct headers {
    struct pdb_int_interner ids;
    PDB_VEC(const struct pdb_header *) by_index;
};

static struct pdb_error *share_header(struct pdb_store *store, struct pdb_arena *arena, struct headers *headers,
                                      struct pdb_track *track)
{
    pdb_id index;
    PDB_TRY(pdb_intern_int(arena, &headers->ids, (uint64_t)track->header_id, &index));
    if (index == headers->by_index.len) {
        PDB_TRY(pdb_store_header(store, arena, track->header_id, &track->header));
        PDB_TRY(PDB_VEC_PUSH(arena, &headers->by_index, track->header));
    }
    track->header = headers->by_index.items[index];
    return NULL;
}

static bool has_negative_values(const struct pdb_header *header)
{
    for (size_t i = 0; i < header->metrics.len; i++)
        if (header->metrics.items[i].has_negative)
            return true;
    return false;
}

struct pdb_error *pdb_store_parts(struct pdb_store *store, struct pdb_arena *arena,
                                  const struct pdb_part_filter *filter, pdb_parts *parts)
{
    if (filter->range.from >= filter->range.to)
        return NULL;
    /* The end of time includes its last instant, so that no profile is out of reach. */
    struct pdb_span span = {filter->range.from, filter->range.to - (filter->range.to < INT64_MAX)};
    struct pdb_rollup_choice choice = {.levels = filter->allow_rollups ? PDB_ROLLUP_LEVELS : 0,
                                       .allows_outlines = filter->allow_rollups && filter->by_function,
                                       .needs_all_labels = filter->needs_all_labels,
                                       .needed_labels = filter->needed_labels,
                                       .step = filter->step};
    struct headers headers = {0};
    pdb_tracks tracks = {0};
    for (size_t i = 0; i < filter->series_count; i++)
        PDB_TRY(pdb_tracks_find(store->db, arena, PDB_SQL_TRACKS_OF_SERIES,
                                PDB_PARAMS(PDB_INT(filter->series[i]), PDB_INT(span.first), PDB_INT(span.last)),
                                &tracks));
    for (size_t i = 0; i < tracks.len; i++) {
        PDB_TRY(share_header(store, arena, &headers, &tracks.items[i]));
        /* A sample cancels those of other tracks only if they have kept their labels. */
        choice.needs_all_labels |= has_negative_values(tracks.items[i].header);
    }
    for (size_t i = 0; i < tracks.len; i++)
        PDB_TRY(pdb_track_parts(store->db, arena, &tracks.items[i], span, &choice, parts));
    return NULL;
}

struct pdb_error *pdb_store_profile(struct pdb_store *store, struct pdb_arena *arena, int64_t id, struct pdb_part *out)
{
    struct pdb_track track;
    PDB_TRY(pdb_track_find(store->db, PDB_SQL_TRACK_OF_PROFILE, PDB_PARAMS(PDB_INT(id)), &track));
    if (!track.id)
        return pdb_error_new(PDB_NOT_FOUND, "no stored profile has the id @%" PRId64, id);
    PDB_TRY(pdb_error_wrap(pdb_store_header(store, arena, track.header_id, &track.header), "profile @%" PRId64, id));

    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(store->db, PDB_SQL_GET_PROFILE, PDB_PARAMS(PDB_INT(id)), &rows));
    *out = profile_of_row(&track, &rows);
    return NULL;
}
