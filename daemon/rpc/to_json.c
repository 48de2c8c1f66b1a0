/* A protobuf message in its JSON form. */
#include <ctype.h>

#include "daemon/rpc/transcode.h"

struct pdb_short_text pdb_field_json_name(const ProtobufCFieldDescriptor *field)
{
    struct pdb_short_text name = {0};
    size_t length = 0;
    for (const char *at = field->name; *at && length + 1 < sizeof name.text; at++)
        name.text[length++] = (char)(*at == '_' ? toupper(*++at) : *at);
    return name;
}

size_t pdb_field_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(ProtobufCMessage *);
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_BOOL:
        return sizeof(int32_t);
    default:
        return sizeof(int64_t);
    }
}

static void write_value(struct pdb_json *json, const char *key, const ProtobufCFieldDescriptor *field,
                        const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        pdb_json_str(json, key, pdb_str_of_bytes(*(const ProtobufCBinaryData *)value));
        break;
    case PROTOBUF_C_TYPE_MESSAGE:
        if (*(ProtobufCMessage *const *)value)
            pdb_message_write_json(json, key, *(ProtobufCMessage *const *)value);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        pdb_json_bool(json, key, *(const protobuf_c_boolean *)value);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        pdb_json_double(json, key, *(const double *)value);
        break;
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
        pdb_json_int(json, key, *(const int32_t *)value);
        break;
    case PROTOBUF_C_TYPE_INT64:
        pdb_json_text(json, key, pdb_sum_text(*(const int64_t *)value, 0).text);
        break;
    default:
        pdb_json_text(json, key, pdb_sum_text(*(const uint64_t *)value, 0).text);
    }
}

static void write_field(struct pdb_json *json, const ProtobufCFieldDescriptor *field, const char *message)
{
    struct pdb_short_text key = pdb_field_json_name(field);
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        write_value(json, key.text, field, message + field->offset);
        return;
    }
    size_t count = *(const size_t *)(message + field->quantifier_offset);
    const char *items = *(const char *const *)(message + field->offset);
    /* pprof has one time. Our schema repeats it only to detect files that were joined. */
    bool is_array = strcmp(field->name, "time_nanos") != 0;
    if (is_array)
        pdb_json_array(json, key.text);
    for (size_t i = 0; i < count; i++)
        write_value(json, is_array ? NULL : key.text, field, items + i * pdb_field_size(field));
    if (is_array)
        pdb_json_end_array(json);
}

void pdb_message_write_json(struct pdb_json *json, const char *key, const ProtobufCMessage *message)
{
    pdb_json_object(json, key);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++)
        write_field(json, &message->descriptor->fields[i], (const char *)message);
    pdb_json_end_object(json);
}
