/* Buffered output, to memory or to a sink. A failure sticks and later writes are dropped, so a renderer writes
 * freely and checks once, at the end. One that can write a great deal also looks at pdb_out_failed as it goes. */
#pragma once

#include "base/str.h"

/** Receives the buffer each time that it fills. */
typedef struct pdb_error *pdb_sink(void *target, struct pdb_str bytes);

/** Start it as {.arena = arena} to collect bytes in memory; add a sink and its target to stream them. */
struct pdb_out {
    struct pdb_arena *arena;
    pdb_sink *sink;
    void *target;
    PDB_VEC(char) buffer;
    struct pdb_error *error; /* Until pdb_out_flush or pdb_out_take hands it over: always end with one of them. */
};

void pdb_out_grow_and_write(struct pdb_out *out, struct pdb_str bytes);

static inline void pdb_out_str(struct pdb_out *out, struct pdb_str bytes)
{
    if (bytes.len >= out->buffer.cap - out->buffer.len) {
        pdb_out_grow_and_write(out, bytes);
    } else if (bytes.len) {
        memcpy(out->buffer.items + out->buffer.len, bytes.data, bytes.len);
        out->buffer.len += bytes.len;
    }
}

static inline void pdb_out_text(struct pdb_out *out, const char *text)
{
    pdb_out_str(out, pdb_str_of(text));
}

static inline void pdb_out_char(struct pdb_out *out, char byte)
{
    pdb_out_str(out, (struct pdb_str){&byte, 1});
}

/** In decimal; several times faster than printf. */
void pdb_out_int(struct pdb_out *out, int64_t value);
/** Two small hexadecimal digits for each byte. */
void pdb_out_hex(struct pdb_out *out, struct pdb_str bytes);
void pdb_out_repeat(struct pdb_out *out, char byte, size_t count);
void pdb_out_printf(struct pdb_out *out, const char *format, ...) PDB_PRINTF(2, 3);
/** As pdb_cursor_varint reads it. */
void pdb_out_varint(struct pdb_out *out, uint64_t value);

static inline bool pdb_out_failed(const struct pdb_out *out)
{
    return out->error != NULL;
}

/** Sends what is buffered to the sink, if there is one, and returns the first failure. */
struct pdb_error *pdb_out_flush(struct pdb_out *out);
/** Hands over what was collected, followed by a NUL, or the first failure. Later writes start a new buffer. */
struct pdb_error *pdb_out_take(struct pdb_out *out, struct pdb_str *bytes);
/** Like pdb_out_take, but later writes reuse the buffer, and so overwrite the bytes. */
struct pdb_error *pdb_out_borrow(struct pdb_out *out, struct pdb_str *bytes);
