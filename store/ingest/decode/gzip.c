/* libdeflate is twice as fast as zlib, but must be told the output's size and cannot say why it failed. So the size in
 * the trailer is tried first, and when that does not work zlib measures the output, or finds the cause. */
#include "store/ingest/decode/gzip.h"

#include <libdeflate.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/cursor.h"

enum {
    GZIP_ONLY = 16 + MAX_WBITS,
    /* A trailer is believed up to this size, or up to this many times the input. */
    TRUSTED_SIZE = 32 << 20,
    TRUSTED_RATIO = 32,
    /* Deflate cannot do better than 1032 to 1, and only long runs of the same few bytes come near that. */
    BOMB_SIZE = 128 << 20,
    BOMB_RATIO = 500,
};

static void end_stream(z_stream *stream)
{
    inflateEnd(stream);
}

/* Fills the buffer once, from the input's byte *used on. */
static int inflate_step(z_stream *stream, struct pdb_str packed, size_t *used, char *buffer, size_t *size)
{
    stream->next_in = (const Bytef *)packed.data + *used;
    stream->avail_in = (uInt)PDB_MIN(packed.len - *used, UINT_MAX);
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = (uInt)PDB_MIN(*size, UINT_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    *used = (size_t)((const char *)stream->next_in - packed.data);
    *size = (size_t)((char *)stream->next_out - buffer);
    return status;
}

size_t pdb_gunzip_start(struct pdb_str packed, char *buffer, size_t size)
{
    PDB_SCOPED(end_stream) z_stream stream = {0};
    size_t used = 0;
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return 0;
    inflate_step(&stream, packed, &used, buffer, &size);
    return size;
}

static struct pdb_error *explain(const z_stream *stream, int status, size_t used)
{
    if (status == Z_MEM_ERROR)
        return pdb_error_no_memory();
    if (status == Z_BUF_ERROR)
        return pdb_error_new(PDB_MALFORMED, "the gzip data is cut short (truncated) at byte %zu", used);
    return pdb_error_new(PDB_MALFORMED, "the gzip data is damaged near byte %zu: %s", used,
                         stream->msg ? stream->msg : "it needs a dictionary");
}

struct pdb_error *pdb_check_expansion(const char *kind, size_t packed_size, size_t size, size_t max_size)
{
    if (size > max_size)
        return pdb_error_new(PDB_TOO_LARGE, "too large: the %s data unpacks past the limit of %zu MiB", kind,
                             max_size >> 20);
    if (size > BOMB_SIZE && size / BOMB_RATIO > packed_size)
        return pdb_error_new(PDB_TOO_LARGE,
                             "too large: the %s data unpacks past the limit of %d MiB and %d times its size, "
                             "as a %s bomb does",
                             kind, BOMB_SIZE >> 20, BOMB_RATIO, kind);
    return NULL;
}

/* The trailer of data that is cut short is noise, so a size past the limit is believed only if the pace so far bears it
 * out. A bomb is soon refused as one anyway. */
static bool will_pass(struct pdb_str packed, size_t used, size_t total, size_t max_size)
{
    double ratio = (double)total / (double)PDB_MAX(used, 1);
    return total > TRUSTED_SIZE && ratio <= BOMB_RATIO && ratio * (double)packed.len > (double)max_size / 2;
}

static struct pdb_error *measure(struct pdb_str packed, size_t stated, size_t max_size, size_t *total)
{
    PDB_SCOPED(end_stream) z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return pdb_error_no_memory();
    *total = 0;
    for (size_t used = 0;;) {
        char buffer[64 << 10];
        size_t size = sizeof buffer;
        int status = inflate_step(&stream, packed, &used, buffer, &size);
        *total += size;
        PDB_TRY(pdb_check_expansion("gzip", used, *total, max_size));
        if (stated > max_size && will_pass(packed, used, *total, max_size))
            return pdb_check_expansion("gzip", packed.len, stated, max_size);
        if (status == Z_OK)
            continue;
        if (status != Z_STREAM_END)
            return explain(&stream, status, used);
        if (used == packed.len)
            return NULL;
        if (!pdb_is_gzip(pdb_str_slice(packed, used, packed.len)))
            return pdb_error_new(PDB_MALFORMED, "byte %zu: %zu trailing bytes follow the gzip data", used,
                                 packed.len - used);
        inflateReset(&stream);
    }
}

/* Leaves out->data NULL unless the members take all the input and give exactly `size` bytes. */
static struct pdb_error *unpack(struct pdb_arena *arena, struct pdb_str packed, size_t size, struct pdb_str *out)
{
    char *bytes;
    PDB_TRY(pdb_arena_alloc_raw(arena, size, 1, &bytes));
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return pdb_error_no_memory();
    size_t length = 0, used, made;
    while (packed.len && libdeflate_gzip_decompress_ex(decompressor, packed.data, packed.len, bytes + length,
                                                       size - length, &used, &made) == LIBDEFLATE_SUCCESS) {
        packed = pdb_str_slice(packed, used, packed.len);
        length += made;
    }
    libdeflate_free_decompressor(decompressor);
    if (packed.len == 0 && length == size)
        *out = (struct pdb_str){bytes, size};
    else
        pdb_arena_discard(arena, bytes, size);
    return NULL;
}

struct pdb_error *pdb_gunzip(struct pdb_arena *arena, struct pdb_str packed, size_t max_size, struct pdb_str *out)
{
    *out = (struct pdb_str){0};
    uint64_t stated = 0;
    if (packed.len >= sizeof(uint32_t)) {
        struct pdb_cursor trailer = {packed, packed.len - sizeof(uint32_t)};
        PDB_TRY(pdb_cursor_little_endian(&trailer, sizeof(uint32_t), &stated));
        if (stated <= max_size && (stated <= TRUSTED_SIZE || stated / TRUSTED_RATIO <= packed.len))
            PDB_TRY(unpack(arena, packed, stated, out));
    }
    if (out->data)
        return NULL;
    size_t size = 0;
    PDB_TRY(measure(packed, stated, max_size, &size));
    PDB_TRY(unpack(arena, packed, size, out));
    return out->data ? NULL : pdb_error_new(PDB_MALFORMED, "the gzip data is damaged");
}
