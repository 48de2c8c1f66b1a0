#include "store/ingest/protobuf.h"

#include "base/cursor.h"
#include "store/ingest/gzip.h"

enum { MAX_DEPTH = 32, CHUNK_SIZE = 32 << 10, ALIGNMENT = 8 };

/* protobuf-c allocates a few small pieces for each message, so they are cut from chunks here, without a call. */
struct pool {
    struct pdb_arena *arena;
    char *next;
    size_t left;
    struct pdb_error *error;
};

static void *pool_refill(struct pool *pool, size_t size)
{
    size_t taken = size > CHUNK_SIZE / 8 ? size : CHUNK_SIZE;
    char *memory = NULL;
    if (!pool->error)
        pool->error = pdb_arena_alloc_raw(pool->arena, taken, 1, &memory);
    if (pool->error)
        return NULL;
    if (taken > size) {
        pool->next = memory + size;
        pool->left = taken - size;
    }
    return memory;
}

static void *pool_alloc(void *data, size_t size)
{
    struct pool *pool = data;
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size >= pool->left)
        return pool_refill(pool, size);
    pool->next += size;
    pool->left -= size;
    return pool->next - size;
}

static void pool_free(PDB_UNUSED void *data, PDB_UNUSED void *memory)
{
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

/* Steps over one value. *content is the inside of a length-prefixed one, with offsets that still count from the top. */
static struct pdb_error *skip_value(struct pdb_cursor *cursor, unsigned wire_type, struct pdb_cursor *content)
{
    uint64_t number;
    struct pdb_str bytes;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return pdb_cursor_varint(cursor, &number);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return pdb_cursor_take(cursor, 8, &bytes);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return pdb_cursor_take(cursor, 4, &bytes);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        PDB_TRY(pdb_cursor_varint(cursor, &number));
        PDB_TRY(pdb_cursor_take(cursor, number, &bytes));
        *content = (struct pdb_cursor){{cursor->bytes.data, cursor->offset}, cursor->offset - bytes.len};
        return NULL;
    default:
        return pdb_cursor_error(cursor, "there is no wire type %u", wire_type);
    }
}

static struct pdb_error *check_message(struct pdb_cursor cursor, const ProtobufCMessageDescriptor *type, int depth);

static struct pdb_error *check_value(struct pdb_cursor *cursor, const ProtobufCFieldDescriptor *field,
                                     unsigned wire_type, int depth)
{
    ProtobufCWireType expected = wire_type_of(field->type);
    bool is_packed = wire_type != expected && wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
                     field->label == PROTOBUF_C_LABEL_REPEATED;
    if (wire_type != expected && !is_packed)
        return pdb_cursor_error(cursor, "wire type %u in place of %u", wire_type, expected);
    struct pdb_cursor content = {0};
    PDB_TRY(skip_value(cursor, wire_type, &content));
    while (is_packed && pdb_cursor_left(&content))
        PDB_TRY(skip_value(&content, expected, &content));
    return field->type == PROTOBUF_C_TYPE_MESSAGE ? check_message(content, field->descriptor, depth + 1) : NULL;
}

static struct pdb_error *check_field(struct pdb_cursor *cursor, const ProtobufCMessageDescriptor *type, int depth,
                                     bool *is_known)
{
    if (depth == 0 && pdb_is_gzip(pdb_str_slice(cursor->bytes, cursor->offset, cursor->bytes.len)))
        return pdb_cursor_error(cursor, "gzip data follows, as if two files were concatenated");
    uint64_t tag;
    PDB_TRY(pdb_cursor_varint(cursor, &tag));
    if (tag >> 3 == 0 || tag > UINT32_MAX)
        return pdb_cursor_error(cursor, "not the start of a field");
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> 3));
    *is_known = field != NULL;
    if (!field)
        return skip_value(cursor, tag & 7, &(struct pdb_cursor){0});
    return pdb_error_wrap(check_value(cursor, field, tag & 7, depth), "%s", field->name);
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

struct pdb_error *pdb_protobuf_unpack(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      struct pdb_str bytes, void *out)
{
    struct pool pool = {.arena = arena};
    ProtobufCAllocator allocator = {pool_alloc, pool_free, &pool};
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.data);
    PDB_TRY(pool.error);
    if (message) {
        memcpy(out, &message, sizeof message);
        return NULL;
    }
    struct pdb_error *cause = check_message((struct pdb_cursor){.bytes = bytes}, type, 0);
    return pdb_error_wrap(cause ? cause : pdb_error_new(PDB_MALFORMED, "a field cannot be decoded"),
                          "the protobuf message is cut short (truncated) or damaged");
}
