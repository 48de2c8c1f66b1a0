#include "store/ingest/decode/protobuf.h"

#include <inttypes.h>
#include <limits.h>

#include "base/escape.h"
#include "base/out.h"
#include "store/ingest/decode/gzip.h"

enum { MAX_DEPTH = 32 };

struct pool {
    struct pdb_arena *arena;
    struct pdb_error *error;
};

static void *pool_alloc(void *data, size_t size)
{
    struct pool *pool = data;
    void *memory = NULL;
    if (!pool->error)
        pool->error = pdb_arena_alloc_raw(pool->arena, size, 1, &memory);
    return pool->error ? NULL : memory;
}

static void pool_free(PDB_UNUSED void *data, PDB_UNUSED void *memory)
{
}

struct pdb_error *pdb_protobuf_unpack(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      struct pdb_str bytes, void *out)
{
    struct pool pool = {.arena = arena};
    ProtobufCAllocator allocator = {pool_alloc, pool_free, &pool};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.data);
    PDB_TRY(pool.error);
    memcpy(out, &message, sizeof message);
    return message ? NULL : pdb_error_new(PDB_MALFORMED, "the protobuf message cannot be decoded");
}

struct pdb_error *pdb_protobuf_wrong_type(const struct pdb_protobuf_field *field)
{
    return pdb_error_new(PDB_MALFORMED, "field %" PRIu64 " cannot have wire type %u", field->number, field->wire_type);
}

struct pdb_error *pdb_protobuf_split(struct pdb_arena *arena, struct pdb_str bytes, pdb_strs *const *lists,
                                     size_t list_count, struct pdb_str *rest)
{
    struct pdb_out out = {.arena = arena};
    for (struct pdb_cursor cursor = {.bytes = bytes}; pdb_cursor_left(&cursor) && !pdb_out_failed(&out);) {
        size_t start = cursor.offset;
        struct pdb_protobuf_field field;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        pdb_strs *list = field.number < list_count ? lists[field.number] : NULL;
        if (!list)
            pdb_out_str(&out, pdb_str_slice(bytes, start, cursor.offset));
        else if (field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            PDB_TRY(PDB_VEC_PUSH(arena, list, field.content));
        else
            return pdb_protobuf_wrong_type(&field);
    }
    return pdb_out_take(&out, rest);
}

struct pdb_error *pdb_protobuf_append_ints(struct pdb_arena *arena, const struct pdb_protobuf_field *field,
                                           pdb_protobuf_ints *ints)
{
    if (field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return PDB_VEC_PUSH(arena, ints, field->value);
    if (field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return pdb_protobuf_wrong_type(field);
    PDB_TRY(PDB_VEC_RESERVE(arena, ints, field->content.len));
    for (struct pdb_cursor cursor = {.bytes = field->content}; pdb_cursor_left(&cursor);)
        PDB_TRY(pdb_cursor_varint(&cursor, &ints->items[ints->len++]));
    return NULL;
}

static ProtobufCWireType wire_type_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_FLOAT:
        return PROTOBUF_C_WIRE_TYPE_32BIT;
    default:
        return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

static struct pdb_error *check_message(struct pdb_cursor cursor, const ProtobufCMessageDescriptor *type, int depth);

/* The cursor stands after the field, and its offsets count from the start of the outermost message. */
static struct pdb_error *check_value(const struct pdb_cursor *cursor, const struct pdb_protobuf_field *field,
                                     const ProtobufCFieldDescriptor *declared, int depth)
{
    ProtobufCWireType expected = wire_type_of(declared->type);
    bool is_packed = field->wire_type != expected && field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
                     declared->label == PROTOBUF_C_LABEL_REPEATED;
    if (field->wire_type != expected && !is_packed)
        return pdb_cursor_error(cursor, "wire type %u in place of %u", field->wire_type, expected);
    struct pdb_cursor content = {{cursor->bytes.data, cursor->offset}, cursor->offset - field->content.len};
    while (is_packed && expected == PROTOBUF_C_WIRE_TYPE_VARINT && pdb_cursor_left(&content))
        PDB_TRY(pdb_cursor_varint(&content, &(uint64_t){0}));
    return declared->type == PROTOBUF_C_TYPE_MESSAGE ? check_message(content, declared->descriptor, depth + 1) : NULL;
}

static struct pdb_error *check_field(struct pdb_cursor *cursor, const ProtobufCMessageDescriptor *type, int depth,
                                     bool *is_known)
{
    if (depth == 0 && pdb_is_gzip(pdb_str_slice(cursor->bytes, cursor->offset, cursor->bytes.len)))
        return pdb_cursor_error(cursor, "gzip data follows, as if two files were concatenated");
    struct pdb_protobuf_field field = {0};
    struct pdb_error *err = pdb_protobuf_next(cursor, &field);
    const ProtobufCFieldDescriptor *declared =
        field.number <= UINT_MAX ? protobuf_c_message_descriptor_get_field(type, (unsigned)field.number) : NULL;
    *is_known = declared != NULL;
    if (!declared)
        return err;
    return pdb_error_wrap(err ? err : check_value(cursor, &field, declared, depth), "%s", declared->name);
}

static struct pdb_error *check_message(struct pdb_cursor cursor, const ProtobufCMessageDescriptor *type, int depth)
{
    bool is_known;
    while (depth < MAX_DEPTH && pdb_cursor_left(&cursor))
        PDB_TRY(check_field(&cursor, type, depth, &is_known));
    return NULL;
}

size_t pdb_protobuf_count_known(const ProtobufCMessageDescriptor *type, struct pdb_str bytes, size_t limit)
{
    struct pdb_cursor cursor = {.bytes = bytes};
    size_t count = 0;
    for (size_t i = 0; i < limit && pdb_cursor_left(&cursor); i++) {
        bool is_known = false;
        PDB_SCOPED(pdb_error_release) struct pdb_error *err = check_field(&cursor, type, 0, &is_known);
        if (err)
            break;
        count += is_known;
    }
    return count;
}

struct pdb_error *pdb_protobuf_check(const ProtobufCMessageDescriptor *type, struct pdb_str bytes)
{
    return pdb_error_wrap(check_message((struct pdb_cursor){.bytes = bytes}, type, 0),
                          "the protobuf message is cut short (truncated) or damaged");
}

struct pdb_error *pdb_protobuf_new(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type, void *out)
{
    void *message;
    PDB_TRY(pdb_arena_alloc_raw(arena, 1, type->sizeof_message, &message));
    protobuf_c_message_init(type, message);
    memcpy(out, &message, sizeof message);
    return NULL;
}

struct pdb_error *pdb_protobuf_new_array(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count,
                                         void *out)
{
    void **pointers;
    PDB_TRY(PDB_NEW(arena, count, &pointers));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_protobuf_new(arena, type, &pointers[i]));
    memcpy(out, &pointers, sizeof pointers);
    return NULL;
}

struct pdb_error *pdb_protobuf_text(struct pdb_arena *arena, struct pdb_str text, ProtobufCBinaryData *out)
{
    struct pdb_out valid = {.arena = arena};
    for (size_t at = 0, length; at < text.len; at += PDB_MAX(length, 1)) {
        uint32_t code_point;
        length = pdb_utf8_decode(pdb_str_slice(text, at, text.len), &code_point);
        pdb_out_str(&valid, length ? pdb_str_slice(text, at, at + length) : PDB_STR("\xef\xbf\xbd"));
    }
    PDB_TRY(pdb_out_take(&valid, &text));
    *out = pdb_bytes_of_str(text);
    return NULL;
}
