/* A connection is suspended while a worker has its request, so libmicrohttpd cannot close it under the worker.
 *
 * Bodies are held in memory. Once they take more than --max-pending, their senders are paused, except for one: without
 * it, bodies that had all arrived in part would wait for each other for ever. While any are paused, a sender that
 * stalls loses its body, and one that has waited for --max-wait is refused. */
#include "daemon/http.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/library.h"
#include "daemon/routes.h"

// clang-format off
#define FUNCTIONS(X) \
    X(MHD_add_response_header) X(MHD_create_response_from_buffer) X(MHD_create_response_from_fd64) \
    X(MHD_destroy_response) X(MHD_get_connection_info) X(MHD_get_connection_values) X(MHD_get_daemon_info) \
    X(MHD_get_timeout) X(MHD_queue_response) X(MHD_quiesce_daemon) X(MHD_resume_connection) X(MHD_run) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_suspend_connection)
// clang-format on
PDB_LIBRARY(mhd, "libmicrohttpd.so.12", "libmicrohttpd12", FUNCTIONS);

enum {
    CONNECTION_MEMORY = 128 << 10, /* For the request line, the headers and the read buffer. */
    SMALL_BODY = 16 << 10,         /* Never paused, so that queries do not wait for uploads. */
    MAX_DISCARDED = 64 << 20,
    SWEEP_MILLISECONDS = 250,
    STRIDE = 32 << 10, /* A sender stalls if it takes longer than STALL_TIME over this much. */
};
#define STALL_TIME (2 * PDB_SECOND)

struct listener {
    struct pdb_http *http;
    struct pdb_socket *socket;
    struct MHD_Daemon *server;
    uv_poll_t poll;
    LIST_ENTRY(listener) link;
};

struct transfer {
    struct pdb_job job; /* First, so that a job is its transfer. */
    struct pdb_exchange exchange;
    struct pdb_http *http;
    struct MHD_Connection *connection;
    enum { NEW, RECEIVING, PAUSED, WORKING, ANSWERED } state;
    struct pdb_arena body_arena;
    PDB_VEC(char) body;
    size_t discarded;    /* Bytes of a refused body. */
    int64_t last_stride; /* When the body last grew by one. */
    int64_t started, last_resumed;
    bool is_syncing;
    LIST_ENTRY(transfer) link;
    TAILQ_ENTRY(transfer) pause_link;
};

struct pdb_http {
    struct pdb_daemon *daemon;
    LIST_HEAD(, listener) listeners;
    uv_idle_t soon; /* A timer of 0 that starts itself again would keep the loop from polling. */
    uv_timer_t later, sweep, stop_deadline;
    LIST_HEAD(, transfer) transfers;
    TAILQ_HEAD(, transfer) paused;
    struct transfer *overdrawn; /* The one that may go past the limit. */
    size_t working;
};

static void drive(struct pdb_http *http);

static void on_idle(uv_idle_t *handle)
{
    drive(handle->data);
}

static void on_timer(uv_timer_t *handle)
{
    drive(handle->data);
}

static void on_ready(uv_poll_t *handle, PDB_UNUSED int status, PDB_UNUSED int events)
{
    drive(handle->data);
}

static void drive_soon(struct pdb_http *http)
{
    uv_idle_start(&http->soon, on_idle);
}

static void resume_sender(struct transfer *transfer)
{
    TAILQ_REMOVE(&transfer->http->paused, transfer, pause_link);
    transfer->state = RECEIVING;
    transfer->last_resumed = pdb_time_monotonic();
    mhd.MHD_resume_connection(transfer->connection);
    drive_soon(transfer->http);
}

static void resume_senders(struct pdb_http *http)
{
    while (!TAILQ_EMPTY(&http->paused))
        resume_sender(TAILQ_FIRST(&http->paused));
}

static bool is_over_budget(const struct pdb_http *http)
{
    return http->daemon->pending_bytes > (size_t)http->daemon->config->limits->max_pending;
}

/* Tells whether the sender must wait before more of its body is taken. */
static bool pause_if_needed(struct transfer *transfer, size_t more)
{
    struct pdb_http *http = transfer->http;
    if (!is_over_budget(http) || transfer->body.len + more <= SMALL_BODY)
        return false;
    if (!http->overdrawn)
        http->overdrawn = transfer;
    if (http->overdrawn == transfer)
        return false;
    transfer->state = PAUSED;
    TAILQ_INSERT_TAIL(&http->paused, transfer, pause_link);
    mhd.MHD_suspend_connection(transfer->connection);
    return true;
}

static void release_body(struct transfer *transfer)
{
    struct pdb_http *http = transfer->http;
    http->daemon->pending_bytes -= transfer->body.len;
    pdb_arena_release(&transfer->body_arena);
    memset(&transfer->body, 0, sizeof transfer->body);
    if (http->overdrawn == transfer)
        http->overdrawn = NULL;
    if (!http->overdrawn || !is_over_budget(http))
        resume_senders(http);
}

static void refuse_body(struct transfer *transfer, enum pdb_cause cause, struct pdb_error *err)
{
    transfer->exchange.intake.cause = cause;
    pdb_exchange_fail(&transfer->exchange, err);
    release_body(transfer);
}

static size_t max_body(const struct transfer *transfer)
{
    return (size_t)transfer->http->daemon->config->limits->max_body;
}

static struct pdb_error *check_body_size(const struct transfer *transfer, uint64_t size)
{
    if (size <= max_body(transfer))
        return NULL;
    return pdb_error_new(PDB_TOO_LARGE, "the request is larger than the daemon's --max-body of %zu bytes",
                         max_body(transfer));
}

static struct pdb_error *append_body(struct transfer *transfer, struct pdb_str bytes)
{
    PDB_TRY(check_body_size(transfer, transfer->body.len + bytes.len));
    PDB_TRY(PDB_VEC_RESERVE(&transfer->body_arena, &transfer->body, bytes.len));
    memcpy(transfer->body.items + transfer->body.len, bytes.data, bytes.len);
    if (transfer->body.len % STRIDE + bytes.len >= STRIDE)
        transfer->last_stride = pdb_time_monotonic();
    transfer->body.len += bytes.len;
    transfer->http->daemon->pending_bytes += bytes.len;
    return NULL;
}

/* Sets *size to what it leaves for later. The rest of a refused body is read and dropped, within reason, as a client
 * that is cut off while it sends would never see the refusal. */
static enum MHD_Result receive(struct transfer *transfer, const char *data, size_t *size)
{
    if (transfer->exchange.response.status != 0) {
        transfer->discarded += *size;
    } else if (pause_if_needed(transfer, *size)) {
        return MHD_YES;
    } else {
        struct pdb_error *err = append_body(transfer, (struct pdb_str){data, *size});
        if (err)
            refuse_body(transfer, PDB_CAUSE_BY_CODE, err);
    }
    *size = 0;
    return transfer->discarded <= MAX_DISCARDED ? MHD_YES : MHD_NO;
}

static struct MHD_Response *make_reply(const struct pdb_response *response)
{
    if (!response->spill)
        return mhd.MHD_create_response_from_buffer(response->size, response->body.items, MHD_RESPMEM_PERSISTENT);
    int fd = fcntl(fileno(response->spill), F_DUPFD_CLOEXEC, 0);
    struct MHD_Response *reply = fd < 0 ? NULL : mhd.MHD_create_response_from_fd64(response->size, fd);
    if (!reply && fd >= 0)
        close(fd);
    return reply;
}

static bool add_headers(struct MHD_Response *reply, const struct pdb_header_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mhd.MHD_add_response_header(reply, fields[i].name, fields[i].value) != MHD_YES)
            return false;
    return true;
}

static enum MHD_Result send_response(struct transfer *transfer)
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
    transfer->state = ANSWERED;
    transfer->http->daemon->refused += response->status >= 400;
    struct MHD_Response *reply = make_reply(response);
    if (!reply)
        return MHD_NO;
    bool is_queued = add_headers(reply, common, PDB_COUNT_OF(common)) &&
                     add_headers(reply, response->headers.items, response->headers.len) &&
                     mhd.MHD_queue_response(transfer->connection, response->status, reply) == MHD_YES;
    mhd.MHD_destroy_response(reply);
    return is_queued ? MHD_YES : MHD_NO;
}

static void answer(struct pdb_job *job, struct pdb_worker *worker)
{
    struct transfer *transfer = (struct transfer *)job;
    struct pdb_exchange *exchange = &transfer->exchange;
    struct pdb_error *err =
        transfer->is_syncing ? pdb_intake_sync(&exchange->intake) : exchange->route->answer(exchange, worker);
    if (err)
        pdb_exchange_fail(exchange, err);
}

static void on_answered(struct pdb_job *job)
{
    struct transfer *transfer = (struct transfer *)job;
    release_body(transfer);
    /* An upload queues again for its commit, which all that were waiting behind it then share. */
    if (transfer->exchange.intake.receipt.group && !transfer->is_syncing) {
        transfer->is_syncing = true;
        pdb_lane_submit(transfer->exchange.lane, job);
        return;
    }
    transfer->state = ANSWERED;
    transfer->http->working--;
    mhd.MHD_resume_connection(transfer->connection);
    drive_soon(transfer->http);
}

static enum MHD_Result dispatch(struct transfer *transfer)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    exchange->body = (struct pdb_str){transfer->body.items, transfer->body.len};
    if (!exchange->lane) {
        answer(&transfer->job, NULL);
        return send_response(transfer);
    }
    transfer->state = WORKING;
    transfer->http->working++;
    mhd.MHD_suspend_connection(transfer->connection);
    pdb_lane_submit(exchange->lane, &transfer->job);
    return MHD_YES;
}

static enum MHD_Result keep_header(void *state, PDB_UNUSED enum MHD_ValueKind kind, const char *name, const char *value)
{
    pdb_header_fields *headers = state;
    headers->items[headers->len++] = (struct pdb_header_field){name, value ? value : ""};
    return MHD_YES;
}

static struct pdb_error *admit(struct transfer *transfer, uint64_t *length)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    int count = mhd.MHD_get_connection_values(transfer->connection, MHD_HEADER_KIND, NULL, NULL);
    PDB_TRY(PDB_VEC_RESERVE(&exchange->arena, &exchange->headers, (size_t)count));
    mhd.MHD_get_connection_values(transfer->connection, MHD_HEADER_KIND, keep_header, &exchange->headers);
    const char *stated = pdb_exchange_header(exchange, "Content-Length");
    if (stated && !pdb_str_to_uint(pdb_str_trim(pdb_str_of(stated)), 10, length))
        return pdb_error_new(PDB_USAGE, "the Content-Length is not a number");
    PDB_TRY(pdb_routes_admit(exchange));
    return check_body_size(transfer, *length);
}

static enum MHD_Result begin(struct transfer *transfer, const char *method)
{
    struct pdb_exchange *exchange = &transfer->exchange;
    exchange->method = method;
    transfer->state = RECEIVING;
    transfer->started = transfer->last_stride = pdb_time_monotonic();
    uint64_t length = 0;
    struct pdb_error *err = admit(transfer, &length);
    if (!err)
        return MHD_YES;
    pdb_exchange_fail(exchange, err);
    /* A response that comes before the body also closes the connection. */
    bool is_worth_reading = length <= MAX_DISCARDED && length > 0 && !pdb_exchange_header(exchange, "Expect") &&
                            !pdb_exchange_header(exchange, "Transfer-Encoding") && !exchange->is_misframed;
    return is_worth_reading ? MHD_YES : send_response(transfer);
}

/* Called when the headers are in, for each piece of the body, at its end, and again after the worker is done. */
static enum MHD_Result on_request(PDB_UNUSED void *listener, PDB_UNUSED struct MHD_Connection *connection,
                                  PDB_UNUSED const char *url, const char *method, PDB_UNUSED const char *version,
                                  const char *data, size_t *size, void **state)
{
    struct transfer *transfer = *state;
    if (!transfer)
        return MHD_NO;
    if (transfer->state == NEW)
        return begin(transfer, method);
    if (transfer->state == PAUSED || transfer->state == WORKING)
        return MHD_YES;
    if (*size > 0)
        return receive(transfer, data, size);
    return transfer->exchange.response.status != 0 ? send_response(transfer) : dispatch(transfer);
}

static bool is_arriving(const struct transfer *transfer)
{
    return transfer->state == RECEIVING && transfer->exchange.response.status == 0;
}

/* Those who stall go first, as that may make room for those who wait. */
static void make_room(struct pdb_http *http)
{
    int64_t now = pdb_time_monotonic();
    for (struct transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link))
        if (!TAILQ_EMPTY(&http->paused) && is_arriving(transfer) && transfer->body.len > SMALL_BODY &&
            now - PDB_MAX(transfer->last_stride, transfer->last_resumed) > STALL_TIME)
            refuse_body(transfer, PDB_CAUSE_CUT_SHORT,
                        pdb_error_new(PDB_UNAVAILABLE, "the body stalled while other uploads waited for its memory"));
    for (struct transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link)) {
        if (transfer->state != PAUSED || now - transfer->last_stride <= http->daemon->config->limits->max_wait)
            continue;
        resume_sender(transfer);
        refuse_body(transfer, PDB_CAUSE_OVERLOADED,
                    pdb_error_new(PDB_UNAVAILABLE, "overloaded: no room within --max-pending for all of --max-wait"));
    }
}

/* libmicrohttpd misses the end of a connection that arrives together with data, and would keep the request and its
 * body until the idle timeout. Closing our reading side, which loses no data, makes it look again. */
static void on_sweep(uv_timer_t *handle)
{
    struct pdb_http *http = handle->data;
    for (struct transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link))
        if (transfer->state <= RECEIVING && pdb_exchange_client_left(&transfer->exchange))
            shutdown(transfer->exchange.socket, SHUT_RD);
    make_room(http);
    if (LIST_EMPTY(&http->transfers))
        uv_timer_stop(handle);
}

/* The only callback that sees the URL as it was sent. What it returns becomes the request's state. */
static void *on_request_line(void *state, const char *target, struct MHD_Connection *connection)
{
    struct listener *listener = state;
    struct transfer *transfer = malloc(sizeof *transfer);
    if (!transfer)
        return NULL;
    *transfer = (struct transfer){
        .job = {.run = answer, .done = on_answered},
        .exchange = {.daemon = listener->http->daemon,
                     .socket = mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                     .is_unix = listener->socket->is_unix},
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
    if (!uv_is_active((uv_handle_t *)&listener->http->sweep))
        uv_timer_start(&listener->http->sweep, on_sweep, SWEEP_MILLISECONDS, SWEEP_MILLISECONDS);
    return transfer;
}

/* libmicrohttpd closes such a connection without a word, though the client may still be listening. */
static void refuse_cut_body(struct transfer *transfer)
{
    const struct pdb_response *response = &transfer->exchange.response;
    transfer->http->daemon->refused++;
    refuse_body(transfer, PDB_CAUSE_CUT_SHORT,
                pdb_error_new(PDB_MALFORMED, "the body is cut short after %zu bytes", transfer->body.len));
    dprintf(transfer->exchange.socket,
            "HTTP/1.1 %u Cut Short\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%.*s",
            response->status, response->media_type, response->body.len, (int)response->body.len, response->body.items);
}

static void on_request_end(PDB_UNUSED void *listener, PDB_UNUSED struct MHD_Connection *connection, void **state,
                           PDB_UNUSED enum MHD_RequestTerminationCode code)
{
    struct transfer *transfer = *state;
    if (!transfer)
        return;
    *state = NULL;
    if (is_arriving(transfer) && pdb_exchange_client_left(&transfer->exchange))
        refuse_cut_body(transfer);
    transfer->http->daemon->open_requests--;
    LIST_REMOVE(transfer, link);
    release_body(transfer);
    pdb_exchange_release(&transfer->exchange);
    free(transfer);
}

static void close_all(struct pdb_http *http)
{
    resume_senders(http);
    for (struct listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        mhd.MHD_stop_daemon(listener->server);
    }
    uv_close((uv_handle_t *)&http->soon, NULL);
    uv_close((uv_handle_t *)&http->later, NULL);
    uv_close((uv_handle_t *)&http->sweep, NULL);
    uv_close((uv_handle_t *)&http->stop_deadline, NULL);
}

/* Lets libmicrohttpd do what it can without blocking, and arranges to be called when it can do more. */
static void drive(struct pdb_http *http)
{
    uv_idle_stop(&http->soon);
    MHD_UNSIGNED_LONG_LONG wait = ULLONG_MAX;
    for (struct listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        MHD_UNSIGNED_LONG_LONG timeout;
        mhd.MHD_run(listener->server);
        if (mhd.MHD_get_timeout(listener->server, &timeout) == MHD_YES)
            wait = PDB_MIN(wait, timeout);
    }
    const struct pdb_daemon *daemon = http->daemon;
    if (daemon->is_stopping && (daemon->open_requests == 0 || (daemon->is_out_of_time && http->working == 0)))
        close_all(http);
    else if (wait == 0)
        drive_soon(http);
    else if (wait != ULLONG_MAX)
        uv_timer_start(&http->later, on_timer, wait, 0);
}

struct pdb_error *pdb_http_new(struct pdb_daemon *daemon, struct pdb_http **out)
{
    struct pdb_http *http;
    PDB_TRY(PDB_LIBRARY_LOAD(mhd));
    PDB_TRY(PDB_NEW(daemon->arena, 1, &http));
    http->daemon = daemon;
    TAILQ_INIT(&http->paused);
    uv_idle_init(&daemon->loop, &http->soon);
    uv_timer_init(&daemon->loop, &http->later);
    uv_timer_init(&daemon->loop, &http->sweep);
    uv_timer_init(&daemon->loop, &http->stop_deadline);
    http->soon.data = http->later.data = http->sweep.data = http->stop_deadline.data = http;
    *out = http;
    return NULL;
}

static struct MHD_Daemon *start_server(struct listener *listener, int fd)
{
    const struct pdb_limits *limits = listener->http->daemon->config->limits;
    unsigned idle_seconds = (unsigned)PDB_MIN(PDB_MAX(limits->idle_timeout / PDB_SECOND, 1), INT_MAX);
    // clang-format off
    return mhd.MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, listener,
                                MHD_OPTION_LISTEN_SOCKET, fd,
                                MHD_OPTION_URI_LOG_CALLBACK, on_request_line, listener,
                                MHD_OPTION_NOTIFY_COMPLETED, on_request_end, listener,
                                MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
                                MHD_OPTION_CONNECTION_LIMIT, (unsigned)PDB_MIN(limits->max_connections, INT_MAX),
                                MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                                MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
                                MHD_OPTION_END);
    // clang-format on
}

struct pdb_error *pdb_http_listen(struct pdb_http *http, struct pdb_socket *socket)
{
    struct listener *listener;
    PDB_TRY(PDB_NEW(http->daemon->arena, 1, &listener));
    *listener = (struct listener){.http = http, .socket = socket};
    /* libmicrohttpd closes the descriptor that it is given. */
    int fd = fcntl(socket->fd, F_DUPFD_CLOEXEC, 0);
    listener->server = fd < 0 ? NULL : start_server(listener, fd);
    if (!listener->server)
        return pdb_error_system(errno, "cannot serve HTTP on %s", socket->address);

    int events = mhd.MHD_get_daemon_info(listener->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct pdb_error *err = pdb_uv_check(uv_poll_init(&http->daemon->loop, &listener->poll, events));
    if (err) {
        mhd.MHD_stop_daemon(listener->server);
        return err;
    }
    listener->poll.data = http;
    LIST_INSERT_HEAD(&http->listeners, listener, link);
    drive_soon(http);
    return pdb_uv_check(uv_poll_start(&listener->poll, UV_READABLE, on_ready));
}

static void on_stop_deadline(uv_timer_t *handle)
{
    struct pdb_http *http = handle->data;
    http->daemon->is_out_of_time = true;
    drive(http);
}

void pdb_http_stop(struct pdb_http *http)
{
    for (struct listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        int fd = mhd.MHD_quiesce_daemon(listener->server);
        if (fd >= 0)
            close(fd);
        pdb_socket_close(listener->socket);
    }
    int64_t patience = http->daemon->config->limits->stop_timeout;
    uv_timer_start(&http->stop_deadline, on_stop_deadline, (uint64_t)(patience / PDB_MILLISECOND), 0);
    drive_soon(http);
}
