/* The numbers and strings inside stored blocks. Every number is a varint; a signed one is zigzagged first. */
#pragma once

#include "base/cursor.h"
#include "base/out.h"
#include "base/sum.h"

static inline void pdb_pack_uint(struct pdb_out *out, uint64_t value)
{
    if (value < 0x80 && out->buffer.len < out->buffer.cap)
        out->buffer.items[out->buffer.len++] = (char)value;
    else
        pdb_out_varint(out, value);
}

static inline void pdb_pack_int(struct pdb_out *out, int64_t value)
{
    pdb_pack_uint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/** The low half, signed, then what that leaves of the high half. */
void pdb_pack_sum(struct pdb_out *out, pdb_sum value);
void pdb_pack_str(struct pdb_out *out, struct pdb_str str);
void pdb_pack_strs(struct pdb_out *out, const pdb_strs *strs);

/** A cursor whose failure sticks, which keeps checks out of the loops that unpack millions of numbers. After a failure
 * it gives zeros and empty strings. Start it with pdb_unpacker_of and end with pdb_unpack_finish. */
struct pdb_unpacker {
    struct pdb_cursor cursor;
    bool failed;
};

static inline struct pdb_unpacker pdb_unpacker_of(struct pdb_str bytes)
{
    return (struct pdb_unpacker){.cursor.bytes = bytes};
}

static inline void pdb_unpack_require(struct pdb_unpacker *in, bool condition)
{
    if (__builtin_expect(!condition, 0)) {
        in->failed = true;
        in->cursor.offset = in->cursor.bytes.len;
    }
}

struct pdb_varint {
    uint64_t value;
    size_t length; /* 0 if it is malformed. */
};
struct pdb_varint pdb_unpack_long_varint(struct pdb_str bytes, size_t offset);

static inline uint64_t pdb_unpack_uint(struct pdb_unpacker *in)
{
    /* Lengths of one and two bytes alternate at random, so no branch tells them apart. */
    if (__builtin_expect(pdb_cursor_left(&in->cursor) >= 2, 1)) {
        const uint8_t *bytes = (const uint8_t *)in->cursor.bytes.data + in->cursor.offset;
        uint64_t has_second = bytes[0] >> 7;
        if (__builtin_expect((bytes[0] & bytes[1]) < 0x80, 1)) {
            in->cursor.offset += 1 + has_second;
            return (bytes[0] & 0x7fU) | ((uint64_t)bytes[1] << 7 & -has_second);
        }
    }
    struct pdb_varint varint = pdb_unpack_long_varint(in->cursor.bytes, in->cursor.offset);
    in->cursor.offset += varint.length;
    pdb_unpack_require(in, varint.length > 0);
    return varint.value;
}

static inline int64_t pdb_unpack_int(struct pdb_unpacker *in)
{
    uint64_t value = pdb_unpack_uint(in);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline uint64_t pdb_unpack_below(struct pdb_unpacker *in, uint64_t limit)
{
    uint64_t value = pdb_unpack_uint(in);
    pdb_unpack_require(in, value < limit);
    return value < limit ? value : 0;
}

/** The number of items that follow, each of at least a byte: safe to allocate for. */
static inline size_t pdb_unpack_count(struct pdb_unpacker *in)
{
    uint64_t count = pdb_unpack_uint(in);
    pdb_unpack_require(in, count <= pdb_cursor_left(&in->cursor));
    return in->failed ? 0 : count;
}

pdb_sum pdb_unpack_sum(struct pdb_unpacker *in);
/** Strings point into the bytes being read. */
struct pdb_str pdb_unpack_str(struct pdb_unpacker *in);
struct pdb_error *pdb_unpack_strs(struct pdb_unpacker *in, struct pdb_arena *arena, pdb_strs *out);

/** PDB_CORRUPT after a failure, or if bytes are left. */
static inline struct pdb_error *pdb_unpack_finish(struct pdb_unpacker in)
{
    if (in.failed || pdb_cursor_left(&in.cursor) > 0)
        return pdb_error_new(PDB_CORRUPT, "stored data is damaged: its content is malformed");
    return NULL;
}
