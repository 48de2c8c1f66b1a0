/* The routes under /api/v1/: each runs a row of the command table, with the daemon as its host. */
#include "base/escape.h"
#include "daemon/api/decode.h"
#include "daemon/api/media.h"
#include "daemon/api/protocol.h"
#include "daemon/routes/routes.h"
#include "daemon/web/viewing.h"
#include "query/ingest/outcome.h"

/* Many clients and proxies refuse a longer header. */
enum { MAX_NOTES_SIZE = 7000, MAX_NOTE_LENGTH = 1000 };

/* An answer that is a page may run its own script, but loads nothing and has none of the daemon's rights. */
#define ANSWER_POLICY \
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

struct call {
    struct pdb_exchange *exchange;
    struct pdb_worker *worker;
    struct pdb_out notes;
    size_t dropped_notes;
};

static struct pdb_error *host_store(struct pdb_context *context, struct pdb_store **out)
{
    struct call *call = context->host_data;
    return pdb_worker_store(call->worker, out);
}

static struct pdb_error *host_writer(struct pdb_context *context, struct pdb_writer **out)
{
    struct call *call = context->host_data;
    *out = call->exchange->daemon->writer;
    return NULL;
}

static void host_note(struct pdb_context *context, struct pdb_str message)
{
    struct call *call = context->host_data;
    size_t before = call->notes.buffer.len;
    if (before > 0)
        pdb_out_char(&call->notes, ',');
    pdb_escape_url(&call->notes, pdb_str_slice(message, 0, MAX_NOTE_LENGTH));
    if (message.len > MAX_NOTE_LENGTH)
        pdb_out_text(&call->notes, "...");
    if (call->notes.buffer.len > MAX_NOTES_SIZE) {
        call->notes.buffer.len = before;
        call->dropped_notes++;
    }
}

/* A write that has arrived whole is carried out, whoever is left to hear of it. */
static bool host_is_cancelled(const struct pdb_context *context)
{
    const struct pdb_exchange *exchange = ((const struct call *)context->host_data)->exchange;
    return !exchange->command->writes && pdb_exchange_is_cancelled(exchange);
}

static struct pdb_error *host_describe(struct pdb_context *context, struct pdb_json *json)
{
    struct call *call = context->host_data;
    pdb_daemon_describe(call->exchange->daemon, pdb_request_format_is(context->request, "json") ? json : NULL,
                        context->out);
    return NULL;
}

static void host_ingested(struct pdb_context *context, const struct pdb_outcome *outcome)
{
    const struct pdb_exchange *exchange = ((const struct call *)context->host_data)->exchange;
    struct pdb_counters *counters = &exchange->daemon->counters;
    counters->doors[PDB_DOOR_API].accepted += outcome->ids.len;
    counters->doors[PDB_DOOR_API].duplicates += outcome->repeats.len;
    for (size_t i = 0; i < outcome->dumps.len; i++)
        pdb_count_dump(counters, outcome->dumps.items[i].graphs, outcome->dumps.items[i].is_duplicate);
    for (size_t i = 0; i < outcome->warnings.len; i++)
        pdb_count_repair(counters, PDB_DOOR_API, exchange->path, outcome->warnings.items[i].message);
    for (size_t i = 0; i < outcome->errors.len; i++) {
        const struct pdb_remark *remark = &outcome->errors.items[i];
        struct pdb_error *err = pdb_error_new(pdb_code_from_name(remark->code.data), "%s", remark->message.data);
        pdb_count_refusal(counters, PDB_DOOR_API, PDB_CAUSE_BY_CODE, exchange->path, err);
        pdb_error_free(err);
    }
}

static const struct pdb_host host = {
    .store = host_store,
    .writer = host_writer,
    .note = host_note,
    .is_cancelled = host_is_cancelled,
    .describe = host_describe,
    .ingested = host_ingested,
};

static struct pdb_error *write_answer(void *target, struct pdb_str bytes)
{
    struct pdb_context *context = target;
    struct call *call = context->host_data;
    PDB_TRY(pdb_check_cancelled(context));
    return pdb_exchange_write(call->exchange, bytes);
}

static struct pdb_error *add_notes(struct call *call)
{
    if (call->dropped_notes > 0)
        pdb_out_printf(&call->notes, ",and%%20%zu%%20more%%20notes", call->dropped_notes);
    struct pdb_str notes;
    PDB_TRY(pdb_out_take(&call->notes, &notes));
    return notes.len > 0 ? pdb_exchange_add_header(call->exchange, PDB_NOTES_HEADER, notes.data) : NULL;
}

static struct pdb_error *run(struct pdb_context *context, struct pdb_request *request)
{
    const struct call *call = context->host_data;
    size_t skipped = 0;
    PDB_TRY(pdb_check_cancelled(context));
    PDB_TRY(pdb_decode_request(call->exchange, request, &skipped));
    if (skipped > 0)
        pdb_note(context, "skipped %zu members of the tar archive that are not regular files", skipped);
    const struct pdb_viewing *viewing = call->exchange->daemon->config->viewing;
    return viewing ? viewing->run(viewing, context, request) : request->command->run(context);
}

static struct pdb_error *finish_response(struct pdb_exchange *exchange, const char *format, enum pdb_exit exit)
{
    static const char *const digits[] = {"0", "1", "2", "3"};
    PDB_TRY(pdb_exchange_add_header(exchange, "Content-Security-Policy", ANSWER_POLICY));
    PDB_TRY(pdb_exchange_add_header(exchange, PDB_EXIT_HEADER, digits[exit]));
    exchange->response.media_type = pdb_media_find(format)->type;
    /* A query that finds a fault has done its job; a write that refused some input has not. */
    exchange->response.status = exchange->command->writes && exit != PDB_EXIT_DONE ? 400 : 200;
    return NULL;
}

static struct pdb_error *answer(struct pdb_exchange *exchange, struct pdb_worker *worker)
{
    const struct pdb_config *config = exchange->daemon->config;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    if (!exchange->command->writes)
        arena.limit = (size_t)config->limits->max_query_memory;

    struct call call = {.exchange = exchange, .worker = worker, .notes = {.arena = &exchange->arena}};
    struct pdb_request request = {.arena = &arena, .command = exchange->command, .now = pdb_time_now()};
    struct pdb_context context = {.arena = &arena,
                                  .request = &request,
                                  .host = &host,
                                  .host_data = &call,
                                  .source_roots = config->options->source_roots};
    struct pdb_out out = {.arena = &arena, .sink = write_answer, .target = &context};
    context.out = &out;

    struct pdb_error *err = run(&context, &request);
    err = pdb_error_first(err, pdb_out_flush(&out));
    PDB_TRY(pdb_error_first(err, add_notes(&call)));
    return finish_response(exchange, request.format, context.exit);
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    const struct pdb_command *command = pdb_api_find_command(exchange->path);
    if (!command)
        return pdb_routes_not_found(exchange);
    exchange->command = command;
    exchange->lane = command->writes ? &exchange->daemon->writes : &exchange->daemon->queries;
    return pdb_routes_allow(exchange, command->writes ? "POST" : "GET, HEAD, POST");
}

const struct pdb_route pdb_api_route = {.path = PDB_API_PATH, .door = PDB_DOOR_API, .admit = admit, .answer = answer};
