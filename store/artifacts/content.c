#include "store/artifacts/content.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "store/artifacts/content_rows.h"
#include "store/artifacts/hooks.h"

enum { CHUNK_SIZE = 4 << 20, COMPRESSION_LEVEL = 6 };

typedef PDB_VEC(int64_t) content_ids;

static struct pdb_str write_digest(XXH128_hash_t hash, char digest[PDB_CONTENT_DIGEST_SIZE])
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
    memcpy(digest, canonical.digest, PDB_CONTENT_DIGEST_SIZE);
    return (struct pdb_str){digest, PDB_CONTENT_DIGEST_SIZE};
}

struct pdb_str pdb_content_digest(struct pdb_str bytes, char digest[PDB_CONTENT_DIGEST_SIZE])
{
    return write_digest(XXH3_128bits(bytes.data, bytes.len), digest);
}

struct pdb_error *pdb_content_pack(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_content *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    size_t room = ZSTD_compressBound(PDB_MIN(bytes.len, CHUNK_SIZE));
    char *buffer;
    PDB_TRY(pdb_arena_alloc_raw(&scratch, room, 1, &buffer));

    *out = (struct pdb_content){.size = bytes.len};
    pdb_content_digest(bytes, out->digest);
    for (size_t at = 0; at < bytes.len; at += CHUNK_SIZE) {
        struct pdb_str chunk = pdb_str_slice(bytes, at, at + CHUNK_SIZE);
        size_t size = ZSTD_compress(buffer, room, chunk.data, chunk.len, COMPRESSION_LEVEL);
        if (ZSTD_isError(size))
            return pdb_error_no_memory();
        PDB_TRY(pdb_str_copy(arena, (struct pdb_str){buffer, size}, &chunk));
        PDB_TRY(PDB_VEC_PUSH(arena, &out->chunks, chunk));
    }
    return NULL;
}

struct pdb_error *pdb_content_put(struct pdb_db *db, const struct pdb_content *content, int64_t *id)
{
    struct pdb_str digest = {content->digest, sizeof content->digest};
    PDB_TRY(pdb_db_int(db, PDB_SQL_FIND_CONTENT, PDB_PARAMS(PDB_BLOB(digest)), id));
    if (*id)
        return NULL;
    PDB_TRY(pdb_db_int(db, PDB_SQL_ADD_CONTENT, PDB_PARAMS(PDB_BLOB(digest), PDB_INT(content->size)), id));
    for (size_t i = 0; i < content->chunks.len; i++)
        PDB_TRY(pdb_db_run(db, PDB_SQL_ADD_CONTENT_CHUNK,
                           PDB_PARAMS(PDB_INT(*id), PDB_INT(i), PDB_BLOB(content->chunks.items[i]))));
    return NULL;
}

static struct pdb_error *query_ids(struct pdb_db *db, struct pdb_arena *arena, enum pdb_sql sql,
                                   struct pdb_params params, content_ids *ids)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(PDB_VEC_PUSH(arena, ids, pdb_rows_int(&rows, 0)));
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_content_remove_users(struct pdb_db *db, enum pdb_sql sql, int64_t id, size_t *rows_removed)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    content_ids contents = {0};
    PDB_TRY(query_ids(db, &scratch, sql, PDB_PARAMS(PDB_INT(id)), &contents));
    for (size_t i = 0; i < contents.len; i++) {
        int64_t removed;
        PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_UNUSED_CONTENT, PDB_PARAMS(PDB_INT(contents.items[i])), &removed));
        if (removed)
            PDB_TRY(pdb_db_run(db, PDB_SQL_REMOVE_CONTENT_CHUNKS, PDB_PARAMS(PDB_INT(removed))));
    }
    *rows_removed = contents.len;
    return NULL;
}

static struct pdb_error *damaged(int64_t id)
{
    return pdb_error_new(PDB_CORRUPT, "the stored source file or binary with content %" PRId64 " is damaged", id);
}

static void free_hash(void *state)
{
    XXH3_freeState(state);
}

static struct pdb_error *check_digest(struct pdb_db *db, int64_t id, XXH128_hash_t hash)
{
    char digest[PDB_CONTENT_DIGEST_SIZE];
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_CONTENT_DIGEST, PDB_PARAMS(PDB_INT(id)), &rows));
    bool fits = pdb_rows_next(&rows) && pdb_str_equal(pdb_rows_bytes(&rows, 0), write_digest(hash, digest));
    PDB_TRY(pdb_rows_finish(&rows));
    return fits ? NULL : damaged(id);
}

static struct pdb_error *read_chunks(struct pdb_db *db, int64_t id, pdb_sink *sink, void *target)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    XXH3_state_t *hash = XXH3_createState();
    if (!hash)
        return pdb_error_no_memory();
    PDB_TRY(pdb_arena_defer(&scratch, free_hash, hash));
    XXH3_128bits_reset(hash);

    PDB_VEC(char) buffer = {0};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_CONTENT_CHUNKS, PDB_PARAMS(PDB_INT(id)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_str frame = pdb_rows_bytes(&rows, 0);
        size_t size = ZSTD_getFrameContentSize(frame.data, frame.len);
        if (size > CHUNK_SIZE)
            return damaged(id);
        PDB_TRY(PDB_VEC_RESERVE(&scratch, &buffer, size));
        size_t result = ZSTD_decompress(buffer.items, size, frame.data, frame.len);
        if (result != size)
            return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? pdb_error_no_memory() : damaged(id);
        XXH3_128bits_update(hash, buffer.items, size);
        PDB_TRY(sink(target, (struct pdb_str){buffer.items, size}));
    }
    PDB_TRY(pdb_rows_finish(&rows));
    return check_digest(db, id, XXH3_128bits_digest(hash));
}

struct pdb_error *pdb_content_read(struct pdb_store *store, int64_t id, pdb_sink *sink, void *target)
{
    return read_chunks(pdb_store_db(store), id, sink, target);
}

static struct pdb_error *collect(void *out, struct pdb_str bytes)
{
    pdb_out_str(out, bytes);
    return pdb_out_flush(out);
}

struct pdb_error *pdb_content_load(struct pdb_store *store, struct pdb_arena *arena, int64_t id, struct pdb_str *out)
{
    struct pdb_out bytes = {.arena = arena};
    PDB_TRY(pdb_content_read(store, id, collect, &bytes));
    return pdb_out_take(&bytes, out);
}

static struct pdb_error *discard(PDB_UNUSED void *target, PDB_UNUSED struct pdb_str bytes)
{
    return NULL;
}

static struct pdb_error *verify_content(struct pdb_db *db, struct pdb_arena *arena, int64_t id, pdb_strs *problems)
{
    struct pdb_error *err = read_chunks(db, id, discard, NULL);
    if (pdb_error_code(err) != PDB_CORRUPT)
        return err;
    PDB_SCOPED(pdb_error_release) struct pdb_error *fault = err;
    struct pdb_str problem;
    PDB_TRY(pdb_str_copy(arena, pdb_str_of(pdb_error_message(fault)), &problem));
    return PDB_VEC_PUSH(arena, problems, problem);
}

struct pdb_error *pdb_artifacts_verify(struct pdb_db *db, struct pdb_arena *arena, pdb_strs *problems)
{
    content_ids used = {0};
    PDB_TRY(query_ids(db, arena, PDB_SQL_USED_CONTENTS, PDB_NO_PARAMS, &used));
    for (size_t i = 0; i < used.len; i++)
        PDB_TRY(verify_content(db, arena, used.items[i], problems));

    int64_t unused;
    PDB_TRY(pdb_db_int(db, PDB_SQL_COUNT_UNUSED_CONTENTS, PDB_NO_PARAMS, &unused));
    if (!unused)
        return NULL;
    struct pdb_str problem;
    PDB_TRY(pdb_str_format(arena, &problem, "%" PRId64 " stored contents belong to no source file or binary", unused));
    return PDB_VEC_PUSH(arena, problems, problem);
}

struct pdb_error *pdb_artifacts_count(struct pdb_db *db, int64_t *source_files, int64_t *binaries)
{
    PDB_TRY(pdb_db_int(db, PDB_SQL_COUNT_SOURCE_FILES, PDB_NO_PARAMS, source_files));
    return pdb_db_int(db, PDB_SQL_COUNT_BINARIES, PDB_NO_PARAMS, binaries);
}
