#include "base/cursor.h"

#include <inttypes.h>

#undef pdb_cursor_error
#undef pdb_cursor_too_short

struct pdb_error *pdb_cursor_error(const struct pdb_cursor *cursor, const char *format, ...)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str cause;
    va_list arguments;
    va_start(arguments, format);
    struct pdb_error *err = pdb_str_vformat(&scratch, &cause, format, arguments);
    va_end(arguments);
    return err ? err : pdb_error_new(PDB_MALFORMED, "byte %zu: %s", cursor->offset, cause.data);
}

struct pdb_error *pdb_cursor_too_short(const struct pdb_cursor *cursor, uint64_t needed)
{
    return pdb_cursor_error(cursor, "need %" PRIu64 " byte%s, have %zu", needed, PDB_PLURAL(needed),
                            pdb_cursor_left(cursor));
}

struct pdb_error *pdb_cursor_long_varint(struct pdb_cursor *cursor, uint64_t *out)
{
    enum { MAX_BYTES = 10 };
    size_t available = PDB_MIN(pdb_cursor_left(cursor), MAX_BYTES);
    uint64_t value = 0;
    for (size_t i = 0; i < available; i++) {
        uint8_t byte = (uint8_t)cursor->bytes.data[cursor->offset + i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            cursor->offset += i + 1;
            *out = value;
            return NULL;
        }
    }
    return pdb_cursor_error(cursor, available == MAX_BYTES ? "a number is too long" : "a number is cut short");
}

struct pdb_error *pdb_cursor_seek(struct pdb_cursor *cursor, uint64_t offset)
{
    if (offset > cursor->bytes.len)
        return pdb_cursor_error(cursor, "offset %" PRIu64 " lies outside the file's %zu bytes", offset,
                                cursor->bytes.len);
    cursor->offset = offset;
    return NULL;
}

struct pdb_error *pdb_cursor_expect(const struct pdb_cursor *cursor, uint64_t count, size_t item_size)
{
    if (item_size && count > pdb_cursor_left(cursor) / item_size)
        return pdb_cursor_error(cursor, "%" PRIu64 " items cannot fit in the %zu bytes left", count,
                                pdb_cursor_left(cursor));
    return NULL;
}
