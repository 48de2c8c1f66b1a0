/* The one bounds check behind every binary parser. Errors are PDB_MALFORMED and name the byte. */
#pragma once

#include "base/str.h"

struct pdb_cursor {
    struct pdb_str bytes;
    size_t offset; /* At most bytes.len. */
};

static inline size_t pdb_cursor_left(const struct pdb_cursor *cursor)
{
    return cursor->bytes.len - cursor->offset;
}

/** An error that starts with the cursor's place. */
PDB_NEW_ERROR struct pdb_error *pdb_cursor_error(const struct pdb_cursor *cursor, const char *format, ...)
    PDB_PRINTF(2, 3);
PDB_NEW_ERROR struct pdb_error *pdb_cursor_too_short(const struct pdb_cursor *cursor, uint64_t needed);
#ifdef __clang_analyzer__
#define pdb_cursor_error(...) PDB_NEVER_NULL(pdb_cursor_error(__VA_ARGS__))
#define pdb_cursor_too_short(...) PDB_NEVER_NULL(pdb_cursor_too_short(__VA_ARGS__))
#endif

static inline struct pdb_error *pdb_cursor_take(struct pdb_cursor *cursor, uint64_t count, struct pdb_str *out)
{
    if (count > pdb_cursor_left(cursor))
        return pdb_cursor_too_short(cursor, count);
    *out = (struct pdb_str){cursor->bytes.data + cursor->offset, count};
    cursor->offset += count;
    return NULL;
}

/** An unsigned integer of 1 to 8 bytes, high byte first. */
static inline struct pdb_error *pdb_cursor_big_endian(struct pdb_cursor *cursor, size_t width, uint64_t *out)
{
    struct pdb_str bytes;
    PDB_TRY(pdb_cursor_take(cursor, width, &bytes));
    *out = 0;
    for (size_t i = 0; i < width; i++)
        *out = *out << 8 | (uint8_t)bytes.data[i];
    return NULL;
}

/** An unsigned integer of 1 to 8 bytes, low byte first. */
static inline struct pdb_error *pdb_cursor_little_endian(struct pdb_cursor *cursor, size_t width, uint64_t *out)
{
    struct pdb_str bytes;
    PDB_TRY(pdb_cursor_take(cursor, width, &bytes));
    *out = 0;
    for (size_t i = 0; i < width; i++)
        *out |= (uint64_t)(uint8_t)bytes.data[i] << (8 * i);
    return NULL;
}

struct pdb_error *pdb_cursor_long_varint(struct pdb_cursor *cursor, uint64_t *out);

/** Seven bits a byte, low group first, as in protobuf. */
static inline struct pdb_error *pdb_cursor_varint(struct pdb_cursor *cursor, uint64_t *out)
{
    if (pdb_cursor_left(cursor) == 0 || (uint8_t)cursor->bytes.data[cursor->offset] >= 0x80)
        return pdb_cursor_long_varint(cursor, out);
    *out = (uint8_t)cursor->bytes.data[cursor->offset++];
    return NULL;
}

struct pdb_error *pdb_cursor_seek(struct pdb_cursor *cursor, uint64_t offset);
/** Fails unless `count` items of at least `item_size` bytes fit in what is left. Call it before allocating for them. */
struct pdb_error *pdb_cursor_expect(const struct pdb_cursor *cursor, uint64_t count, size_t item_size);

/** The double with these IEEE 754 bits. */
static inline double pdb_double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
