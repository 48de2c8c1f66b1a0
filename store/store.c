/* Opens a store, and reads catalogs, headers and blocks. store/profiles/track.c finds the parts. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/codec/header.h"
#include "store/codec/samples.h"
#include "store/location.h"
#include "store/reader.h"

enum { DEFAULT_CACHE_SIZE = 64 << 20 };

struct pdb_error *pdb_store_connect(const char *location, enum pdb_db_mode mode, struct pdb_store **out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str name;
    PDB_TRY(pdb_location_name(&scratch, location, &name));
    struct pdb_store *store = calloc(1, sizeof *store);
    if (!store)
        return pdb_error_no_memory();
    store->path = strdup(name.data);
    struct pdb_error *err = store->path ? pdb_db_open(location, mode, &store->db) : pdb_error_no_memory();
    if (err) {
        pdb_store_close(store);
        return err;
    }
    store->cache = (struct pdb_cache){.db = store->db, .codec = &store->codec, .limit = DEFAULT_CACHE_SIZE};
    *out = store;
    return NULL;
}

struct pdb_error *pdb_store_open(const char *location, struct pdb_store **out)
{
    return pdb_store_connect(location, PDB_DB_READ, out);
}

struct pdb_error *pdb_store_open_replica(const char *location, struct pdb_store **out)
{
    return pdb_store_connect(location, PDB_DB_READ_REPLICA, out);
}

void pdb_store_close(struct pdb_store *store)
{
    if (!store)
        return;
    pdb_cache_clear(&store->cache);
    pdb_codec_release(&store->codec);
    pdb_db_close(store->db);
    free(store->path);
    free(store);
}

void pdb_store_set_cache_size(struct pdb_store *store, size_t size)
{
    store->cache.limit = size;
}

struct pdb_db *pdb_store_db(struct pdb_store *store)
{
    return store->db;
}

static struct pdb_error *begin_with(struct pdb_store *store, struct pdb_error *(*begin)(struct pdb_db *db))
{
    PDB_TRY(pdb_error_wrap(begin(store->db), "%s", store->path));
    if (store->epoch != pdb_db_epoch(store->db))
        pdb_cache_clear(&store->cache);
    store->epoch = pdb_db_epoch(store->db);
    store->cache.transaction++;
    return NULL;
}

struct pdb_error *pdb_store_begin(struct pdb_store *store)
{
    return begin_with(store, pdb_db_begin);
}

struct pdb_error *pdb_store_begin_shared(struct pdb_store *store)
{
    return begin_with(store, pdb_db_begin_shared);
}

void pdb_store_end(struct pdb_store *store)
{
    pdb_db_roll_back(store->db);
    pdb_error_free(pdb_cache_trim(&store->cache, 0)); /* A reader has nothing to save, so this cannot fail. */
    pdb_codec_trim(&store->codec);
}

struct pdb_error *pdb_store_series_between(struct pdb_store *store, struct pdb_arena *arena, int64_t first,
                                           int64_t last, pdb_series_list *out)
{
    *out = (pdb_series_list){0};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(store->db, PDB_SQL_LIST_SERIES, PDB_PARAMS(PDB_INT(first), PDB_INT(last)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_series series = {.id = pdb_rows_int(&rows, 0)};
        struct pdb_str content;
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 1), &content));
        struct pdb_unpacker in = pdb_unpacker_of(content);
        PDB_TRY(pdb_labels_unpack(&in, arena, &series.labels));
        PDB_TRY(pdb_error_wrap(pdb_unpack_finish(in), "series %" PRId64, series.id));
        PDB_TRY(PDB_VEC_PUSH(arena, out, series));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_store_series(struct pdb_store *store, struct pdb_arena *arena, pdb_series_list *out)
{
    return pdb_store_series_between(store, arena, 0, INT64_MAX, out);
}

static struct pdb_error *read_header(struct pdb_store *store, struct pdb_arena *arena, int64_t id,
                                     struct pdb_header *out)
{
    struct pdb_str content;
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(store->db, PDB_SQL_GET_HEADER, PDB_PARAMS(PDB_INT(id)), &rows));
    PDB_TRY(pdb_block_open(&store->codec, (struct pdb_block_place){0}, pdb_rows_bytes(&rows, 0), &content));
    PDB_TRY(pdb_str_copy(arena, content, &content));
    return pdb_header_unpack(arena, content, out);
}

struct pdb_error *pdb_store_header(struct pdb_store *store, struct pdb_arena *arena, int64_t id,
                                   const struct pdb_header **out)
{
    struct pdb_header *header;
    PDB_TRY(PDB_NEW(arena, 1, &header));
    *out = header;
    return pdb_error_wrap(read_header(store, arena, id, header), "header %" PRId64, id);
}

struct pdb_error *pdb_part_error(struct pdb_error *err, const struct pdb_part *part)
{
    if (pdb_error_code(err) != PDB_CORRUPT)
        return err;
    if (part->is_rollup)
        return pdb_error_wrap(err, "rollup %" PRId64 " (`profdb verify rebuild` replaces it)", part->id);
    return pdb_error_wrap(err, "profile @%" PRId64, part->id);
}

static struct pdb_error *read_totals(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *profile,
                                     pdb_sum **out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(store->db, PDB_SQL_GET_TOTALS, PDB_PARAMS(PDB_INT(profile->id)), &rows));
    return pdb_totals_unpack(arena, pdb_rows_bytes(&rows, 0), profile->header->metrics.len, out);
}

struct pdb_error *pdb_store_totals(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *profile,
                                   pdb_sum **out)
{
    return pdb_part_error(read_totals(store, arena, profile, out), profile);
}

struct pdb_error *pdb_store_catalog(struct pdb_store *store, int64_t space, const struct pdb_catalog **out)
{
    struct pdb_dictionary *dictionary;
    PDB_TRY(pdb_cache_get(&store->cache, space, &dictionary));
    *out = &dictionary->catalog;
    return pdb_cache_trim(&store->cache, 1);
}

static enum pdb_sql samples_query(const struct pdb_part *part)
{
    return part->is_rollup ? PDB_SQL_GET_ROLLUP : PDB_SQL_GET_SAMPLES;
}

void pdb_store_expect_samples(struct pdb_store *store, const struct pdb_part *part)
{
    pdb_db_expect(store->db, samples_query(part), PDB_PARAMS(PDB_INT(part->space), PDB_INT(part->id)));
}

void pdb_store_expect_totals(struct pdb_store *store, const struct pdb_part *profile)
{
    pdb_db_expect(store->db, PDB_SQL_GET_TOTALS, PDB_PARAMS(PDB_INT(profile->id)));
}

static struct pdb_error *read_samples(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *part,
                                      struct pdb_block_columns columns, struct pdb_samples *samples)
{
    struct pdb_dictionary *dictionary;
    struct pdb_str content;
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_cache_get(&store->cache, part->space, &dictionary));
    PDB_TRY(
        pdb_db_query_row(store->db, samples_query(part), PDB_PARAMS(PDB_INT(part->space), PDB_INT(part->id)), &rows));
    PDB_TRY(pdb_block_open(&store->codec, pdb_part_place(part), pdb_rows_bytes(&rows, 0), &content));
    return pdb_samples_unpack(arena, content, &dictionary->catalog, columns, samples);
}

struct pdb_error *pdb_store_samples(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *part,
                                    const size_t *metrics, size_t metric_count, struct pdb_samples *samples)
{
    struct pdb_block_columns columns = {part->header->metrics.len, metrics, metric_count};
    return pdb_part_error(read_samples(store, arena, part, columns, samples), part);
}

static struct pdb_error *read_summaries(struct pdb_store *store, struct pdb_arena *arena,
                                        const struct pdb_part *profile, pdb_summaries *out)
{
    struct pdb_dictionary *dictionary;
    struct pdb_str content;
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(store->db, PDB_SQL_GET_SUMMARIES,
                             PDB_PARAMS(PDB_INT(profile->space), PDB_INT(profile->id)), &rows));
    if (pdb_rows_bytes(&rows, 0).len == 0)
        return NULL;
    PDB_TRY(pdb_cache_get(&store->cache, profile->space, &dictionary));
    PDB_TRY(pdb_block_open(&store->codec, pdb_part_place(profile), pdb_rows_bytes(&rows, 0), &content));
    PDB_TRY(pdb_str_copy(arena, content, &content));
    return pdb_summaries_unpack(arena, content, dictionary->catalog.scopes.len, out);
}

struct pdb_error *pdb_store_summaries(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *profile,
                                      pdb_summaries *out)
{
    *out = (pdb_summaries){0};
    return profile->is_rollup ? NULL : pdb_part_error(read_summaries(store, arena, profile, out), profile);
}
