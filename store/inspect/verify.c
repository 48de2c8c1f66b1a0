#include "store/inspect/verify.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "store/artifacts/hooks.h"
#include "store/codec/samples.h"
#include "store/graphs/check.h"
#include "store/inspect/checksum.h"
#include "store/reader.h"
#include "store/rollup/blend.h"
#include "store/rollup/outline.h"
#include "store/sqlite/file.h"

static const struct rule {
    enum pdb_sql offenders;
    bool selects_profiles;
    const char *subject, *fault;
} rules[] = {
    {PDB_SQL_MISPLACED_PROFILES, true, "profile @", "its track, series or space is missing or wrong"},
    {PDB_SQL_STRAY_SAMPLES, true, "profile @", "its samples are there, but its row is not"},
    {PDB_SQL_STRAY_ROLLUPS, false, "rollup ", "it lies outside its track"},
    {PDB_SQL_WRONG_TRACKS, false, "track ", "its count or times are not those of its profiles"},
    {PDB_SQL_UNUSED_SERIES, false, "series ", "no profile uses it"},
    {PDB_SQL_UNUSED_HEADERS, false, "header ", "no profile uses it"},
    {PDB_SQL_UNUSED_SPACES, false, "space ", "no profile uses it"},
};

static struct pdb_error *select_ids(struct pdb_verification *check, enum pdb_sql sql, struct pdb_params params,
                                    pdb_profile_ids *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(check->store->db, sql, params, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(check->arena, out, pdb_rows_int(&rows, 0)));
    return pdb_rows_finish(&rows);
}

static struct pdb_problem *last_problem(const struct pdb_verification *check)
{
    return &check->problems.items[check->problems.len - 1];
}

/* Turns an error about damage into a problem. Other errors pass through. */
static struct pdb_error *report(struct pdb_verification *check, struct pdb_error *err)
{
    if (pdb_error_code(err) != PDB_CORRUPT)
        return err;
    PDB_SCOPED(pdb_error_release) struct pdb_error *damage = err;
    struct pdb_problem problem = {0};
    PDB_TRY(pdb_str_copy(check->arena, pdb_str_of(pdb_error_message(damage)), &problem.message));
    return PDB_VEC_PUSH(check->arena, &check->problems, problem);
}

/* The same, for damage that affects one profile. */
static struct pdb_error *report_profile(struct pdb_verification *check, struct pdb_error *err, int64_t id)
{
    if (!err)
        return NULL;
    PDB_TRY(report(check, err));
    return PDB_VEC_PUSH(check->arena, &last_problem(check)->profiles, id);
}

/* The same, for damage that affects the profiles that a statement selects by this id. */
static struct pdb_error *report_profiles(struct pdb_verification *check, struct pdb_error *err, enum pdb_sql sql,
                                         int64_t id)
{
    if (!err)
        return NULL;
    PDB_TRY(report(check, err));
    return select_ids(check, sql, PDB_PARAMS(PDB_INT(id)), &last_problem(check)->profiles);
}

static struct pdb_error *check_file(struct pdb_verification *check)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(check->store->db, PDB_SQL_CHECK_FILE, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_str rest = pdb_rows_bytes(&rows, 0), line;
        /* SQLite lists a page for which it had no memory among the damage. */
        if (pdb_str_contains(rest, PDB_STR("error code=7\n")) || pdb_str_ends_with(rest, PDB_STR("error code=7")))
            return pdb_error_no_memory();
        while (pdb_str_split(&rest, '\n', &line))
            if (!pdb_str_is(line, "ok") && !pdb_str_starts_with(line, PDB_STR("***")))
                PDB_TRY(report(check, pdb_error_new(PDB_CORRUPT, "the file is damaged: %.*s", PDB_STR_ARG(line))));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *check_foreign_keys(struct pdb_verification *check)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(check->store->db, PDB_SQL_CHECK_REFERENCES, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_str child = pdb_rows_bytes(&rows, 0);
        struct pdb_str parent = pdb_rows_bytes(&rows, 1);
        PDB_TRY(report(check, pdb_error_new(PDB_CORRUPT, "table %.*s refers to missing rows of %.*s",
                                            PDB_STR_ARG(child), PDB_STR_ARG(parent))));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *check_rule(struct pdb_verification *check, const struct rule *rule)
{
    pdb_profile_ids ids = {0};
    PDB_TRY(select_ids(check, rule->offenders, PDB_NO_PARAMS, &ids));
    for (size_t i = 0; i < ids.len; i++) {
        struct pdb_error *err =
            pdb_error_new(PDB_CORRUPT, "%s%" PRId64 ": %s", rule->subject, ids.items[i], rule->fault);
        PDB_TRY(rule->selects_profiles ? report_profile(check, err, ids.items[i]) : report(check, err));
    }
    return NULL;
}

static struct pdb_error *check_row(struct pdb_db *db, int64_t id, struct pdb_labels labels)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(db, PDB_SQL_PROFILE_FACTS, PDB_PARAMS(PDB_INT(id)), &rows));
    struct pdb_profile_facts facts = {
        .labels = labels,
        .time = pdb_rows_int(&rows, 0),
        .duration = pdb_rows_int(&rows, 1),
        .work = pdb_rows_int(&rows, 2),
        .sample_count = pdb_rows_int(&rows, 3),
        .format = pdb_rows_bytes(&rows, 4),
        .digest = {(uint64_t)pdb_rows_int(&rows, 5), (uint64_t)pdb_rows_int(&rows, 6)},
    };
    if (pdb_profile_checksum(&facts) == pdb_rows_int(&rows, 7))
        return NULL;
    return pdb_error_new(PDB_CORRUPT,
                         "stored data is damaged: its labels, time, duration, work or format fail their checksum");
}

static void expect_profile(struct pdb_store *store, const struct pdb_part *profile)
{
    pdb_db_expect(store->db, PDB_SQL_PROFILE_FACTS, PDB_PARAMS(PDB_INT(profile->id)));
    pdb_store_expect_samples(store, profile);
    pdb_db_expect(store->db, PDB_SQL_GET_SUMMARIES, PDB_PARAMS(PDB_INT(profile->space), PDB_INT(profile->id)));
    pdb_store_expect_totals(store, profile);
}

static struct pdb_error *check_profile(struct pdb_store *store, const struct pdb_part *profile,
                                       struct pdb_labels labels)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    size_t width = profile->header->metrics.len;
    struct pdb_samples samples = {0};
    pdb_summaries summaries;
    pdb_sum *totals;
    PDB_TRY(pdb_part_error(check_row(store->db, profile->id, labels), profile));
    PDB_TRY(pdb_store_samples(store, &arena, profile, NULL, width, &samples));
    PDB_TRY(pdb_store_summaries(store, &arena, profile, &summaries));
    PDB_TRY(pdb_store_totals(store, &arena, profile, &totals));
    for (size_t metric = 0; metric < width; metric++)
        if (totals[metric] != pdb_samples_total(&samples, metric))
            return pdb_part_error(pdb_error_new(PDB_CORRUPT, "its total is not that of its samples"), profile);
    return NULL;
}

static bool same_facts(const struct pdb_part *a, const struct pdb_part *b)
{
    return a->profiles == b->profiles && a->first_time == b->first_time && a->last_time == b->last_time &&
           a->duration == b->duration && a->work == b->work && a->order == b->order;
}

/* A rollup less its profiles must leave nothing. */
static struct pdb_error *compare_rollup(struct pdb_blend *profiles, const struct pdb_part *rollup, bool *is_equal)
{
    const struct pdb_catalog *catalog;
    struct pdb_catalog reduced;
    struct pdb_samples rest;
    PDB_TRY(pdb_blend_add(profiles, rollup, -1));
    PDB_TRY(pdb_store_catalog(profiles->store, rollup->space, &catalog));
    PDB_TRY(pdb_catalog_init(&reduced, profiles->tally.arena));
    PDB_TRY(pdb_blend_finish(profiles, catalog, &rollup->omitted_labels, &reduced, &rest));
    *is_equal = rest.keys.len == 0;
    return NULL;
}

/* An outline and its profiles have different spaces, so both are carried into a third. */
static struct pdb_error *compare_outline(struct pdb_blend *profiles, int64_t space, const struct pdb_part *outline,
                                         bool *is_equal)
{
    struct pdb_store *store = profiles->store;
    size_t width = profiles->tally.samples.width;
    struct pdb_blend stored = {.store = store, .tally = {.arena = profiles->tally.arena, .samples.width = width}};
    const struct pdb_catalog *catalog;
    struct pdb_catalog common;
    struct pdb_samples expected, found;
    PDB_TRY(pdb_catalog_init(&common, profiles->tally.arena));
    PDB_TRY(pdb_store_catalog(store, space, &catalog));
    PDB_TRY(pdb_blend_outline(profiles, catalog, &outline->omitted_labels, &common, &expected));
    PDB_TRY(pdb_blend_add(&stored, outline, 1));
    PDB_TRY(pdb_store_catalog(store, outline->space, &catalog));
    PDB_TRY(pdb_blend_outline(&stored, catalog, &outline->omitted_labels, &common, &found));
    *is_equal = found.keys.len == expected.keys.len;
    for (size_t i = 0; i < found.keys.len && *is_equal; i++)
        *is_equal = memcmp(&found.keys.items[i], &expected.keys.items[i], sizeof *found.keys.items) == 0 &&
                    memcmp(pdb_samples_row(&found, i), pdb_samples_row(&expected, i), width * sizeof(pdb_sum)) == 0;
    return NULL;
}

static struct pdb_error *check_rollup(struct pdb_store *store, const struct pdb_track *track,
                                      const struct pdb_part *rollup)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_span span = {rollup->first_time, rollup->last_time};
    pdb_parts profiles = {0};
    PDB_TRY(pdb_track_parts(store->db, &arena, track, span, &(struct pdb_rollup_choice){0}, &profiles));
    pdb_parts_sort(&profiles);
    struct pdb_part expected = profiles.len ? pdb_rollup_describe(profiles.items, profiles.len) : (struct pdb_part){0};
    if (!same_facts(rollup, &expected))
        return pdb_part_error(pdb_error_new(PDB_CORRUPT, "it does not describe its profiles"), rollup);

    struct pdb_blend blend = {.store = store, .tally = {.arena = &arena, .samples.width = track->header->metrics.len}};
    for (size_t i = 0; i < profiles.len; i++)
        pdb_store_expect_samples(store, &profiles.items[i]);
    for (size_t i = 0; i < profiles.len; i++) {
        struct pdb_error *err = pdb_blend_add(&blend, &profiles.items[i], 1);
        if (err) /* A damaged profile has been reported, and leaves nothing to compare with. */
            return pdb_error_ignore(err, PDB_CORRUPT);
    }

    bool is_equal;
    PDB_TRY(rollup->space == track->space ? compare_rollup(&blend, rollup, &is_equal)
                                          : compare_outline(&blend, track->space, rollup, &is_equal));
    return is_equal ? NULL : pdb_part_error(pdb_error_new(PDB_CORRUPT, "it is not the sum of its profiles"), rollup);
}

static struct pdb_error *check_rollups(struct pdb_verification *check, struct pdb_arena *arena,
                                       const struct pdb_track *track)
{
    pdb_parts rollups = {0};
    for (size_t level = 0; level < PDB_ROLLUP_LEVELS; level++)
        PDB_TRY(report(check, pdb_track_rollups(check->store->db, arena, track, pdb_rollup_widths[level], track->starts,
                                                &rollups)));
    struct pdb_track outlined = pdb_track_outlined(*track);
    if (track->outline)
        PDB_TRY(report(
            check, pdb_track_rollups(check->store->db, arena, &outlined, PDB_OUTLINE_WIDTH, track->starts, &rollups)));
    for (size_t i = 0; i < rollups.len; i++) {
        PDB_TRY(report(check, check_rollup(check->store, track, &rollups.items[i])));
        check->rollups++;
        PDB_TRY(check->on_progress(check));
    }
    return NULL;
}

static struct pdb_error *check_track(struct pdb_verification *check, struct pdb_track track)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_span all_time = {INT64_MIN, INT64_MAX};
    pdb_series_list series;
    pdb_parts profiles = {0};
    PDB_TRY(pdb_store_series_between(check->store, &arena, track.series, track.series, &series));
    struct pdb_labels labels = series.len ? series.items[0].labels : (struct pdb_labels){0};
    PDB_TRY(pdb_store_header(check->store, &arena, track.header_id, &track.header));
    PDB_TRY(pdb_track_parts(check->store->db, &arena, &track, all_time, &(struct pdb_rollup_choice){0}, &profiles));
    for (size_t i = 0; i < profiles.len; i++)
        expect_profile(check->store, &profiles.items[i]);
    for (size_t i = 0; i < profiles.len; i++) {
        PDB_TRY(report_profile(check, check_profile(check->store, &profiles.items[i], labels), profiles.items[i].id));
        check->profiles++;
        PDB_TRY(check->on_progress(check));
    }
    return check_rollups(check, &arena, &track);
}

static struct pdb_error *check_space(struct pdb_verification *check, int64_t space)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    const struct pdb_catalog *catalog;
    pdb_tracks tracks = {0};
    PDB_TRY(pdb_store_catalog(check->store, space, &catalog));
    PDB_TRY(pdb_tracks_find(check->store->db, &arena, PDB_SQL_TRACKS_OF_SPACE, PDB_PARAMS(PDB_INT(space)), &tracks));
    for (size_t i = 0; i < tracks.len; i++)
        PDB_TRY(report_profiles(check, check_track(check, tracks.items[i]), PDB_SQL_PROFILE_IDS_OF_TRACK,
                                tracks.items[i].id));
    return NULL;
}

static struct pdb_error *check_spaces(struct pdb_verification *check)
{
    pdb_profile_ids spaces = {0};
    PDB_TRY(pdb_db_int(check->store->db, PDB_SQL_COUNT_PROFILES, PDB_NO_PARAMS, &check->expected_profiles));
    PDB_TRY(select_ids(check, PDB_SQL_LIST_SPACES, PDB_PARAMS(PDB_INT(0), PDB_INT(INT64_MAX)), &spaces));
    for (size_t i = 0; i < spaces.len; i++) {
        int64_t space = spaces.items[i];
        PDB_TRY(report(check, report_profiles(check, check_space(check, space), PDB_SQL_PROFILE_IDS_OF_SPACE, space)));
    }
    return NULL;
}

static struct pdb_error *check_tables(struct pdb_verification *check)
{
    PDB_TRY(report(check, check_file(check)));
    PDB_TRY(report(check, check_foreign_keys(check)));
    for (size_t i = 0; i < PDB_COUNT_OF(rules); i++)
        PDB_TRY(report(check, check_rule(check, &rules[i])));
    return NULL;
}

struct watch {
    const struct pdb_verification *check;
    atomic_bool is_over, has_interrupted;
};

static void *keep_watch(void *argument)
{
    struct watch *watch = argument;
    while (!watch->is_over) {
        if (watch->check->is_cancelled(watch->check)) {
            watch->has_interrupted = true;
            pdb_sqlite_interrupt(watch->check->store->db);
        }
        nanosleep(&(struct timespec){.tv_nsec = 5 * PDB_MILLISECOND}, NULL);
    }
    return NULL;
}

/* SQLite's integrity check reads the whole file without calling back, so only another thread can end it. */
static struct pdb_error *check_tables_under_watch(struct pdb_verification *check)
{
    struct watch watch = {.check = check};
    pthread_t thread;
    if (!check->is_cancelled || pdb_db_is_cluster(check->store->db) ||
        pthread_create(&thread, NULL, keep_watch, &watch) != 0)
        return check_tables(check);
    struct pdb_error *err = check_tables(check);
    watch.is_over = true;
    pthread_join(thread, NULL);
    return watch.has_interrupted ? pdb_error_first(pdb_error_new(PDB_CANCELLED, "interrupted"), err) : err;
}

struct pdb_error *pdb_store_verify(struct pdb_verification *check)
{
    pdb_cache_clear(&check->store->cache); /* What counts is on the disk. */
    PDB_TRY(check_tables_under_watch(check));
    PDB_TRY(report(check, check_spaces(check)));

    pdb_strs others = {0};
    PDB_TRY(report(check, pdb_artifacts_verify(check->store->db, check->arena, &others)));
    PDB_TRY(report(check, pdb_dumps_verify(check->store, check->arena, &others)));
    for (size_t i = 0; i < others.len; i++)
        PDB_TRY(PDB_VEC_PUSH(check->arena, &check->problems, (struct pdb_problem){.message = others.items[i]}));
    return NULL;
}
