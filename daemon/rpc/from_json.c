/* A protobuf message from its JSON form. */
#include <math.h>

#include "daemon/routes/digits.h"
#include "daemon/rpc/transcode.h"
#include "store/ingest/decode/json.h"
#include "store/ingest/decode/text.h"

enum { EXACT_DIGITS = 15 }; /* Of a double. */

/* Fields of bytes hold text, except for these. */
static const struct binary_field {
    const char *name;
    enum pdb_digits digits;
} binary_fields[] = {{"raw_profile", PDB_BASE64},
                     {"bytes_value", PDB_BASE64},
                     {"trace_id", PDB_HEXADECIMAL},
                     {"span_id", PDB_HEXADECIMAL}};

static struct pdb_error *expected(const char *what)
{
    return pdb_error_new(PDB_MALFORMED, "expected %s", what);
}

static struct pdb_error *read_bytes(struct pdb_arena *arena, const ProtobufCFieldDescriptor *field, const cJSON *json,
                                    ProtobufCBinaryData *out)
{
    if (!cJSON_IsString(json))
        return expected("a string");
    struct pdb_str bytes = pdb_str_of(json->valuestring);
    for (size_t i = 0; i < PDB_COUNT_OF(binary_fields); i++)
        if (strcmp(field->name, binary_fields[i].name) == 0)
            PDB_TRY(pdb_digits_decode(arena, bytes, binary_fields[i].digits, &bytes));
    *out = pdb_bytes_of_str(bytes);
    return NULL;
}

static bool to_double(const cJSON *json, double *out)
{
    *out = json->valuedouble;
    return cJSON_IsNumber(json) || pdb_str_to_double(pdb_str_of(cJSON_GetStringValue(json)), out);
}

static bool to_integer(const ProtobufCFieldDescriptor *field, const cJSON *json, pdb_sum *out)
{
    struct pdb_str text = pdb_str_of(cJSON_GetStringValue(json));
    const ProtobufCEnumValue *named = field->type == PROTOBUF_C_TYPE_ENUM && text.len
                                          ? protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, text.data)
                                          : NULL;
    bool is_negative = pdb_str_skip(&text, PDB_STR("-"));
    uint64_t size;
    double number;
    if (named)
        *out = named->value;
    else if (pdb_str_to_uint(text, 10, &size))
        *out = is_negative ? -(pdb_sum)size : size;
    else if (to_double(json, &number) && fabs(number) < 0x1p64 && number == trunc(number))
        *out = (pdb_sum)number;
    else
        return false;
    return true;
}

static struct pdb_error *read_integer(const ProtobufCFieldDescriptor *field, const cJSON *json, void *out)
{
    pdb_sum value;
    if (!to_integer(field, json, &value))
        return expected(field->type == PROTOBUF_C_TYPE_ENUM ? "a known name or a number" : "a whole number");
    bool is_narrow = pdb_field_size(field) == sizeof(int32_t);
    if (value != (is_narrow                              ? (int32_t)value
                  : field->type == PROTOBUF_C_TYPE_INT64 ? (int64_t)value
                                                         : (pdb_sum)(uint64_t)value))
        return pdb_error_new(PDB_MALFORMED, "%s is out of range", pdb_sum_text(value, 0).text);
    if (is_narrow)
        *(int32_t *)out = (int32_t)value;
    else
        *(uint64_t *)out = (uint64_t)value;
    return NULL;
}

static struct pdb_error *read_message(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      const cJSON *json, void *out);

static struct pdb_error *read_value(struct pdb_arena *arena, const ProtobufCFieldDescriptor *field, const cJSON *json,
                                    void *out)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return read_message(arena, field->descriptor, json, out);
    case PROTOBUF_C_TYPE_BYTES:
        return read_bytes(arena, field, json, out);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)out = cJSON_IsTrue(json);
        return cJSON_IsBool(json) ? NULL : expected("true or false");
    case PROTOBUF_C_TYPE_DOUBLE:
        if (!to_double(json, out))
            *(double *)out = NAN;
        return cJSON_IsNumber(json) || cJSON_IsString(json) ? NULL : expected("a number");
    default:
        return read_integer(field, json, out);
    }
}

static struct pdb_error *read_field(struct pdb_arena *arena, const ProtobufCFieldDescriptor *field, const cJSON *json,
                                    char *message)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        *(uint32_t *)(message + field->quantifier_offset) = field->id;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return read_value(arena, field, json, message + field->offset);
    if (!cJSON_IsArray(json))
        return expected("an array");
    size_t count = (size_t)cJSON_GetArraySize(json), size = pdb_field_size(field), index = 0;
    char *items;
    PDB_TRY(pdb_arena_alloc(arena, count, size, &items));
    for (const cJSON *item = json->child; item; item = item->next, index++)
        PDB_TRY(pdb_error_wrap(read_value(arena, field, item, items + index * size), "item %zu", index));
    *(size_t *)(message + field->quantifier_offset) = count;
    memcpy(message + field->offset, &items, sizeof items);
    return NULL;
}

static struct pdb_error *read_message(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      const cJSON *json, void *out)
{
    if (!cJSON_IsObject(json))
        return expected("an object");
    char *message;
    PDB_TRY(pdb_protobuf_new(arena, type, &message));
    memcpy(out, &message, sizeof message);
    for (const ProtobufCFieldDescriptor *field = type->fields; field && field < type->fields + type->n_fields;
         field++) {
        const cJSON *value = pdb_cjson_get(json, pdb_field_json_name(field).text);
        if (!value)
            value = pdb_cjson_get(json, field->name);
        if (value && !cJSON_IsNull(value))
            PDB_TRY(pdb_error_wrap(read_field(arena, field, value, message), "%s", value->string));
    }
    return NULL;
}

/* The length of the string or number that starts the text; 1 for anything else. */
static size_t token_length(struct pdb_str text)
{
    size_t length = 1;
    if (text.data[0] == '"') {
        while (length < text.len && text.data[length] != '"')
            length += text.data[length] == '\\' ? 2 : 1;
        return PDB_MIN(length + 1, text.len);
    }
    if (text.data[0] == '-' || pdb_is_digit(text.data[0]))
        while (length < text.len &&
               (pdb_is_digit(text.data[length]) || (text.data[length] && strchr(".eE+-", text.data[length]))))
            length++;
    return length;
}

/* cJSON would round a long number, such as a time in nanoseconds. Any number may as well be a string. */
static struct pdb_error *quote_long_numbers(struct pdb_arena *arena, struct pdb_str *text)
{
    struct pdb_out out = {.arena = arena};
    size_t copied = 0;
    for (size_t at = 0, length; at < text->len; at += length) {
        length = token_length((struct pdb_str){text->data + at, text->len - at});
        if (length <= EXACT_DIGITS || text->data[at] == '"')
            continue;
        pdb_out_str(&out, pdb_str_slice(*text, copied, at));
        pdb_out_char(&out, '"');
        pdb_out_str(&out, pdb_str_slice(*text, at, at + length));
        pdb_out_char(&out, '"');
        copied = at + length;
    }
    if (copied == 0)
        return NULL;
    pdb_out_str(&out, pdb_str_slice(*text, copied, text->len));
    return pdb_out_take(&out, text);
}

struct pdb_error *pdb_message_from_json(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                        struct pdb_str text, void *out)
{
    const cJSON *json;
    PDB_TRY(quote_long_numbers(arena, &text));
    PDB_TRY(pdb_cjson_parse(arena, text.len ? text : PDB_STR("{}"), &json));
    return read_message(arena, type, json, out);
}
