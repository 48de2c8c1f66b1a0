/* Protobuf messages. protobuf-c decodes whole ones into an arena. It takes a hundred nanoseconds and several
 * allocations for each nested message, so a reader may split off the few kinds of which there are thousands, and walk
 * those in place. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/cursor.h"

/** Stores the message in *(void **)out. */
struct pdb_error *pdb_protobuf_unpack(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      struct pdb_str bytes, void *out);
/** Checks the encoding alone. Where decoding only fails, this names the field, the byte and the cause. */
struct pdb_error *pdb_protobuf_check(const ProtobufCMessageDescriptor *type, struct pdb_str bytes);
/** For detection: how many of the first `limit` fields are known to the type, up to the first that is not sound. */
size_t pdb_protobuf_count_known(const ProtobufCMessageDescriptor *type, struct pdb_str bytes, size_t limit);

/** Appends the content of each field n to *lists[n], where that is not NULL. *rest is the message without them. */
struct pdb_error *pdb_protobuf_split(struct pdb_arena *arena, struct pdb_str bytes, pdb_strs *const *lists,
                                     size_t list_count, struct pdb_str *rest);

struct pdb_protobuf_field {
    uint64_t number;
    unsigned wire_type;
    uint64_t value;         /* Of a varint. */
    struct pdb_str content; /* Of any other. */
};

PDB_NEW_ERROR struct pdb_error *pdb_protobuf_wrong_type(const struct pdb_protobuf_field *field);

__attribute__((always_inline)) static inline struct pdb_error *pdb_protobuf_next(struct pdb_cursor *cursor,
                                                                                 struct pdb_protobuf_field *out)
{
    uint64_t tag;
    PDB_TRY(pdb_cursor_varint(cursor, &tag));
    *out = (struct pdb_protobuf_field){.number = tag >> 3, .wire_type = tag & 7};
    if (out->number == 0)
        return pdb_cursor_error(cursor, "not the start of a field");
    switch (out->wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return pdb_cursor_varint(cursor, &out->value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        PDB_TRY(pdb_cursor_varint(cursor, &out->value));
        return pdb_cursor_take(cursor, out->value, &out->content);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return pdb_cursor_take(cursor, 8, &out->content);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return pdb_cursor_take(cursor, 4, &out->content);
    default:
        return pdb_cursor_error(cursor, "there is no wire type %u", out->wire_type);
    }
}

/** Stores a field of a number below `count`, which must then be an integer, in values[number]. Ignores any other. */
static inline struct pdb_error *pdb_protobuf_keep_int(const struct pdb_protobuf_field *field, uint64_t *values,
                                                      size_t count)
{
    if (field->number >= count)
        return NULL;
    values[field->number] = field->value;
    return field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ? NULL : pdb_protobuf_wrong_type(field);
}

/** Reads a message whose fields are all single integers into values, which start as zeros. */
static inline struct pdb_error *pdb_protobuf_read_ints(struct pdb_str message, uint64_t *values, size_t count)
{
    for (struct pdb_cursor cursor = {.bytes = message}; pdb_cursor_left(&cursor);) {
        struct pdb_protobuf_field field;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        PDB_TRY(pdb_protobuf_keep_int(&field, values, count));
    }
    return NULL;
}

/** The same for a field that must hold such a message. */
static inline struct pdb_error *pdb_protobuf_read_nested(const struct pdb_protobuf_field *field, uint64_t *values,
                                                         size_t count)
{
    if (field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return pdb_protobuf_wrong_type(field);
    return pdb_protobuf_read_ints(field->content, values, count);
}

typedef PDB_VEC(uint64_t) pdb_protobuf_ints;

/** Appends one field of a repeated integer, packed or not. */
struct pdb_error *pdb_protobuf_append_ints(struct pdb_arena *arena, const struct pdb_protobuf_field *field,
                                           pdb_protobuf_ints *ints);

/** Stores a message of default values in *(void **)out. */
struct pdb_error *pdb_protobuf_new(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type, void *out);
/** The same for the array of pointers of a repeated field. */
struct pdb_error *pdb_protobuf_new_array(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count,
                                         void *out);
/** For a field that others decode as a string, and refuse unless it is UTF-8: each invalid byte becomes U+FFFD. */
struct pdb_error *pdb_protobuf_text(struct pdb_arena *arena, struct pdb_str text, ProtobufCBinaryData *out);

static inline struct pdb_str pdb_str_of_bytes(ProtobufCBinaryData bytes)
{
    return (struct pdb_str){(const char *)bytes.data, bytes.len};
}

static inline ProtobufCBinaryData pdb_bytes_of_str(struct pdb_str str)
{
    return (ProtobufCBinaryData){str.len, (uint8_t *)str.data};
}
