#include "store/ingest/otlp/dictionary.h"

#include <inttypes.h>

#include "store/ingest/decode/protobuf.h"

enum { MAX_ATTRIBUTES = 1000 }; /* Of one resource, scope, sample or mapping. */

/* What a look-up, and a comparison of two keys, count for beside their text. */
enum { ENTRY_COST = 32, COMPARISON_COST = 4 };

static struct pdb_error *check_index(const struct pdb_otlp_dictionary *dictionary, const char *table, int32_t index,
                                     size_t size)
{
    if (index == 0 || (size_t)index < size)
        return pdb_allowance_spend(dictionary->allowance, ENTRY_COST);
    return pdb_error_new(PDB_MALFORMED, "index %" PRId32 " is out of range: the %s has %zu entries", index, table,
                         size);
}

/* Each is compared with the others of its list. */
static struct pdb_error *check_attribute_count(const struct pdb_otlp_dictionary *dictionary, size_t count,
                                               const pdb_label_list *labels)
{
    if (count > MAX_ATTRIBUTES)
        return pdb_error_new(PDB_USAGE, "past the limit of %d attributes", MAX_ATTRIBUTES);
    return pdb_allowance_spend(dictionary->allowance, COMPARISON_COST * count * (labels->len + count / 2));
}

/* Points *out at an entry of a table of messages; for index 0, leaves it at the caller's blank one. */
#define LOOK_UP(dictionary, table, index, out)                                                                 \
    ({                                                                                                         \
        struct pdb_error *look_err_ = check_index(dictionary, #table, index, (dictionary)->tables->n_##table); \
        if (!look_err_ && (index))                                                                             \
            *(out) = (dictionary)->tables->table[index];                                                       \
        look_err_;                                                                                             \
    })

struct pdb_error *pdb_otlp_string(const struct pdb_otlp_dictionary *dictionary, int32_t index, struct pdb_str *out)
{
    PDB_TRY(check_index(dictionary, "string_table", index, dictionary->tables->n_string_table));
    *out = index ? pdb_str_of_bytes(dictionary->tables->string_table[index]) : PDB_STR("");
    return pdb_allowance_spend(dictionary->allowance, out->len);
}

/* Empty if all bytes are 0, as in an id that is not set. */
static struct pdb_error *to_hex(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                ProtobufCBinaryData bytes, struct pdb_str *out)
{
    static const char digits[] = "0123456789abcdef";
    char *text;
    PDB_TRY(pdb_allowance_spend(dictionary->allowance, 2 * bytes.len));
    PDB_TRY(PDB_NEW(arena, 2 * bytes.len, &text));
    *out = (struct pdb_str){text, 0};
    for (size_t i = 0; i < bytes.len; i++) {
        text[2 * i] = digits[bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
        if (bytes.data[i])
            out->len = 2 * bytes.len;
    }
    return NULL;
}

static struct pdb_error *value_text(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                    const Otlp__AnyValue *value, struct pdb_str *out)
{
    *out = PDB_STR("");
    switch (value ? value->value_case : OTLP__ANY_VALUE__VALUE__NOT_SET) {
    case OTLP__ANY_VALUE__VALUE_STRING_VALUE:
        *out = pdb_str_of_bytes(value->string_value);
        return pdb_allowance_spend(dictionary->allowance, out->len);
    case OTLP__ANY_VALUE__VALUE_BOOL_VALUE:
        *out = pdb_str_of(value->bool_value ? "true" : "false");
        return NULL;
    case OTLP__ANY_VALUE__VALUE_INT_VALUE:
        return pdb_str_format(arena, out, "%" PRId64, value->int_value);
    case OTLP__ANY_VALUE__VALUE_DOUBLE_VALUE:
        return pdb_str_format(arena, out, "%.15g", value->double_value);
    case OTLP__ANY_VALUE__VALUE_BYTES_VALUE:
        return to_hex(arena, dictionary, value->bytes_value, out);
    case OTLP__ANY_VALUE__VALUE_STRING_VALUE_STRINDEX:
        return pdb_otlp_string(dictionary, value->string_value_strindex, out);
    default:
        return NULL;
    }
}

struct pdb_error *pdb_otlp_key_values(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                      Otlp__KeyValue *const *attributes, size_t count, pdb_label_list *labels)
{
    PDB_TRY(check_attribute_count(dictionary, count, labels));
    for (size_t i = 0; i < count; i++) {
        struct pdb_label label = {.key = pdb_str_of_bytes(attributes[i]->key)};
        PDB_TRY(label.key.len ? pdb_allowance_spend(dictionary->allowance, label.key.len)
                              : pdb_otlp_string(dictionary, attributes[i]->key_strindex, &label.key));
        PDB_TRY(value_text(arena, dictionary, attributes[i]->value, &label.text));
        if (label.key.len && label.text.len)
            PDB_TRY(pdb_label_list_set(arena, labels, label.key, label.text));
    }
    return NULL;
}

struct pdb_error *pdb_otlp_attributes(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                      const int32_t *indices, size_t count, pdb_label_list *labels)
{
    static const Otlp__Attribute blank = OTLP__ATTRIBUTE__INIT;
    PDB_TRY(check_attribute_count(dictionary, count, labels));
    for (size_t i = 0; i < count; i++) {
        const Otlp__Attribute *attribute = &blank;
        struct pdb_label label = {0};
        PDB_TRY(LOOK_UP(dictionary, attribute_table, indices[i], &attribute));
        PDB_TRY(pdb_otlp_string(dictionary, attribute->key_strindex, &label.key));
        bool is_number = attribute->unit_strindex && attribute->value &&
                         attribute->value->value_case == OTLP__ANY_VALUE__VALUE_INT_VALUE;
        label.number = is_number ? attribute->value->int_value : 0;
        PDB_TRY(is_number ? pdb_otlp_string(dictionary, attribute->unit_strindex, &label.unit)
                          : value_text(arena, dictionary, attribute->value, &label.text));
        if (label.key.len && (is_number || label.text.len))
            PDB_TRY(PDB_VEC_PUSH(arena, labels, label));
    }
    return NULL;
}

static struct pdb_error *add_id(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary,
                                struct pdb_str key, ProtobufCBinaryData id, pdb_label_list *labels)
{
    struct pdb_str text;
    PDB_TRY(to_hex(arena, dictionary, id, &text));
    return text.len ? pdb_label_list_set(arena, labels, key, text) : NULL;
}

struct pdb_error *pdb_otlp_link(struct pdb_arena *arena, const struct pdb_otlp_dictionary *dictionary, int32_t index,
                                pdb_label_list *labels)
{
    const Otlp__Link *link = NULL;
    PDB_TRY(LOOK_UP(dictionary, link_table, index, &link));
    if (!link)
        return NULL;
    PDB_TRY(add_id(arena, dictionary, PDB_STR(PDB_TRACE_LABEL), link->trace_id, labels));
    return add_id(arena, dictionary, PDB_STR(PDB_SPAN_LABEL), link->span_id, labels);
}

struct pdb_error *pdb_otlp_stack(const struct pdb_otlp_dictionary *dictionary, int32_t index, const Otlp__Stack **out)
{
    static const Otlp__Stack blank = OTLP__STACK__INIT;
    *out = &blank;
    PDB_TRY(LOOK_UP(dictionary, stack_table, index, out));
    return pdb_allowance_spend(dictionary->allowance, ENTRY_COST * (*out)->n_location_indices);
}

static struct pdb_error *read_function(const struct pdb_otlp_dictionary *dictionary, int32_t index,
                                       struct pdb_catalog *catalog, pdb_id *out)
{
    static const Otlp__Function blank = OTLP__FUNCTION__INIT;
    const Otlp__Function *from = &blank;
    PDB_TRY(LOOK_UP(dictionary, function_table, index, &from));
    struct pdb_function function = {.start_line = from->start_line};
    PDB_TRY(pdb_otlp_string(dictionary, from->name_strindex, &function.name));
    PDB_TRY(pdb_otlp_string(dictionary, from->system_name_strindex, &function.system_name));
    PDB_TRY(pdb_otlp_string(dictionary, from->filename_strindex, &function.file));
    if (function.name.len == 0)
        function.name = function.system_name;
    if (pdb_str_equal(function.name, function.system_name))
        function.system_name = PDB_STR("");
    return pdb_catalog_function(catalog, &function, out);
}

/* The catalog may have the mapping's class at another address, so the offset is taken here. */
static struct pdb_error *read_place(const struct pdb_otlp_dictionary *dictionary, const Otlp__Location *from,
                                    struct pdb_catalog *catalog, struct pdb_location *location)
{
    const Otlp__Mapping *stated = NULL;
    PDB_TRY(LOOK_UP(dictionary, mapping_table, from->mapping_index, &stated));
    location->offset = from->address;
    if (!stated)
        return NULL;
    struct pdb_mapping mapping = {
        .start = stated->memory_start, .limit = stated->memory_limit, .file_offset = stated->file_offset};
    pdb_label_list attributes = {0};
    PDB_TRY(pdb_otlp_string(dictionary, stated->filename_strindex, &mapping.file));
    PDB_TRY(pdb_otlp_attributes(catalog->arena, dictionary, stated->attribute_indices, stated->n_attribute_indices,
                                &attributes));
    mapping.build_id =
        pdb_labels_text(pdb_labels_sort(attributes.items, attributes.len), PDB_STR("process.executable.build_id.gnu"));
    location->offset -= mapping.start;
    return pdb_catalog_mapping(catalog, &mapping, &location->mapping);
}

struct pdb_error *pdb_otlp_location(const struct pdb_otlp_dictionary *dictionary, int32_t index,
                                    struct pdb_catalog *catalog, pdb_id *out)
{
    static const Otlp__Location blank = OTLP__LOCATION__INIT;
    const Otlp__Location *from = &blank;
    PDB_TRY(LOOK_UP(dictionary, location_table, index, &from));
    struct pdb_line *lines;
    PDB_TRY(PDB_NEW(catalog->arena, from->n_lines, &lines));
    for (size_t i = 0; i < from->n_lines; i++) {
        lines[i] = (struct pdb_line){.line = from->lines[i]->line, .column = from->lines[i]->column};
        PDB_TRY(read_function(dictionary, from->lines[i]->function_index, catalog, &lines[i].function));
    }
    struct pdb_location location = {.lines = lines, .line_count = (uint32_t)from->n_lines};
    PDB_TRY(read_place(dictionary, from, catalog, &location));
    return pdb_catalog_location(catalog, &location, out);
}
