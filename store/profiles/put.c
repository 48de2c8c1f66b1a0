/* Stores one profile: its series and header if they are new, its entries in the open space of its service, and its
 * samples as one block. */
#include <xxhash.h>

#include "schema/import.h"
#include "store/artifacts/hooks.h"
#include "store/codec/header.h"
#include "store/codec/samples.h"
#include "store/inspect/checksum.h"
#include "store/profiles/change.h"
#include "store/rollup/upkeep.h"

/* A space has room for this many profiles' worth of scopes, or the largest would share nothing. */
enum { MIN_PROFILES_IN_SPACE = 4 };

struct put {
    struct pdb_store *store;
    struct pdb_arena *arena;
    const struct pdb_entry *entry;
    struct pdb_str service, packed_labels, packed_header, header_digest;

    /* What is stored already. An id is 0 if there is no such row. */
    int64_t series, header, space, space_opened;
    bool is_header_intact;
    struct pdb_track track;

    struct pdb_dictionary *dictionary; /* Of the space, once that has room. */
};

static struct pdb_error *make_keys(struct put *put)
{
    struct pdb_out labels = {.arena = put->arena};
    put->service = pdb_labels_text(put->entry->labels, PDB_STR(PDB_SERVICE_LABEL));
    pdb_labels_pack(&labels, put->entry->labels);
    PDB_TRY(pdb_out_take(&labels, &put->packed_labels));
    PDB_TRY(pdb_header_pack(put->arena, &put->entry->profile->header, &put->packed_header));

    /* Each service has headers of its own, so that writers of different services share no row. */
    uint64_t seed = XXH3_64bits(put->service.data, put->service.len);
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits_withSeed(put->packed_header.data, put->packed_header.len, seed));
    return pdb_str_copy(put->arena, (struct pdb_str){(const char *)hash.digest, sizeof hash.digest},
                        &put->header_digest);
}

/* One statement finds everything, as each would be a round trip to a cluster. */
static struct pdb_error *look_up(struct put *put, struct pdb_receipt *receipt)
{
    enum { IS_DUPLICATE, PROFILE, SERIES, HEADER, HEADER_BLOCK, SPACE, SPACE_OPENED, TRACK };
    const struct pdb_entry *entry = put->entry;
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(put->store->db, PDB_SQL_FIND_PLACE,
                             PDB_PARAMS(PDB_BLOB(put->packed_labels), PDB_BLOB(put->header_digest),
                                        PDB_TEXT(put->service), PDB_INT(entry->may_repeat), PDB_INT(entry->digest.high),
                                        PDB_INT(entry->digest.low)),
                             &rows));
    receipt->is_duplicate = pdb_rows_int(&rows, IS_DUPLICATE);
    receipt->id = pdb_rows_int(&rows, PROFILE);
    put->series = pdb_rows_int(&rows, SERIES);
    put->header = pdb_rows_int(&rows, HEADER);
    put->is_header_intact = pdb_block_is_intact((struct pdb_block_place){0}, pdb_rows_bytes(&rows, HEADER_BLOCK));
    put->space = pdb_rows_int(&rows, SPACE);
    put->space_opened = pdb_rows_int(&rows, SPACE_OPENED);
    put->track = pdb_track_of_row(&rows, TRACK);
    return pdb_rows_finish(&rows);
}

static struct pdb_error *save_header(struct put *put)
{
    struct pdb_str block;
    PDB_TRY(pdb_block_seal(&put->store->codec, (struct pdb_block_place){0}, put->packed_header, &block));
    return pdb_db_int(put->store->db, PDB_SQL_SAVE_HEADER, PDB_PARAMS(PDB_BLOB(put->header_digest), PDB_BLOB(block)),
                      &put->header);
}

static bool has_room(const struct pdb_catalog *space, const struct pdb_catalog *profile,
                     const struct pdb_writer_limits *limits)
{
    return space->scopes.len < PDB_MAX(limits->space_scopes, MIN_PROFILES_IN_SPACE * profile->scopes.len) &&
           space->label_sets.len < limits->space_label_sets;
}

/* Sets put->dictionary if the open space can take the profile, and else seals that space. */
static struct pdb_error *try_open_space(struct put *put, const struct pdb_writer_limits *limits, int64_t now)
{
    if (put->space_opened > now - limits->space_age) {
        struct pdb_dictionary *dictionary;
        struct pdb_error *err = pdb_cache_get(&put->store->cache, put->space, &dictionary);
        if (!err && has_room(&dictionary->catalog, &put->entry->profile->catalog, limits)) {
            put->dictionary = dictionary;
            return NULL;
        }
        /* A damaged space is left to `verify`; the service goes on in a new one. */
        PDB_TRY(pdb_error_ignore(err, PDB_CORRUPT));
    }
    PDB_TRY(pdb_rollups_note_sealing(put->store->db, put->space));
    return pdb_db_run(put->store->db, PDB_SQL_SEAL_SPACE, PDB_PARAMS(PDB_INT(put->space)));
}

static struct pdb_error *find_space(struct put *put, const struct pdb_writer_limits *limits)
{
    int64_t now = pdb_time_now();
    if (put->space)
        PDB_TRY(try_open_space(put, limits, now));
    if (put->dictionary)
        return NULL;
    put->track = (struct pdb_track){0};
    PDB_TRY(pdb_db_insert(put->store->db, PDB_SQL_ADD_SPACE, PDB_PARAMS(PDB_TEXT(put->service), PDB_INT(now)),
                          &put->space));
    return pdb_cache_get(&put->store->cache, put->space, &put->dictionary);
}

static struct pdb_error *find_track(struct put *put)
{
    struct pdb_db *db = put->store->db;
    if (!put->series)
        PDB_TRY(pdb_db_insert(db, PDB_SQL_ADD_SERIES, PDB_PARAMS(PDB_BLOB(put->packed_labels), PDB_TEXT(put->service)),
                              &put->series));
    if (put->track.id)
        return NULL;
    return pdb_db_insert(
        db, PDB_SQL_ADD_TRACK,
        PDB_PARAMS(PDB_INT(put->series), PDB_INT(put->space), PDB_INT(put->header), PDB_INT(put->entry->profile->time)),
        &put->track.id);
}

static struct pdb_error *import_samples(struct pdb_import *import, const struct pdb_samples *samples,
                                        struct pdb_samples *out)
{
    struct pdb_sample *keys;
    PDB_TRY(PDB_NEW(import->scratch, samples->keys.len, &keys));
    for (size_t i = 0; i < samples->keys.len; i++) {
        if (pdb_samples_is_zero(samples, i))
            continue;
        PDB_TRY(pdb_import_scope(import, samples->keys.items[i].scope, &keys[i].scope));
        PDB_TRY(pdb_import_label_set(import, samples->keys.items[i].label_set, &keys[i].label_set));
    }
    return pdb_samples_normalize(import->scratch, samples, keys, out);
}

/* Leaves *block empty if there are none. */
static struct pdb_error *import_summaries(const struct put *put, struct pdb_import *import,
                                          struct pdb_block_place place, struct pdb_str *block)
{
    const pdb_summaries *summaries = &put->entry->profile->summaries;
    if (summaries->len == 0)
        return NULL;
    for (const struct pdb_summary *summary = summaries->items; summary < summaries->items + summaries->len; summary++)
        for (size_t i = 0; i < summary->values.len; i++) {
            pdb_id scope;
            PDB_TRY(pdb_import_scope(import, summary->values.items[i].scope, &scope));
        }
    PDB_TRY(pdb_summaries_pack(put->arena, summaries, import->scopes, block));
    PDB_TRY(pdb_block_seal(&put->store->codec, place, *block, block));
    return pdb_str_copy(put->arena, *block, block);
}

static struct pdb_error *add_profile_row(const struct put *put, const struct pdb_samples *samples, int64_t id)
{
    const struct pdb_entry *entry = put->entry;
    struct pdb_profile_facts facts = {entry->labels,        entry->profile->time,       entry->profile->duration,
                                      entry->profile->work, (int64_t)samples->keys.len, pdb_str_of(entry->format),
                                      entry->digest};
    struct pdb_str totals;
    PDB_TRY(pdb_totals_pack(put->arena, samples, &totals));
    PDB_TRY(pdb_rollups_note_change(put->store->db, &put->track, 1, entry->profile->time, samples->keys.len));
    return pdb_db_run(put->store->db, PDB_SQL_ADD_PROFILE,
                      PDB_PARAMS(PDB_INT(id), PDB_INT(put->series), PDB_INT(put->space), PDB_INT(put->track.id),
                                 PDB_INT(entry->profile->time), PDB_INT(entry->profile->duration),
                                 PDB_INT(entry->profile->work), PDB_TEXT(pdb_str_of(entry->format)),
                                 PDB_INT(samples->keys.len), PDB_INT(entry->digest.high), PDB_INT(entry->digest.low),
                                 PDB_BLOB(totals), PDB_INT(pdb_profile_checksum(&facts))));
}

static struct pdb_error *add_profile(const struct put *put, int64_t id)
{
    const struct pdb_profile *profile = put->entry->profile;
    struct pdb_import import;
    struct pdb_samples samples;
    PDB_TRY(pdb_import_init(&import, put->arena, &profile->catalog, &put->dictionary->catalog));
    PDB_TRY(pdb_import_known(&import));
    PDB_TRY(import_samples(&import, &profile->samples, &samples));
    PDB_TRY(add_profile_row(put, &samples, id));

    struct pdb_block_place place = {put->space, id};
    struct pdb_str summaries = {0};
    struct pdb_str block;
    PDB_TRY(import_summaries(put, &import, place, &summaries));
    PDB_TRY(pdb_samples_pack(put->arena, &samples, &block));
    PDB_TRY(pdb_block_seal(&put->store->codec, place, block, &block));
    PDB_TRY(pdb_db_run(put->store->db, PDB_SQL_ADD_SAMPLES,
                       PDB_PARAMS(PDB_INT(place.space), PDB_INT(id), PDB_BLOB(block), PDB_BLOB(summaries))));
    return pdb_artifacts_put_profile(put->store->db, id, profile);
}

struct pdb_error *pdb_store_put(struct pdb_store *store, const struct pdb_writer_limits *limits,
                                const struct pdb_entry *entry, struct pdb_receipt *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct put put = {.store = store, .arena = &arena, .entry = entry};
    *out = (struct pdb_receipt){0};
    PDB_TRY(make_keys(&put));
    PDB_TRY(look_up(&put, out));
    /* Even a duplicate mends a stored header that is damaged, or it would take new profiles down with it. */
    if (put.header ? !put.is_header_intact : !out->is_duplicate)
        PDB_TRY(save_header(&put));
    if (out->is_duplicate)
        return NULL;

    PDB_TRY(find_space(&put, limits));
    PDB_TRY(find_track(&put));
    struct pdb_catalog_extent before = pdb_catalog_extent(&put.dictionary->catalog);
    struct pdb_error *err = add_profile(&put, out->id);
    if (err)
        pdb_catalog_truncate(&put.dictionary->catalog, before);
    return err;
}
