/* A window on a BGV stream: the format's primitives, read across the pieces in which the bytes arrive.
 *
 * A failure sticks, and every later read gives zeros. So a decoder reads as if all were well, and asks pdb_bgv_ok only
 * before it loops or acts. A count is never trusted: memory grows as the bytes that it promises arrive. */
#pragma once

#include <xxhash.h>

#include "base/out.h"
#include "store/ingest/bgv/source.h"

enum { PDB_BGV_WINDOW = 64 << 10 };

struct pdb_bgv_stream {
    struct pdb_bgv_source source;
    uint8_t *window;
    const uint8_t *next, *end;
    uint64_t window_offset;

    const uint8_t *hashed;      /* Bytes before this have been added to the two digests: */
    XXH3_state_t *all, *marked; /* of everything that was read, and of what followed the last mark. */

    struct pdb_error *error; /* Names the byte. */
    bool is_cut;             /* The bytes ended where more were needed. This is a failure without an error. */
};

struct pdb_error *pdb_bgv_stream_init(struct pdb_bgv_stream *stream, struct pdb_arena *arena,
                                      struct pdb_bgv_source source);

static inline bool pdb_bgv_ok(const struct pdb_bgv_stream *stream)
{
    return !stream->error && !stream->is_cut;
}

static inline uint64_t pdb_bgv_offset(const struct pdb_bgv_stream *stream)
{
    return stream->window_offset + (uint64_t)(stream->next - stream->window);
}

/** Consumes an error, and makes it the stream's failure if that is the first. NULL changes nothing. */
void pdb_bgv_check(struct pdb_bgv_stream *stream, struct pdb_error *err);
/** The same for an error, never NULL, whose cause lies further back. */
void pdb_bgv_fail_at(struct pdb_bgv_stream *stream, uint64_t offset, struct pdb_error *err);
/** Fails at the `size` bytes that were read last. */
void pdb_bgv_reject(struct pdb_bgv_stream *stream, size_t size, enum pdb_code code, const char *format, ...)
    PDB_PRINTF(4, 5);

/** Waits until `count` bytes, at most 16, are in the window. False at the end, which is no failure yet. */
bool pdb_bgv_await(struct pdb_bgv_stream *stream, size_t count);
uint64_t pdb_bgv_uint_slowly(struct pdb_bgv_stream *stream, size_t width);

/** An unsigned integer of 1 to 8 bytes. */
static inline uint64_t pdb_bgv_uint(struct pdb_bgv_stream *stream, size_t width)
{
    if ((size_t)(stream->end - stream->next) < width)
        return pdb_bgv_uint_slowly(stream, width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | stream->next[i];
    stream->next += width;
    return value;
}

static inline int32_t pdb_bgv_int32(struct pdb_bgv_stream *stream)
{
    return (int32_t)(uint32_t)pdb_bgv_uint(stream, 4);
}

/** A 32-bit count of `what`, within the limit. It is -1 only if that may stand for null. */
int32_t pdb_bgv_count(struct pdb_bgv_stream *stream, const char *what, bool may_be_null);
/** Appends a run of bytes with a length in front. False if it is null. */
bool pdb_bgv_bytes(struct pdb_bgv_stream *stream, struct pdb_out *out);

void pdb_bgv_mark(struct pdb_bgv_stream *stream);
XXH128_hash_t pdb_bgv_digest_since_mark(struct pdb_bgv_stream *stream);
XXH128_hash_t pdb_bgv_digest(struct pdb_bgv_stream *stream);
