/* NetBeans and VisualVM snapshots: the container, which holds a compressed body, the settings and a comment. */
#include <inttypes.h>
#include <libdeflate.h>

#include "store/ingest/decode/gzip.h"
#include "store/ingest/format.h"
#include "store/ingest/nps/body.h"
#include "store/ingest/nps/settings.h"

#define MAGIC "nBpRoFiLeR"

enum { CPU_SNAPSHOT = 1, BEST_DEFLATE_RATIO = 1032 };

static bool is_npss(struct pdb_str bytes)
{
    return pdb_str_skip(&bytes, PDB_STR("NPSS")) && pdb_str_is(pdb_str_slice(bytes, 1, 3), "\x1f\x8b");
}

static enum pdb_likeness detect(const struct pdb_input *input)
{
    struct pdb_str bytes = input->file.bytes;
    return pdb_str_starts_with(bytes, PDB_STR(MAGIC)) || is_npss(bytes) ? PDB_CERTAIN : PDB_UNLIKE;
}

static struct pdb_error *refuse_type(uint64_t type)
{
    static const struct {
        uint64_t type;
        const char *name;
    } others[] = {
        {2, "code fragment"}, {4, "memory allocations"}, {8, "memory liveness"}, {16, "sampled memory"}, {32, "JDBC"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(others); i++)
        if (others[i].type == type)
            return pdb_error_new(PDB_UNSUPPORTED, "this is a %s snapshot; profdb reads CPU snapshots only",
                                 others[i].name);
    return pdb_error_new(PDB_UNSUPPORTED, "snapshot type %" PRIu64 " is unknown; profdb reads CPU snapshots only",
                         type);
}

static struct pdb_error *read_header(struct pdb_cursor *cursor, uint64_t *minor)
{
    if (is_npss(cursor->bytes))
        return pdb_error_new(PDB_UNSUPPORTED, "this is an .npss file of raw thread dumps; open it in VisualVM or "
                                              "NetBeans and save it as an .nps snapshot");
    if (!pdb_str_starts_with(cursor->bytes, PDB_STR(MAGIC)))
        return pdb_error_new(PDB_MALFORMED, "not a NetBeans snapshot: it does not start with " MAGIC);
    uint64_t major, type;
    PDB_TRY(pdb_cursor_seek(cursor, strlen(MAGIC)));
    PDB_TRY(pdb_cursor_big_endian(cursor, 1, &major));
    PDB_TRY(pdb_cursor_big_endian(cursor, 1, minor));
    if (major > 1)
        return pdb_error_new(PDB_UNSUPPORTED, "snapshot version %" PRIu64 " is unknown; profdb reads version 1", major);
    PDB_TRY(pdb_cursor_big_endian(cursor, 4, &type));
    return type == CPU_SNAPSHOT ? NULL : refuse_type(type);
}

static struct pdb_error *read_body(struct pdb_str packed, uint64_t size, struct pdb_profile *profile)
{
    if (size > INT32_MAX || size / BEST_DEFLATE_RATIO > packed.len)
        return pdb_error_new(PDB_MALFORMED, "%zu bytes cannot inflate to the stated %" PRIu64, packed.len, size);
    PDB_TRY(pdb_check_expansion("zlib", packed.len, size, PDB_MAX_INPUT_SIZE));
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    char *body;
    PDB_TRY(pdb_arena_alloc_raw(&scratch, size, 1, &body));
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return pdb_error_no_memory();
    enum libdeflate_result result = libdeflate_zlib_decompress(inflater, packed.data, packed.len, body, size, NULL);
    libdeflate_free_decompressor(inflater);
    if (result == LIBDEFLATE_BAD_DATA)
        return pdb_error_new(PDB_MALFORMED, "its zlib stream is damaged");
    if (result != LIBDEFLATE_SUCCESS)
        return pdb_error_new(PDB_MALFORMED, "it does not inflate to the stated %" PRIu64 " bytes", size);
    return pdb_nps_read_body((struct pdb_str){body, size}, profile);
}

static struct pdb_error *read_comment(struct pdb_cursor *cursor, struct pdb_profile *profile)
{
    struct pdb_out text = {.arena = profile->arena};
    struct pdb_str comment;
    PDB_TRY(pdb_nps_read_text(cursor, &text));
    PDB_TRY(pdb_out_take(&text, &comment));
    return comment.len ? PDB_VEC_PUSH(profile->arena, &profile->header.comments, comment) : NULL;
}

#define CUT_SHORT(call) pdb_error_wrap((call), "the snapshot is cut short")

static struct pdb_error *read_snapshot(struct pdb_reading *reading)
{
    struct pdb_cursor cursor = {.bytes = reading->input.file.bytes};
    uint64_t minor = 0, packed_size, size;
    struct pdb_str packed, settings;
    PDB_TRY(read_header(&cursor, &minor));
    PDB_TRY(CUT_SHORT(pdb_cursor_big_endian(&cursor, 4, &packed_size)));
    PDB_TRY(CUT_SHORT(pdb_cursor_big_endian(&cursor, 4, &size)));
    PDB_TRY(CUT_SHORT(pdb_cursor_take(&cursor, packed_size, &packed)));
    PDB_TRY(CUT_SHORT(pdb_nps_read_block(&cursor, &settings)));
    if (minor >= 2)
        PDB_TRY(CUT_SHORT(read_comment(&cursor, reading->profile)));
    if (pdb_cursor_left(&cursor))
        PDB_TRY(pdb_reading_warn(reading, "skipped %zu bytes after the end of the snapshot", pdb_cursor_left(&cursor)));
    PDB_TRY(pdb_nps_read_settings(settings, reading->profile));
    return pdb_error_wrap(read_body(packed, size, reading->profile), "the snapshot's body");
}

const struct pdb_format pdb_nps_format = {
    .name = "nps",
    .detect = detect,
    .read = read_snapshot,
};
