/* Protobuf's JSON form, for any message of schema/, driven by its descriptor. No message there holds itself, so the
 * schema bounds the depth of the recursion. */
#pragma once

#include "base/json.h"
#include "store/ingest/decode/protobuf.h"

/** As pdb_protobuf_unpack. Unknown members are skipped, and errors name the path to the value. */
struct pdb_error *pdb_message_from_json(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                        struct pdb_str text, void *out);
/** For messages whose bytes are all text. Default values are written too. */
void pdb_message_write_json(struct pdb_json *json, const char *key, const ProtobufCMessage *message);

/** "label_selector" gives "labelSelector". */
struct pdb_short_text pdb_field_json_name(const ProtobufCFieldDescriptor *field);
/** The size of one value of the field in a message's struct. */
size_t pdb_field_size(const ProtobufCFieldDescriptor *field);
