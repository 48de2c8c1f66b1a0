/* Calls whose request and answer are one protobuf message each, in binary or as JSON: Connect's, and OTLP's. */
#pragma once

#include "daemon/routes/routes.h"
#include "store/ingest/decode/protobuf.h"

#define PDB_CONNECT_BINARY_TYPE "application/proto"

/** Takes a POST of JSON or of the binary type, to be answered on this lane. */
struct pdb_error *pdb_rpc_admit(struct pdb_exchange *exchange, const char *binary_type, struct pdb_lane *lane);
bool pdb_rpc_is_json(const struct pdb_exchange *exchange);
/** Decodes the body, which must have been unpacked, into *(void **)out. */
struct pdb_error *pdb_rpc_decode(const struct pdb_exchange *exchange, struct pdb_arena *arena,
                                 const ProtobufCMessageDescriptor *type, struct pdb_str body, void *out);
/** Encodes a message as the request was, and gives the response that media type. */
struct pdb_error *pdb_rpc_encode(struct pdb_exchange *exchange, struct pdb_arena *arena, const char *binary_type,
                                 const ProtobufCMessage *message, struct pdb_str *out);
/** Answers 200 with the message. */
struct pdb_error *pdb_rpc_answer(struct pdb_exchange *exchange, struct pdb_arena *arena, const char *binary_type,
                                 const ProtobufCMessage *message);

/** Neither protocol has the status 408: a body that stalled may come again, and one that was cut is bad. */
void pdb_rpc_replace_timeout(struct pdb_response *response, const struct pdb_error *err);
/** Connect's error object, with the code that fits the response's status. */
struct pdb_error *pdb_connect_error_object(struct pdb_exchange *exchange, const struct pdb_error *err,
                                           struct pdb_str *body);
/** The word_error of Connect's routes. */
struct pdb_error *pdb_connect_word_error(struct pdb_exchange *exchange, const struct pdb_error *err,
                                         struct pdb_str *body);
