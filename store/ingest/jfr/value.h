/* Decodes the values of a JFR chunk by its metadata. */
#pragma once

#include "store/ingest/jfr/chunk.h"

/** A field that has been read. {0} is one that the type does not have. */
struct pdb_jfr_value {
    const struct pdb_jfr_field *field;
    uint64_t raw; /* A number, a key of a pool, or else the offset of the value. */
};

struct pdb_jfr_object {
    struct pdb_jfr_value values[PDB_JFR_ROLES];
};

/** Where a value is. The type is NULL for null. */
struct pdb_jfr_place {
    struct pdb_jfr_type *type;
    size_t offset;
    struct pdb_jfr_constant *constant; /* If it is in a pool. */
};

struct pdb_error *pdb_jfr_long_varint(struct pdb_cursor *cursor, uint64_t *out);

/** Like protobuf's, except that a ninth byte gives eight bits and ends the number. */
static inline struct pdb_error *pdb_jfr_varint(struct pdb_cursor *cursor, uint64_t *out)
{
    if (pdb_cursor_left(cursor) == 0 || (uint8_t)cursor->bytes.data[cursor->offset] >= 0x80)
        return pdb_jfr_long_varint(cursor, out);
    *out = (uint8_t)cursor->bytes.data[cursor->offset++];
    return NULL;
}

/** A number of items, each of which takes at least one of the bytes that are left. */
struct pdb_error *pdb_jfr_count(struct pdb_cursor *cursor, uint64_t *out);
struct pdb_error *pdb_jfr_skip_varints(struct pdb_cursor *cursor, uint64_t count);
/** Steps over `count` values of the type, and notes where each ends. */
struct pdb_error *pdb_jfr_find_ends(struct pdb_cursor *cursor, const struct pdb_jfr_type *type, size_t count,
                                    uint32_t *ends);
/** Reads a string as UTF-8. Null is empty. */
struct pdb_error *pdb_jfr_read_string(struct pdb_jfr_chunk *chunk, struct pdb_cursor *cursor, struct pdb_str *out);
/** Reads a value of the type. Only the roles that the type has are set in *out, which may be NULL. */
struct pdb_error *pdb_jfr_read(struct pdb_cursor *cursor, const struct pdb_jfr_type *type, struct pdb_jfr_object *out);

/* These give 0, null or an empty text for a value that is missing or of another shape. */
int64_t pdb_jfr_int(struct pdb_jfr_value value);
struct pdb_jfr_place pdb_jfr_find(struct pdb_jfr_value value);
struct pdb_error *pdb_jfr_open(struct pdb_jfr_place place, struct pdb_jfr_object *out);
/** The text of a string or a symbol, or the name of a class or a thread state. It lasts as long as its chunk. */
struct pdb_error *pdb_jfr_text(struct pdb_jfr_value value, struct pdb_str *out);
