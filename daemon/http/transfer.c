/* A request on its way from libmicrohttpd to its route, and the response on its way back. A connection is suspended
 * while a worker has its request, so libmicrohttpd cannot close it under the worker. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/http/state.h"
#include "daemon/routes/routes.h"

static struct MHD_Response *make_reply(const struct pdb_response *response)
{
    if (!response->spill)
        return pdb_mhd.MHD_create_response_from_buffer(response->size, response->body.items, MHD_RESPMEM_PERSISTENT);
    int fd = fcntl(fileno(response->spill), F_DUPFD_CLOEXEC, 0);
    struct MHD_Response *reply = fd < 0 ? NULL : pdb_mhd.MHD_create_response_from_fd64(response->size, fd);
    if (!reply && fd >= 0)
        close(fd);
    return reply;
}

static bool add_headers(struct MHD_Response *reply, const struct pdb_header_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pdb_mhd.MHD_add_response_header(reply, fields[i].name, fields[i].value) != MHD_YES)
            return false;
    return true;
}

static enum MHD_Result send_response(struct pdb_transfer *transfer)
{
    const struct pdb_response *response = &transfer->exchange.response;
    const struct pdb_header_field common[] = {
        {"Content-Type", response->media_type},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    const struct pdb_route *route = transfer->exchange.route;
    pdb_latencies_add(&transfer->http->daemon->latencies[route ? route->door : PDB_DOOR_OTHER],
                      pdb_time_monotonic() - transfer->started);
    transfer->state = PDB_ANSWERED;
    transfer->http->daemon->refused += response->status >= 400;
    struct MHD_Response *reply = make_reply(response);
    if (!reply)
        return MHD_NO;
    bool is_queued = add_headers(reply, common, PDB_COUNT_OF(common)) &&
                     add_headers(reply, response->headers.items, response->headers.len) &&
                     pdb_mhd.MHD_queue_response(transfer->connection->handle, response->status, reply) == MHD_YES;
    pdb_mhd.MHD_destroy_response(reply);
    return is_queued ? MHD_YES : MHD_NO;
}

static void answer(struct pdb_job *job, struct pdb_worker *worker)
{
    struct pdb_exchange *exchange = &((struct pdb_transfer *)job)->exchange;
    struct pdb_error *err = pdb_exchange_answer(exchange, worker);
    if (err)
        pdb_exchange_fail(exchange, err);
}

static void resume(struct pdb_transfer *transfer)
{
    pdb_receive_release(transfer);
    transfer->state = PDB_ANSWERED;
    transfer->http->working--;
    pdb_mhd.MHD_resume_connection(transfer->connection->handle);
    pdb_http_drive_soon(transfer->http);
}

static void on_committed(struct pdb_commit *commit)
{
    struct pdb_transfer *transfer = (struct pdb_transfer *)((char *)commit - offsetof(struct pdb_transfer, commit));
    if (commit->error)
        pdb_exchange_fail(&transfer->exchange, commit->error);
    resume(transfer);
}

static void on_answered(struct pdb_job *job)
{
    struct pdb_transfer *transfer = (struct pdb_transfer *)job;
    struct pdb_intake *intake = &transfer->exchange.intake;
    if (intake->entries.len == 0 && !intake->receipt.group) {
        resume(transfer);
        return;
    }
    if (intake->entries.len == 0) /* Else they may point into the body. */
        pdb_receive_release(transfer);
    transfer->commit = (struct pdb_commit){.intake = intake, .done = on_committed};
    pdb_committer_submit(&intake->daemon->committer, &transfer->commit);
}

static enum MHD_Result dispatch(struct pdb_transfer *transfer)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    exchange->body = (struct pdb_str){transfer->body.items, transfer->body.len};
    if (!exchange->lane) {
        answer(&transfer->job, NULL);
        return send_response(transfer);
    }
    transfer->state = PDB_WORKING;
    transfer->http->working++;
    pdb_mhd.MHD_suspend_connection(transfer->connection->handle);
    pdb_lane_submit(exchange->lane, &transfer->job);
    return MHD_YES;
}

static enum MHD_Result keep_header(void *state, PDB_UNUSED enum MHD_ValueKind kind, const char *name, const char *value)
{
    pdb_header_fields *headers = state;
    headers->items[headers->len++] = (struct pdb_header_field){name, value ? value : ""};
    return MHD_YES;
}

static struct pdb_error *admit(struct pdb_transfer *transfer)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    int count = pdb_mhd.MHD_get_connection_values(transfer->connection->handle, MHD_HEADER_KIND, NULL, NULL);
    PDB_TRY(PDB_VEC_RESERVE(&exchange->arena, &exchange->headers, (size_t)count));
    pdb_mhd.MHD_get_connection_values(transfer->connection->handle, MHD_HEADER_KIND, keep_header, &exchange->headers);
    uint64_t length = 0;
    const char *stated = pdb_exchange_header(exchange, "Content-Length");
    if (stated && !pdb_str_to_uint(pdb_str_trim(pdb_str_of(stated)), 10, &length))
        return pdb_error_new(PDB_USAGE, "the Content-Length is not a number");
    PDB_TRY(pdb_routes_admit(exchange));
    return pdb_receive_check_size(transfer, length);
}

static enum MHD_Result begin(struct pdb_transfer *transfer, const char *method)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    exchange->method = method;
    transfer->state = PDB_RECEIVING;
    transfer->started = transfer->last_stride = pdb_time_monotonic();
    pdb_connection_set_idle(transfer->connection, false);
    struct pdb_error *err = admit(transfer);
    if (!err)
        return MHD_YES;
    pdb_exchange_fail(exchange, err);
    /* A response that comes before the body also closes the connection. */
    transfer->leaves_body_unread =
        pdb_exchange_header(exchange, "Content-Length") || pdb_exchange_header(exchange, "Transfer-Encoding");
    return send_response(transfer);
}

/* Called when the headers are in, for each piece of the body, at its end, and again after the worker is done. */
enum MHD_Result pdb_transfer_on_step(PDB_UNUSED void *unused, PDB_UNUSED struct MHD_Connection *handle,
                                     PDB_UNUSED const char *url, const char *method, PDB_UNUSED const char *version,
                                     const char *data, size_t *size, void **state)
{
    struct pdb_transfer *transfer = *state;
    if (!transfer)
        return MHD_NO;
    if (transfer->state == PDB_STARTING)
        return begin(transfer, method);
    if (transfer->state == PDB_PAUSED || transfer->state == PDB_WORKING)
        return MHD_YES;
    if (*size > 0)
        return pdb_receive_piece(transfer, data, size) ? MHD_YES : MHD_NO;
    return transfer->exchange.response.status != 0 ? send_response(transfer) : dispatch(transfer);
}

/* The only callback that sees the URL as it was sent. What it returns becomes the request's state. */
void *pdb_transfer_on_start(PDB_UNUSED void *unused, const char *target, struct MHD_Connection *handle)
{
    struct pdb_connection *connection =
        pdb_mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct pdb_transfer *transfer = connection ? malloc(sizeof *transfer) : NULL;
    if (!transfer)
        return NULL;
    const struct pdb_listener *listener = connection->listener;
    *transfer = (struct pdb_transfer){
        .job = {.run = answer, .done = on_answered},
        .exchange = {.daemon = listener->http->daemon, .socket = connection->socket, .listener = listener->socket},
        .http = listener->http,
        .connection = connection};
    struct pdb_exchange *exchange = &transfer->exchange;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_str_copy(&exchange->arena, pdb_str_of(target), &exchange->query);
    if (err) {
        free(transfer);
        return NULL;
    }
    pdb_str_split(&exchange->query, '?', &exchange->path);
    /* libmicrohttpd goes on to parse the query from this buffer, and version 0.9.75 never answers if a few thousand
     * parameters exhaust the connection's memory. We have our copy, so leave it none. */
    if (exchange->query.len > 0)
        ((char *)target)[exchange->path.len + 1] = '\0';
    exchange->daemon->requests++;
    exchange->daemon->open_requests++;
    LIST_INSERT_HEAD(&listener->http->transfers, transfer, link);
    return transfer;
}

void pdb_transfer_on_end(PDB_UNUSED void *unused, PDB_UNUSED struct MHD_Connection *handle, void **state,
                         PDB_UNUSED enum MHD_RequestTerminationCode code)
{
    struct pdb_transfer *transfer = *state;
    if (!transfer)
        return;
    *state = NULL;
    pdb_receive_end(transfer);
    if (transfer->leaves_body_unread)
        pdb_drain_start(transfer->http, transfer->exchange.socket);
    pdb_connection_set_idle(transfer->connection, true);
    transfer->http->daemon->open_requests--;
    LIST_REMOVE(transfer, link);
    pdb_receive_release(transfer);
    pdb_exchange_release(&transfer->exchange);
    free(transfer);
}
