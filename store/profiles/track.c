/* Finds the parts that answer a query: the widest rollups that fit, narrower ones for the gaps between them, and last
 * single profiles. Each step is a search in an index, so the cost follows the parts that are found.
 * All tracks take each step together, which is then one trip to a cluster. */
#include "store/profiles/track.h"

#include <inttypes.h>

#include "base/interner.h"
#include "store/reader.h"
#include "store/rollup/outline.h"
#include "store/rollup/rollup.h"

/* A span of a track for which no part has been found yet. */
struct gap {
    const struct pdb_track *track;
    struct pdb_span span;
};

struct search {
    struct pdb_db *db;
    struct pdb_arena *arena;
    const struct pdb_rollup_choice *choice;
    pdb_parts *parts;
    PDB_VEC(struct gap) gaps, rest; /* Before the present step, and after it. */
};

/* The step before the widest rollups. */
enum { OUTLINES = PDB_ROLLUP_LEVELS };

#define SPAN_PARAMS(id, span) PDB_PARAMS(PDB_INT(id), PDB_INT((span).first), PDB_INT((span).last))
#define ROLLUP_PARAMS(track, width, span) \
    PDB_PARAMS(PDB_INT((track).space), PDB_INT((track).id), PDB_INT(width), PDB_INT((span).first), PDB_INT((span).last))

struct pdb_track pdb_track_of_row(const struct pdb_rows *rows, int column)
{
    return (struct pdb_track){
        .id = pdb_rows_int(rows, column),
        .series = pdb_rows_int(rows, column + 1),
        .space = pdb_rows_int(rows, column + 2),
        .header_id = pdb_rows_int(rows, column + 3),
        .profiles = pdb_rows_int(rows, column + 4),
        .starts = {pdb_rows_int(rows, column + 5), pdb_rows_int(rows, column + 6)},
        .changed = {pdb_rows_int(rows, column + 7), pdb_rows_int(rows, column + 8)},
        .outline = pdb_rows_int(rows, column + 9),
    };
}

struct pdb_error *pdb_tracks_find(struct pdb_db *db, struct pdb_arena *arena, enum pdb_sql sql,
                                  struct pdb_params params, pdb_tracks *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(arena, out, pdb_track_of_row(&rows, 0)));
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_track_find(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_track *out)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    *out = pdb_rows_next(&rows) ? pdb_track_of_row(&rows, 0) : (struct pdb_track){0};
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

static struct pdb_error *add_profiles(const struct search *search, struct gap gap)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(search->db, PDB_SQL_PROFILES_OF_TRACK, SPAN_PARAMS(gap.track->id, gap.span), &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(search->arena, search->parts, profile_of_row(gap.track, &rows)));
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_track_rollups(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                    int64_t width, struct pdb_span span, pdb_parts *parts)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_ROLLUPS_OF_TRACK, ROLLUP_PARAMS(*track, width, span), &rows));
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

/* Of the rollups from `start` on, keeps those that may be used, and notes what they leave of the gap. */
static struct pdb_error *keep_usable(struct search *search, struct gap gap, size_t start)
{
    pdb_parts *parts = search->parts;
    size_t end = parts->len;
    parts->len = start;
    for (size_t i = start; i < end; i++) {
        struct pdb_part rollup = parts->items[i];
        if (rollup.first_time < gap.span.first || !has_needed_labels(&rollup, search->choice) ||
            !fits_step(&rollup, search->choice->step))
            continue;
        parts->items[parts->len++] = rollup;
        if (rollup.first_time > gap.span.first)
            PDB_TRY(PDB_VEC_PUSH(search->arena, &search->rest,
                                 (struct gap){gap.track, {gap.span.first, rollup.first_time - 1}}));
        if (rollup.last_time == gap.span.last)
            return NULL;
        gap.span.first = rollup.last_time + 1;
    }
    return PDB_VEC_PUSH(search->arena, &search->rest, gap);
}

/* No rollup is made of profiles that one of the next narrower width could hold. */
static bool may_hold_rollup(struct gap gap, size_t level)
{
    if (level == OUTLINES)
        return gap.track->outline != 0;
    return gap.track->profiles >= PDB_MIN_ROLLUP_PROFILES &&
           (level == 0 || gap.span.last > pdb_bucket_around(gap.span.first, pdb_rollup_widths[level - 1]).last);
}

static struct pdb_track owner_of_rollups(struct gap gap, size_t level)
{
    return level == OUTLINES ? pdb_track_outlined(*gap.track) : *gap.track;
}

static struct pdb_error *fill_gaps(struct search *search, size_t level)
{
    int64_t width = level == OUTLINES ? PDB_OUTLINE_WIDTH : pdb_rollup_widths[level];
    const struct gap *gaps = search->gaps.items;
    for (size_t i = 0; i < search->gaps.len; i++) {
        struct pdb_track owner = owner_of_rollups(gaps[i], level);
        if (may_hold_rollup(gaps[i], level))
            pdb_db_expect(search->db, PDB_SQL_ROLLUPS_OF_TRACK, ROLLUP_PARAMS(owner, width, gaps[i].span));
    }
    for (size_t i = 0; i < search->gaps.len; i++) {
        struct pdb_track owner = owner_of_rollups(gaps[i], level);
        size_t start = search->parts->len;
        if (may_hold_rollup(gaps[i], level))
            PDB_TRY(pdb_track_rollups(search->db, search->arena, &owner, width, gaps[i].span, search->parts));
        PDB_TRY(keep_usable(search, gaps[i], start));
    }
    __typeof__(search->gaps) filled = search->gaps;
    search->gaps = search->rest;
    search->rest = filled;
    search->rest.len = 0;
    return NULL;
}

static struct pdb_error *find_parts(struct search *search, const struct pdb_track *tracks, size_t count,
                                    struct pdb_span span)
{
    for (size_t i = 0; i < count; i++) {
        struct gap gap = {&tracks[i], span};
        if (search->choice->levels)
            gap.span = (struct pdb_span){PDB_MAX(span.first, tracks[i].starts.first),
                                         PDB_MIN(span.last, tracks[i].starts.last)};
        PDB_TRY(PDB_VEC_PUSH(search->arena, &search->gaps, gap));
    }
    if (search->choice->allows_outlines)
        PDB_TRY(fill_gaps(search, OUTLINES));
    for (size_t level = search->choice->levels; level-- > 0;)
        PDB_TRY(fill_gaps(search, level));
    const struct gap *gaps = search->gaps.items;
    for (size_t i = 0; i < search->gaps.len; i++)
        pdb_db_expect(search->db, PDB_SQL_PROFILES_OF_TRACK, SPAN_PARAMS(gaps[i].track->id, gaps[i].span));
    for (size_t i = 0; i < search->gaps.len; i++)
        PDB_TRY(add_profiles(search, gaps[i]));
    return NULL;
}

struct pdb_error *pdb_track_parts(struct pdb_db *db, struct pdb_arena *arena, const struct pdb_track *track,
                                  struct pdb_span span, const struct pdb_rollup_choice *choice, pdb_parts *parts)
{
    return find_parts(&(struct search){.db = db, .arena = arena, .choice = choice, .parts = parts}, track, 1, span);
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
        pdb_db_expect(store->db, PDB_SQL_TRACKS_OF_SERIES, SPAN_PARAMS(filter->series[i], span));
    for (size_t i = 0; i < filter->series_count; i++)
        PDB_TRY(
            pdb_tracks_find(store->db, arena, PDB_SQL_TRACKS_OF_SERIES, SPAN_PARAMS(filter->series[i], span), &tracks));
    for (size_t i = 0; i < tracks.len; i++)
        pdb_db_expect(store->db, PDB_SQL_GET_HEADER, PDB_PARAMS(PDB_INT(tracks.items[i].header_id)));
    for (size_t i = 0; i < tracks.len; i++) {
        PDB_TRY(share_header(store, arena, &headers, &tracks.items[i]));
        /* A sample cancels those of other tracks only if they have kept their labels. */
        choice.needs_all_labels |= has_negative_values(tracks.items[i].header);
    }
    struct search search = {.db = store->db, .arena = arena, .choice = &choice, .parts = parts};
    return find_parts(&search, tracks.items, tracks.len, span);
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
