/* Protobuf messages, decoded by protobuf-c into an arena. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/str.h"

/** Stores the message in *(void **)out. Where protobuf-c only fails, this names the byte, the field and the cause. */
struct pdb_error *pdb_protobuf_unpack(struct pdb_arena *arena, const ProtobufCMessageDescriptor *type,
                                      struct pdb_str bytes, void *out);
/** For detection: how many of the first `limit` fields are known to the type, up to the first that is not sound. */
size_t pdb_protobuf_count_known(const ProtobufCMessageDescriptor *type, struct pdb_str bytes, size_t limit);
