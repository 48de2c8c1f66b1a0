/* What the daemon is sent. An input is a line with the path and the query, a line of headers, and the body. Tabs divide
 * the headers: first the value of Content-Type, then "Name:value" for any others. */
#include "client/command_line.h"
#include "daemon/agents/upload.h"
#include "daemon/api/decode.h"
#include "daemon/api/protocol.h"
#include "daemon/intake/active_series.h"
#include "daemon/routes/tokens.h"
#include "daemon/rpc/rpc.h"
#include "daemon/sockets.h"
#include "schema/querier.pb-c.h"
#include "tests/fuzz/targets/targets.h"

/* The linker puts this in the writer's place. */
struct pdb_error *check_entries(struct pdb_writer *writer, const struct pdb_entry *entries, size_t count,
                                struct pdb_receipt *out) __asm__("__wrap_pdb_writer_put_all");

struct pdb_error *check_entries(PDB_UNUSED struct pdb_writer *writer, const struct pdb_entry *entries, size_t count,
                                struct pdb_receipt *out)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(pdb_labels_find(entries[i].labels, PDB_STR(PDB_SERVICE_LABEL)));
        pdb_fuzz_check_profile(entries[i].profile);
        out[i] = (struct pdb_receipt){0};
    }
    return NULL;
}

/* One that is not running, with the default limits. */
static struct pdb_daemon *new_daemon(struct pdb_arena *arena)
{
    static struct pdb_arena lasting;
    static struct pdb_config config;
    static struct pdb_daemon daemon;
    if (!daemon.config) {
        struct pdb_command_line line = {0};
        REQUIRE_OK(pdb_command_line_parse(&lasting, (pdb_strs){&PDB_STR("serve"), 1, 1}, &line));
        REQUIRE_OK(pdb_config_load(&line.request, &config));
        daemon.config = &config;
    }
    REQUIRE_OK(pdb_active_series_new(arena, config.limits, &daemon.active_series));
    return &daemon;
}

static void open_exchange(struct pdb_arena *arena, struct pdb_str input, struct pdb_exchange *out)
{
    static const struct pdb_socket listener;
    *out = (struct pdb_exchange){.daemon = new_daemon(arena), .listener = &listener, .method = "POST"};
    out->query = pdb_fuzz_take_line(arena, &input);
    pdb_str_split(&out->query, '?', &out->path);
    struct pdb_str headers = pdb_fuzz_take_line(arena, &input), name = PDB_STR("Content-Type");
    for (struct pdb_str value; pdb_str_split(&headers, '\t', &value);) {
        if (out->headers.len && !pdb_str_split(&value, ':', &name))
            continue;
        REQUIRE_OK(pdb_str_copy(arena, name, &name));
        REQUIRE_OK(pdb_str_copy(arena, value, &value));
        REQUIRE_OK(PDB_VEC_PUSH(arena, &out->headers, (struct pdb_header_field){name.data, value.data}));
    }
    out->body = input;
}

struct pdb_error *pdb_fuzz_upload(struct pdb_arena *arena, struct pdb_str input)
{
    static const struct pdb_route *const routes[] = {&pdb_ingest_route, &pdb_push_route, &pdb_otlp_route};
    PDB_SCOPED(pdb_exchange_release) struct pdb_exchange exchange;
    open_exchange(arena, input, &exchange);
    for (size_t i = 0; i < PDB_COUNT_OF(routes); i++)
        if (pdb_str_is(exchange.path, routes[i]->path))
            exchange.route = routes[i];
    if (!exchange.route)
        return pdb_routes_not_found(&exchange);
    PDB_TRY(exchange.route->answer(&exchange, NULL));

    /* What the committer would do. */
    struct pdb_error *err = pdb_intake_put(&exchange.intake);
    pdb_intake_release(&exchange.intake);
    exchange.daemon->committer.held_bytes = 0;
    return err;
}

/* Between them, these have every kind of field that viewers send. */
static struct pdb_error *decode_question(struct pdb_arena *arena, const struct pdb_exchange *exchange)
{
    const ProtobufCMessageDescriptor *type = pdb_str_ends_with(exchange->path, PDB_STR("/Diff"))
                                                 ? &querier__diff_request__descriptor
                                                 : &querier__timeline_request__descriptor;
    ProtobufCMessage *message;
    return pdb_rpc_decode(exchange, arena, type, exchange->body, &message);
}

/* The daemon asks for a token if the request offers one, and else checks its Host. */
static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    static struct pdb_token token = {"secret", PDB_ACCESS_ADMIN};
    static const struct pdb_tokens tokens = {.list = {&token, 1, 1}, .width = sizeof "secret" - 1};
    exchange->daemon->tokens = pdb_exchange_header(exchange, "Authorization") ? &tokens : NULL;
    return pdb_routes_admit(exchange);
}

/* Requests are admitted, decoded and parsed, but never run. */
struct pdb_error *pdb_fuzz_request(struct pdb_arena *arena, struct pdb_str input)
{
    PDB_SCOPED(pdb_exchange_release) struct pdb_exchange exchange;
    open_exchange(arena, input, &exchange);
    PDB_TRY(admit(&exchange));
    struct pdb_request request = {.arena = arena, .command = exchange.command};
    size_t skipped = 0;
    return request.command ? pdb_decode_request(&exchange, &request, &skipped) : decode_question(arena, &exchange);
}
