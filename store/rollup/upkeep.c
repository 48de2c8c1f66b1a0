/* Upkeep visits the buckets in which a track has changed, narrowest width first, and adds up the parts that a query
 * of that bucket would read. So a wide rollup is made from its former self and from narrower ones, seldom from
 * profiles.
 *
 * Its cost is bounded by credit: each profile earns a few times the cost of reading it, upkeep spends the cost of what
 * it reads, and a track in debt waits. Whatever the order of arrival and the size of commits, rollups then cost a
 * fixed share of ingest. */
#include "store/rollup/upkeep.h"

#include "store/codec/samples.h"
#include "store/reader.h"
#include "store/rollup/blend.h"
#include "store/rollup/outline.h"

enum {
    BLOCK_COST = 64, /* Of finding and opening a block. Each of its samples costs 1. */
    CREDIT_FACTOR = 4,
    MAX_COST_PERCENT = 60,      /* A new rollup pays if it costs no more than this share of its parts. */
    MAX_BLEND_VALUES = 1 << 21, /* Bounds the memory of upkeep. */
};

struct upkeep {
    struct pdb_store *store;
    const struct pdb_track *track;
    struct pdb_catalog *catalog;
    struct pdb_catalog *outline; /* NULL unless outlines are being made. */
    size_t level;
    int64_t spent;
};

static int64_t cost_of(size_t sample_count)
{
    return BLOCK_COST + (int64_t)sample_count;
}

/* Each level lists a profile, however small it is, so that is paid for apart. */
static int64_t credit_of(size_t sample_count)
{
    return CREDIT_FACTOR * cost_of(sample_count) + (int64_t)PDB_ROLLUP_LEVELS * BLOCK_COST;
}

/* Old damage must not stop new profiles. It stays out of rollups, so queries and `verify` still report it. */
static struct pdb_error *skip_damage(struct pdb_error *err)
{
    return pdb_error_ignore(err, PDB_CORRUPT);
}

/* Name the rollup of this width that starts from `first` to `last`, unless it ends before `time`. */
#define ROLLUP_PARAMS(track, width, first, last, time)                                                       \
    PDB_PARAMS(PDB_INT((track)->space), PDB_INT((track)->id), PDB_INT(width), PDB_INT(first), PDB_INT(last), \
               PDB_INT(time))
#define PARAMS_AROUND(track, width, time) ROLLUP_PARAMS(track, width, pdb_bucket_around(time, width).first, time, time)

/* Looks for all before it drops any, which takes one trip to a cluster. */
static struct pdb_error *drop_rollups_around(struct pdb_db *db, const struct pdb_track *track, int64_t time,
                                             bool *has_dropped)
{
    int64_t found[PDB_ROLLUP_LEVELS];
    for (size_t level = 0; level < PDB_ROLLUP_LEVELS; level++)
        pdb_db_expect(db, PDB_SQL_FIND_ROLLUP, PARAMS_AROUND(track, pdb_rollup_widths[level], time));
    for (size_t level = 0; level < PDB_ROLLUP_LEVELS; level++)
        PDB_TRY(
            pdb_db_int(db, PDB_SQL_FIND_ROLLUP, PARAMS_AROUND(track, pdb_rollup_widths[level], time), &found[level]));
    for (size_t level = 0; level < PDB_ROLLUP_LEVELS; level++) {
        if (found[level])
            PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_ROLLUP, PARAMS_AROUND(track, pdb_rollup_widths[level], time)));
        *has_dropped |= found[level] != 0;
    }
    return NULL;
}

struct pdb_error *pdb_rollups_note_change(struct pdb_db *db, const struct pdb_track *track, int sign, int64_t time,
                                          size_t sample_count)
{
    bool has_dropped = false;
    if (track->profiles >= PDB_MIN_ROLLUP_PROFILES && time <= track->starts.last)
        PDB_TRY(drop_rollups_around(db, track, time, &has_dropped));
    int64_t changes = has_dropped ? PDB_MIN_ROLLUP_PROFILES : 1; /* Enough to have it replaced. */
    if (track->outline) {
        PDB_TRY(pdb_outline_drop(db, track));
        changes = PDB_MIN_ROLLUP_PROFILES;
    }
    return pdb_db_run(db, PDB_SQL_NOTE_TRACK_CHANGE,
                      PDB_PARAMS(PDB_INT(track->id), PDB_INT(time), PDB_INT(changes), PDB_INT(credit_of(sample_count)),
                                 PDB_INT(sign)));
}

struct pdb_error *pdb_rollups_note_sealing(struct pdb_db *db, int64_t space)
{
    return pdb_db_run(db, PDB_SQL_MAKE_TRACKS_DUE, PDB_PARAMS(PDB_INT(space), PDB_INT(PDB_MIN_ROLLUP_PROFILES)));
}

static struct pdb_error *save_rollup(const struct upkeep *upkeep, struct pdb_arena *arena,
                                     const struct pdb_part *rollup, const struct pdb_samples *samples)
{
    struct pdb_db *db = upkeep->store->db;
    struct pdb_span bucket = pdb_bucket_around(rollup->first_time, rollup->width);
    struct pdb_str facts;
    struct pdb_str block;
    PDB_TRY(pdb_rollup_pack_facts(arena, rollup, &facts));
    PDB_TRY(pdb_samples_pack(arena, samples, &block));
    PDB_TRY(pdb_block_seal(&upkeep->store->codec, pdb_part_place(rollup), block, &block));
    if (!upkeep->outline)
        PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_ROLLUP,
                           ROLLUP_PARAMS(upkeep->track, rollup->width, bucket.first, bucket.last, bucket.first)));
    return pdb_db_run(db, PDB_SQL_ADD_ROLLUP,
                      PDB_PARAMS(PDB_INT(rollup->space), PDB_INT(upkeep->track->id), PDB_INT(rollup->width),
                                 PDB_INT(rollup->first_time), PDB_INT(rollup->last_time), PDB_BLOB(facts),
                                 PDB_BLOB(block)));
}

/* Dropping a label or an address joins samples. That would change a total, which adds absolute values, if their signs
 * differ. */
static bool may_join_samples(const struct pdb_header *header)
{
    for (size_t i = 0; i < header->metrics.len; i++)
        if (header->metrics.items[i].has_negative)
            return false;
    return true;
}

static struct pdb_error *roll_up(struct upkeep *upkeep, struct pdb_part rollup, const struct pdb_part *parts,
                                 size_t count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_blend blend = {.store = upkeep->store,
                              .tally = {.arena = &arena, .samples.width = rollup.header->metrics.len}};
    int64_t parts_cost = 0;
    bool extends = false;
    for (size_t i = 0; i < count; i++)
        pdb_store_expect_samples(upkeep->store, &parts[i]);
    for (const struct pdb_part *part = parts; part < parts + count; part++) {
        PDB_TRY(pdb_blend_add(&blend, part, 1));
        parts_cost += cost_of(blend.last.keys.len);
        upkeep->spent += cost_of(blend.last.keys.len);
        if (blend.tally.samples.values.len > MAX_BLEND_VALUES)
            return NULL;
        extends |= part->width == rollup.width;
        for (size_t i = 0; i < part->omitted_labels.len; i++)
            PDB_TRY(PDB_VEC_PUSH(&arena, &rollup.omitted_labels, part->omitted_labels.items[i]));
    }

    struct pdb_samples samples;
    if (may_join_samples(rollup.header))
        PDB_TRY(pdb_blend_find_unbounded(&blend, upkeep->catalog, &rollup.omitted_labels));
    if (upkeep->outline) {
        rollup.space = upkeep->track->outline;
        PDB_TRY(pdb_blend_outline(&blend, upkeep->catalog, &rollup.omitted_labels, upkeep->outline, &samples));
        return save_rollup(upkeep, &arena, &rollup, &samples);
    }
    PDB_TRY(pdb_blend_finish(&blend, upkeep->catalog, &rollup.omitted_labels, upkeep->catalog, &samples));
    bool pays = extends || 100 * cost_of(samples.keys.len) <= MAX_COST_PERCENT * parts_cost;
    return pays ? save_rollup(upkeep, &arena, &rollup, &samples) : NULL;
}

static struct pdb_error *keep_up_bucket(struct upkeep *upkeep, const struct pdb_part *parts, size_t count)
{
    struct pdb_part rollup = pdb_rollup_describe(parts, count);
    rollup.width = pdb_rollup_widths[upkeep->level];
    bool fits_narrower =
        upkeep->level > 0 &&
        rollup.last_time <= pdb_bucket_around(rollup.first_time, pdb_rollup_widths[upkeep->level - 1]).last;
    bool may_pay = count > 1 && rollup.profiles >= PDB_MIN_ROLLUP_PROFILES && !fits_narrower;
    return may_pay || upkeep->outline ? roll_up(upkeep, rollup, parts, count) : NULL;
}

static struct pdb_error *keep_up_level(struct upkeep *upkeep, struct pdb_span changed)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    int64_t width = pdb_rollup_widths[upkeep->level];
    struct pdb_span span = {pdb_bucket_around(changed.first, width).first, pdb_bucket_around(changed.last, width).last};
    struct pdb_rollup_choice choice = {.levels = upkeep->level + 1};
    pdb_parts parts = {0};
    PDB_TRY(pdb_track_parts(upkeep->store->db, &arena, upkeep->track, span, &choice, &parts));
    upkeep->spent += BLOCK_COST * (int64_t)parts.len;
    pdb_parts_sort(&parts);
    for (size_t start = 0, end = 0; start < parts.len; start = end) {
        int64_t last = pdb_bucket_around(parts.items[start].first_time, width).last;
        while (end < parts.len && parts.items[end].first_time <= last)
            end++;
        PDB_TRY(skip_damage(keep_up_bucket(upkeep, parts.items + start, end - start)));
    }
    return NULL;
}

static struct pdb_error *add_outlines(struct upkeep *upkeep, struct pdb_track *track)
{
    struct pdb_dictionary *dictionary;
    PDB_TRY(pdb_outline_assign(upkeep->store->db, track));
    if (!track->outline)
        return NULL;
    PDB_TRY(pdb_cache_get(&upkeep->store->cache, track->outline, &dictionary));
    upkeep->outline = &dictionary->catalog;
    upkeep->level = PDB_ROLLUP_LEVELS - 1;
    PDB_TRY(keep_up_level(upkeep, track->starts));
    /* The next track goes by the stored size of the space. */
    return pdb_dictionary_save(dictionary, upkeep->store->db, &upkeep->store->codec);
}

static struct pdb_error *keep_up_track(struct pdb_store *store, struct pdb_track track, int64_t *spent)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_dictionary *dictionary;
    PDB_TRY(pdb_store_header(store, &arena, track.header_id, &track.header));
    PDB_TRY(pdb_cache_get(&store->cache, track.space, &dictionary));
    struct upkeep upkeep = {.store = store, .track = &track, .catalog = &dictionary->catalog};
    for (; upkeep.level < PDB_ROLLUP_LEVELS; upkeep.level++)
        PDB_TRY(keep_up_level(&upkeep, track.changed));
    if (!track.outline && may_join_samples(track.header))
        PDB_TRY(add_outlines(&upkeep, &track));
    *spent = upkeep.spent;
    return NULL;
}

struct pdb_error *pdb_rollups_keep_up(struct pdb_store *store, enum pdb_upkeep upkeep)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    int64_t least_credit = upkeep == PDB_UPKEEP_ALL ? INT64_MIN : 0;
    pdb_tracks tracks = {0};
    PDB_TRY(pdb_tracks_find(store->db, &arena, PDB_SQL_TRACKS_DUE,
                            PDB_PARAMS(PDB_INT(PDB_MIN_ROLLUP_PROFILES), PDB_INT(least_credit)), &tracks));
    for (size_t i = 0; i < tracks.len; i++) {
        int64_t spent = 0;
        PDB_TRY(skip_damage(keep_up_track(store, tracks.items[i], &spent)));
        PDB_TRY(pdb_db_run(store->db, PDB_SQL_SETTLE_TRACK, PDB_PARAMS(PDB_INT(tracks.items[i].id), PDB_INT(spent))));
        PDB_TRY(pdb_cache_trim(&store->cache, 2));
    }
    return NULL;
}

struct pdb_error *pdb_rollups_reset(struct pdb_db *db)
{
    PDB_TRY(pdb_db_run(db, PDB_SQL_DROP_ROLLUPS, PDB_NO_PARAMS));
    PDB_TRY(pdb_db_run(db, PDB_SQL_UNSETTLE_TRACKS, PDB_PARAMS(PDB_INT(PDB_MIN_ROLLUP_PROFILES))));
    return pdb_db_run(db, PDB_SQL_DROP_OUTLINE_SPACES, PDB_NO_PARAMS);
}
