#include "daemon/rpc/rpc.h"

#include "daemon/rpc/transcode.h"

#define JSON_TYPE "application/json"

bool pdb_rpc_is_json(const struct pdb_exchange *exchange)
{
    return pdb_exchange_has_type(exchange, JSON_TYPE);
}

struct pdb_error *pdb_rpc_admit(struct pdb_exchange *exchange, const char *binary_type, struct pdb_lane *lane)
{
    exchange->lane = lane;
    PDB_TRY(pdb_routes_allow(exchange, "POST"));
    if (pdb_rpc_is_json(exchange) || pdb_exchange_has_type(exchange, binary_type))
        return NULL;
    exchange->response.status = 415;
    return pdb_error_new(PDB_USAGE, "the Content-Type must be %s or " JSON_TYPE, binary_type);
}

struct pdb_error *pdb_rpc_decode(const struct pdb_exchange *exchange, struct pdb_arena *arena,
                                 const ProtobufCMessageDescriptor *type, struct pdb_str body, void *out)
{
    return (pdb_rpc_is_json(exchange) ? pdb_message_from_json : pdb_protobuf_unpack)(arena, type, body, out);
}

struct pdb_error *pdb_rpc_encode(struct pdb_exchange *exchange, struct pdb_arena *arena, const char *binary_type,
                                 const ProtobufCMessage *message, struct pdb_str *out)
{
    if (pdb_rpc_is_json(exchange)) {
        struct pdb_out text = {.arena = arena};
        exchange->response.media_type = JSON_TYPE;
        pdb_message_write_json(&(struct pdb_json){.out = &text}, NULL, message);
        return pdb_out_take(&text, out);
    }
    uint8_t *bytes;
    exchange->response.media_type = binary_type;
    PDB_TRY(PDB_NEW(arena, protobuf_c_message_get_packed_size(message), &bytes));
    *out = (struct pdb_str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
    return NULL;
}

struct pdb_error *pdb_rpc_answer(struct pdb_exchange *exchange, struct pdb_arena *arena, const char *binary_type,
                                 const ProtobufCMessage *message)
{
    struct pdb_str body;
    PDB_TRY(pdb_rpc_encode(exchange, arena, binary_type, message, &body));
    PDB_TRY(pdb_exchange_write(exchange, body));
    exchange->response.status = 200;
    return NULL;
}

void pdb_rpc_replace_timeout(struct pdb_response *response, const struct pdb_error *err)
{
    if (response->status == 408)
        response->status = pdb_error_code(err) == PDB_UNAVAILABLE ? 429 : 400;
}

static const char *code_of(unsigned status)
{
    static const struct {
        unsigned status;
        const char *code;
    } codes[] = {{401, "unauthenticated"},   {403, "permission_denied"},  {404, "not_found"},
                 {408, "deadline_exceeded"}, {429, "resource_exhausted"}, {500, "internal"},
                 {501, "unimplemented"},     {503, "unavailable"}};
    for (size_t i = 0; i < PDB_COUNT_OF(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return "invalid_argument";
}

struct pdb_error *pdb_connect_error_object(struct pdb_exchange *exchange, const struct pdb_error *err,
                                           struct pdb_str *body)
{
    struct pdb_out text = {.arena = &exchange->arena};
    struct pdb_json json = {.out = &text};
    pdb_json_object(&json, NULL);
    pdb_json_text(&json, "code", code_of(exchange->response.status));
    pdb_json_text(&json, "message", pdb_error_message(err));
    pdb_json_end_object(&json);
    return pdb_out_take(&text, body);
}

struct pdb_error *pdb_connect_word_error(struct pdb_exchange *exchange, const struct pdb_error *err,
                                         struct pdb_str *body)
{
    struct pdb_response *response = &exchange->response;
    pdb_rpc_replace_timeout(response, err);
    /* Not resource_exhausted: agents would retry what can never succeed. */
    if (response->status == 413)
        response->status = 400;
    if (response->status == 422)
        response->status = 501;
    return pdb_connect_error_object(exchange, err, body);
}
