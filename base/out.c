#include "base/out.h"

#include <stdio.h>

enum { SINK_THRESHOLD = 64 << 10 };

static void drain(struct pdb_out *out)
{
    if (out->sink && out->buffer.len && !out->error) {
        out->error = out->sink(out->target, (struct pdb_str){out->buffer.items, out->buffer.len});
        out->buffer.len = 0;
    }
}

/** Room for count bytes and a NUL at the end of the buffer, or NULL after a failure. */
static char *make_room(struct pdb_out *out, size_t count)
{
    if (out->buffer.len >= SINK_THRESHOLD)
        drain(out);
    if (!out->error)
        out->error = PDB_VEC_RESERVE(out->arena, &out->buffer, count + 1);
    return out->error ? NULL : out->buffer.items + out->buffer.len;
}

void pdb_out_grow_and_write(struct pdb_out *out, struct pdb_str bytes)
{
    char *at = bytes.len ? make_room(out, bytes.len) : NULL;
    if (at) {
        memcpy(at, bytes.data, bytes.len);
        out->buffer.len += bytes.len;
    }
}

void pdb_out_int(struct pdb_out *out, int64_t value)
{
    char digits[20], *end = digits + sizeof digits, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    pdb_out_str(out, (struct pdb_str){at, (size_t)(end - at)});
}

void pdb_out_hex(struct pdb_out *out, struct pdb_str bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.len; i++) {
        pdb_out_char(out, digits[(uint8_t)bytes.data[i] >> 4]);
        pdb_out_char(out, digits[bytes.data[i] & 15]);
    }
}

void pdb_out_repeat(struct pdb_out *out, char byte, size_t count)
{
    char *at = make_room(out, count);
    if (at) {
        memset(at, byte, count);
        out->buffer.len += count;
    }
}

void pdb_out_printf(struct pdb_out *out, const char *format, ...)
{
    size_t room = 256;
    for (char *at; (at = make_room(out, room));) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(at, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            out->error = pdb_error_no_memory();
        } else if ((size_t)length <= room) {
            out->buffer.len += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void pdb_out_varint(struct pdb_out *out, uint64_t value)
{
    char *at = make_room(out, 10);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->buffer.len = (size_t)(at - out->buffer.items);
}

struct pdb_error *pdb_out_flush(struct pdb_out *out)
{
    drain(out);
    struct pdb_error *err = out->error;
    out->error = NULL;
    if (err)
        out->buffer.len = 0;
    return err;
}

struct pdb_error *pdb_out_borrow(struct pdb_out *out, struct pdb_str *bytes)
{
    char *end = make_room(out, 0);
    if (!end)
        return pdb_out_flush(out);
    *end = '\0';
    *bytes = (struct pdb_str){out->buffer.items, out->buffer.len};
    out->buffer.len = 0;
    return NULL;
}

struct pdb_error *pdb_out_take(struct pdb_out *out, struct pdb_str *bytes)
{
    PDB_TRY(pdb_out_borrow(out, bytes));
    out->buffer.items = NULL;
    out->buffer.cap = 0;
    return NULL;
}
