/* A chunk's metadata: a table of strings, then a tree of elements with attributes, of which only each `class` and its
 * `field` children matter. */
#include <inttypes.h>

#include "store/ingest/jfr/value.h"

enum { MAX_DEPTH = 32 };

static const struct {
    const char *name;
    enum pdb_jfr_encoding encoding;
    unsigned size;
} primitives[] = {
    {"boolean", PDB_JFR_FIXED, 1}, {"byte", PDB_JFR_FIXED, 1},    {"float", PDB_JFR_FIXED, 4},
    {"double", PDB_JFR_FIXED, 8},  {"char", PDB_JFR_VARIABLE, 4}, {"short", PDB_JFR_VARIABLE, 2},
    {"int", PDB_JFR_VARIABLE, 4},  {"long", PDB_JFR_VARIABLE, 8}, {"java.lang.String", PDB_JFR_TEXT, 0},
};

static const struct {
    const char *name;
    enum pdb_jfr_role role;
} roles[] = {
    {"stackTrace", PDB_JFR_STACK_TRACE},
    {"sampledThread", PDB_JFR_THREAD},
    {"eventThread", PDB_JFR_THREAD},
    {"state", PDB_JFR_STATE},
    {"duration", PDB_JFR_DURATION},
    {"samples", PDB_JFR_SAMPLES},
    {"contextId", PDB_JFR_CONTEXT},
    {"allocationSize", PDB_JFR_BYTES},
    {"weight", PDB_JFR_BYTES},
    {"size", PDB_JFR_BYTES},
    {"tlabSize", PDB_JFR_TLAB_SIZE},
    {"id", PDB_JFR_ID},
    {"name", PDB_JFR_NAME},
    {"value", PDB_JFR_VALUE},
    {"frames", PDB_JFR_FRAMES},
    {"method", PDB_JFR_METHOD},
    {"lineNumber", PDB_JFR_LINE_NUMBER},
    {"type", PDB_JFR_TYPE},
    {"descriptor", PDB_JFR_DESCRIPTOR},
    {"string", PDB_JFR_STRING},
    {"javaName", PDB_JFR_JAVA_NAME},
    {"osName", PDB_JFR_OS_NAME},
};

struct element {
    struct pdb_str tag, name;
    int64_t id, class_id;
    bool is_pooled, is_array;
};

struct parser {
    struct pdb_jfr_chunk *chunk;
    struct pdb_cursor *cursor;
    pdb_strs strings;
    PDB_VEC(int64_t) field_types; /* Of all fields in order. A field may name a class that comes later. */
};

static struct pdb_error *read_indexed_string(const struct parser *parser, struct pdb_str *out)
{
    uint64_t index;
    PDB_TRY(pdb_jfr_varint(parser->cursor, &index));
    if (index >= parser->strings.len)
        return pdb_cursor_error(parser->cursor, "string index %" PRIu64 " is out of range", index);
    *out = parser->strings.items[index];
    return NULL;
}

static struct pdb_error *read_attributes(const struct parser *parser, struct element *out)
{
    uint64_t count;
    *out = (struct element){.id = -1, .class_id = -1};
    PDB_TRY(read_indexed_string(parser, &out->tag));
    PDB_TRY(pdb_jfr_count(parser->cursor, &count));
    for (; count; count--) {
        struct pdb_str key, value;
        PDB_TRY(read_indexed_string(parser, &key));
        PDB_TRY(read_indexed_string(parser, &value));
        if (pdb_str_is(key, "name"))
            out->name = value;
        else if (pdb_str_is(key, "id"))
            pdb_str_to_int(value, &out->id);
        else if (pdb_str_is(key, "class"))
            pdb_str_to_int(value, &out->class_id);
        else if (pdb_str_is(key, "constantPool"))
            out->is_pooled = pdb_str_is(value, "true");
        else if (pdb_str_is(key, "dimension"))
            out->is_array = pdb_str_is(value, "1");
    }
    return NULL;
}

static struct pdb_error *add_type(const struct parser *parser, const struct element *element)
{
    struct pdb_jfr_chunk *chunk = parser->chunk;
    struct pdb_jfr_type type = {.name = element->name, .chunk = chunk};
    for (size_t i = 0; i < PDB_COUNT_OF(primitives); i++) {
        if (pdb_str_is(type.name, primitives[i].name)) {
            type.encoding = primitives[i].encoding;
            type.size = primitives[i].size;
        }
    }
    pdb_id index, name;
    PDB_TRY(pdb_intern_int(&chunk->arena, &chunk->type_ids, (uint64_t)element->id, &index));
    if (index < chunk->types.len)
        return pdb_cursor_error(parser->cursor, "two types have the id %" PRId64, element->id);
    PDB_TRY(pdb_intern_str(&chunk->arena, &chunk->type_names, type.name, &name));
    if (name == chunk->named_types.len)
        PDB_TRY(PDB_VEC_PUSH(&chunk->arena, &chunk->named_types, index));
    return PDB_VEC_PUSH(&chunk->arena, &chunk->types, type);
}

static struct pdb_error *add_field(struct parser *parser, const struct element *element)
{
    struct pdb_jfr_chunk *chunk = parser->chunk;
    struct pdb_jfr_field field = {.is_pooled = element->is_pooled, .is_array = element->is_array};
    for (size_t i = 0; i < PDB_COUNT_OF(roles) && !field.role; i++)
        if (pdb_str_is(element->name, roles[i].name))
            field.role = roles[i].role;
    PDB_TRY(PDB_VEC_PUSH(&chunk->arena, &parser->field_types, element->class_id));
    return PDB_VEC_PUSH(&chunk->arena, &chunk->types.items[chunk->types.len - 1].fields, field);
}

static struct pdb_error *read_element(struct parser *parser, bool is_in_class, int depth)
{
    enum { CLASS_DEPTH = 2 }; /* Below `root` and `metadata`. */
    if (depth == MAX_DEPTH)
        return pdb_cursor_error(parser->cursor, "the elements are nested past the limit of %d levels", MAX_DEPTH);
    struct element element;
    PDB_TRY(read_attributes(parser, &element));
    bool is_class = depth == CLASS_DEPTH && pdb_str_is(element.tag, "class");
    if (is_class)
        PDB_TRY(add_type(parser, &element));
    if (is_in_class && pdb_str_is(element.tag, "field"))
        PDB_TRY(add_field(parser, &element));
    uint64_t children;
    PDB_TRY(pdb_jfr_count(parser->cursor, &children));
    for (; children; children--)
        PDB_TRY(read_element(parser, is_class, depth + 1));
    return NULL;
}

static size_t count_varints(const struct pdb_jfr_type *type)
{
    for (size_t i = 0; i < type->fields.len; i++)
        if (!type->fields.items[i].is_varint)
            return 0;
    return type->encoding == PDB_JFR_STRUCT ? type->fields.len : 0;
}

static struct pdb_error *link_fields(const struct parser *parser)
{
    const int64_t *id = parser->field_types.items;
    for (size_t i = 0; i < parser->chunk->types.len; i++) {
        struct pdb_jfr_type *type = &parser->chunk->types.items[i];
        for (size_t j = 0; j < type->fields.len; j++, id++) {
            struct pdb_jfr_field *field = &type->fields.items[j];
            field->type = pdb_jfr_type_by_id(parser->chunk, (uint64_t)*id);
            if (!field->type)
                return pdb_error_new(PDB_MALFORMED, "a field of %.*s has the unknown type %" PRId64,
                                     PDB_STR_ARG(type->name), *id);
            field->is_varint = !field->is_array && (field->is_pooled || field->type->encoding == PDB_JFR_VARIABLE);
        }
        type->varints = count_varints(type);
    }
    return NULL;
}

struct pdb_error *pdb_jfr_read_metadata(struct pdb_jfr_chunk *chunk, struct pdb_cursor *record)
{
    struct parser parser = {.chunk = chunk, .cursor = record};
    uint64_t count;
    PDB_TRY(pdb_jfr_skip_varints(record, 3)); /* Its time, duration and id. */
    PDB_TRY(pdb_jfr_count(record, &count));
    PDB_TRY(PDB_VEC_RESIZE(&chunk->arena, &parser.strings, count));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_jfr_read_string(chunk, record, &parser.strings.items[i]));
    PDB_TRY(read_element(&parser, false, 0));
    return link_fields(&parser);
}

struct pdb_jfr_type *pdb_jfr_type_by_id(const struct pdb_jfr_chunk *chunk, uint64_t id)
{
    pdb_id index = pdb_find_int(&chunk->type_ids, id);
    return index == PDB_NO_ID ? NULL : &chunk->types.items[index];
}

struct pdb_jfr_type *pdb_jfr_type_by_name(const struct pdb_jfr_chunk *chunk, struct pdb_str name)
{
    pdb_id index = pdb_find_str(&chunk->type_names, name);
    return index == PDB_NO_ID ? NULL : &chunk->types.items[chunk->named_types.items[index]];
}
