#include "store/ingest/bgv/stream.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_COUNT = 1 << 24, MAX_STRING = 64 << 20 };

static void free_digest(void *state)
{
    XXH3_freeState(state);
}

static struct pdb_error *new_digest(struct pdb_arena *arena, XXH3_state_t **out)
{
    *out = XXH3_createState();
    if (!*out)
        return pdb_error_no_memory();
    XXH3_128bits_reset(*out);
    return pdb_arena_defer(arena, free_digest, *out);
}

struct pdb_error *pdb_bgv_stream_init(struct pdb_bgv_stream *stream, struct pdb_arena *arena,
                                      struct pdb_bgv_source source)
{
    *stream = (struct pdb_bgv_stream){.source = source};
    PDB_TRY(pdb_arena_alloc_raw(arena, PDB_BGV_WINDOW, 1, &stream->window));
    stream->next = stream->end = stream->hashed = stream->window;
    PDB_TRY(new_digest(arena, &stream->all));
    return new_digest(arena, &stream->marked);
}

void pdb_bgv_fail_at(struct pdb_bgv_stream *stream, uint64_t offset, struct pdb_error *err)
{
    if (!pdb_bgv_ok(stream)) {
        pdb_error_free(err);
        return;
    }
    stream->error = pdb_error_wrap(err, "byte %" PRIu64, offset);
    stream->end = stream->next;
}

void pdb_bgv_check(struct pdb_bgv_stream *stream, struct pdb_error *err)
{
    if (err)
        pdb_bgv_fail_at(stream, pdb_bgv_offset(stream), err);
}

void pdb_bgv_reject(struct pdb_bgv_stream *stream, size_t size, enum pdb_code code, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pdb_bgv_fail_at(stream, pdb_bgv_offset(stream) - size, pdb_error_new(code, "%s", message));
}

static void update_digests(struct pdb_bgv_stream *stream)
{
    size_t length = (size_t)(stream->next - stream->hashed);
    XXH3_128bits_update(stream->all, stream->hashed, length);
    XXH3_128bits_update(stream->marked, stream->hashed, length);
    stream->hashed = stream->next;
}

bool pdb_bgv_await(struct pdb_bgv_stream *stream, size_t count)
{
    while (pdb_bgv_ok(stream) && (size_t)(stream->end - stream->next) < count) {
        size_t kept = (size_t)(stream->end - stream->next), length = 0;
        update_digests(stream);
        stream->window_offset = pdb_bgv_offset(stream);
        memmove(stream->window, stream->next, kept);
        stream->next = stream->hashed = stream->window;
        stream->end = stream->window + kept;
        pdb_bgv_check(stream, stream->source.read(stream->source.self, (char *)stream->window + kept,
                                                  PDB_BGV_WINDOW - kept, &length));
        if (length == 0 || !pdb_bgv_ok(stream))
            return false;
        stream->end += length;
    }
    return pdb_bgv_ok(stream);
}

static bool need(struct pdb_bgv_stream *stream, size_t count)
{
    if (pdb_bgv_await(stream, count))
        return true;
    stream->is_cut = !stream->error;
    stream->next = stream->end;
    return false;
}

uint64_t pdb_bgv_uint_slowly(struct pdb_bgv_stream *stream, size_t width)
{
    return need(stream, width) ? pdb_bgv_uint(stream, width) : 0;
}

static int32_t read_count(struct pdb_bgv_stream *stream, const char *what, bool may_be_null, int32_t limit)
{
    int32_t count = pdb_bgv_int32(stream);
    if (count < (may_be_null ? -1 : 0))
        pdb_bgv_reject(stream, 4, PDB_MALFORMED, "a negative count of %s: %" PRId32, what, count);
    else if (count > limit)
        pdb_bgv_reject(stream, 4, PDB_TOO_LARGE, "a count of %" PRId32 " %s is past the limit of %" PRId32, count, what,
                       limit);
    return pdb_bgv_ok(stream) ? count : 0;
}

int32_t pdb_bgv_count(struct pdb_bgv_stream *stream, const char *what, bool may_be_null)
{
    return read_count(stream, what, may_be_null, MAX_COUNT);
}

bool pdb_bgv_bytes(struct pdb_bgv_stream *stream, struct pdb_out *out)
{
    int32_t count = read_count(stream, "bytes", true, MAX_STRING);
    for (size_t left = (size_t)PDB_MAX(count, 0); left && need(stream, 1);) {
        size_t length = PDB_MIN(left, (size_t)(stream->end - stream->next));
        pdb_out_str(out, (struct pdb_str){(const char *)stream->next, length});
        stream->next += length;
        left -= length;
    }
    return count >= 0;
}

void pdb_bgv_mark(struct pdb_bgv_stream *stream)
{
    update_digests(stream);
    XXH3_128bits_reset(stream->marked);
}

XXH128_hash_t pdb_bgv_digest_since_mark(struct pdb_bgv_stream *stream)
{
    update_digests(stream);
    return XXH3_128bits_digest(stream->marked);
}

XXH128_hash_t pdb_bgv_digest(struct pdb_bgv_stream *stream)
{
    update_digests(stream);
    return XXH3_128bits_digest(stream->all);
}
