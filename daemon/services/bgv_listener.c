/* Receives compiler graph dumps from running JVMs. The loop only accepts. A stream can be read only from start to end,
 * and may last as long as its JVM, so each connection has a thread of its own that reads, parses and stores. */
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/services/services.h"
#include "daemon/sockets.h"
#include "store/graphs/ingest.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_MEMORY = 512 << 20, /* Of all connections. Past it, those that hold more than their share are dropped. */
    MIN_PROGRESS = 4096,    /* A sender that gives less in a whole timeout has stalled, though it may not be silent. */
    RETRY_MILLISECONDS = 100,
    STACK_SIZE = 8 << 20,
};

struct bgv_options {
    struct pdb_str listen;
    pdb_label_list labels;
    bool is_public;
    int64_t timeout;
};

#define FIELD(name) offsetof(struct bgv_options, name)

static const struct pdb_option bgv_options[] = {
    {.name = "bgv-listen",
     .value_name = "HOST:PORT",
     .parse = pdb_parse_text,
     .field = FIELD(listen),
     .help = "Receive compiler graphs from JVMs here; they send to 127.0.0.1:4445 by default"},
    {.name = "bgv-label",
     .value_name = "K=V",
     .parse = pdb_parse_label,
     .field = FIELD(labels),
     .flags = PDB_OPTION_REPEATS,
     .help = "Label the dumps that arrive; service_name defaults to the JVM's main class"},
    {.name = "bgv-public",
     .parse = pdb_parse_switch,
     .field = FIELD(is_public),
     .help = "Allow an address beyond loopback, although anyone who reaches it can store dumps"},
    {.name = "bgv-timeout",
     .value_name = "D",
     .fallback = "10s",
     .parse = pdb_parse_duration,
     .field = FIELD(timeout),
     .help = "Drop a sender that stalls for this long inside a graph"},
};

const struct pdb_option_group pdb_bgv_listener_group =
    PDB_OPTION_GROUP("Compiler graphs", bgv_options, struct bgv_options);

struct connection {
    struct listener *listener;
    int fd;
    char peer[80];
    uv_thread_t thread;
    atomic_bool is_done;
    _Atomic int64_t idle_since; /* While it waits between two records; else 0. */

    /* Its thread's own. */
    size_t memory, progress;
    int64_t waited;
};

struct listener {
    struct pdb_daemon *daemon;
    const struct bgv_options *options;
    struct pdb_labels labels;
    atomic_size_t memory;
    _Atomic int64_t stop_deadline; /* 0 until the daemon stops. */
    uv_async_t finished;

    /* The loop's own. */
    struct pdb_socket *socket;
    uv_poll_t arrivals;
    uv_timer_t retry;
    struct connection *connections[MAX_CONNECTIONS];
    size_t count;
};

static bool wait_for_bytes(const struct connection *connection, int milliseconds)
{
    struct pollfd watched = {.fd = connection->fd, .events = POLLIN};
    return poll(&watched, 1, milliseconds) > 0;
}

static bool is_ready(void *connection)
{
    return wait_for_bytes(connection, 0);
}

static struct pdb_error *account_for(struct connection *connection, size_t memory)
{
    size_t growth = memory - connection->memory; /* Wraps if it shrinks, and so subtracts. */
    size_t total = atomic_fetch_add(&connection->listener->memory, growth) + growth;
    connection->memory = memory;
    if (total > MAX_MEMORY && memory > MAX_MEMORY / MAX_CONNECTIONS)
        return pdb_error_new(PDB_TOO_LARGE, "the dumps that are being received need more than %d MiB",
                             MAX_MEMORY >> 20);
    return NULL;
}

/** Between two records a compiler may be busy, or have nothing to dump, for any length of time. */
static struct pdb_error *await(struct connection *connection, bool is_inside_record)
{
    int64_t start = pdb_time_monotonic(), left = connection->listener->options->timeout - connection->waited;
    if (!is_inside_record) {
        connection->idle_since = start;
        wait_for_bytes(connection, -1);
        connection->idle_since = 0;
        return NULL;
    }
    if (left <= 0)
        return pdb_error_new(PDB_UNAVAILABLE, "the sender stalled, so the stream was cut");
    wait_for_bytes(connection, (int)(PDB_MIN(left, PDB_HOUR) / PDB_MILLISECOND) + 1);
    connection->waited += pdb_time_monotonic() - start;
    return NULL;
}

static struct pdb_error *receive(void *self, bool is_inside_record, size_t memory, char *buffer, size_t size,
                                 size_t *length)
{
    struct connection *connection = self;
    PDB_TRY(account_for(connection, memory));
    if (!is_inside_record || connection->progress >= MIN_PROGRESS) {
        connection->waited = 0;
        connection->progress = 0;
    }
    for (;;) {
        int64_t deadline = connection->listener->stop_deadline;
        ssize_t count = deadline && pdb_time_monotonic() > deadline ? 0 : recv(connection->fd, buffer, size, 0);
        if (count >= 0 || errno == ECONNRESET) {
            *length = (size_t)PDB_MAX(count, 0);
            connection->progress += *length;
            return NULL;
        }
        if (errno != EAGAIN && errno != EINTR)
            return pdb_error_system(errno, "cannot receive");
        PDB_TRY(await(connection, is_inside_record));
    }
}

static void serve(void *argument)
{
    struct connection *connection = argument;
    struct listener *listener = connection->listener;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_dump_feed feed = {.read = receive, .is_ready = is_ready, .self = connection};
    struct pdb_dump_entry entry = {.labels = listener->labels, .time = pdb_time_now()};
    struct pdb_dump_receipt receipt;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_dump_receive(&arena, listener->daemon->writer, &feed, &entry, &receipt);
    for (size_t i = 0; i < receipt.warnings.len; i++)
        pdb_log("bgv from %s: %s", connection->peer, receipt.warnings.items[i].data);
    if (err)
        pdb_log("bgv from %s: %s", connection->peer, pdb_error_message(err));
    else if (receipt.id)
        pdb_log("bgv from %s: %" PRId64 " graphs, %s dump @%" PRId64, connection->peer, receipt.graphs,
                receipt.is_duplicate ? "already stored in" : "stored as", receipt.id);
    listener->daemon->counters.failed_dump_streams += err != NULL;
    if (!err && receipt.id)
        pdb_count_dump(&listener->daemon->counters, receipt.graphs, receipt.is_duplicate);
    listener->memory -= connection->memory;
    connection->is_done = true;
    uv_async_send(&listener->finished);
}

static void name_peer(struct connection *connection, const struct sockaddr_storage *address, socklen_t size)
{
    char host[64] = "?", port[8] = "?";
    getnameinfo((const struct sockaddr *)address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(connection->peer, sizeof connection->peer, "%s:%s", host, port);
}

/** Gives 0, or the errno value that keeps it from taking a connection now. */
static int accept_one(struct listener *listener)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (listener->count == MAX_CONNECTIONS)
        return EMFILE;
    int fd = accept4(listener->socket->fd, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    struct connection *connection = malloc(sizeof *connection);
    if (connection) {
        *connection = (struct connection){.listener = listener, .fd = fd};
        name_peer(connection, &address, size);
    }
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_SIZE};
    if (!connection || uv_thread_create_ex(&connection->thread, &options, serve, connection) != 0) {
        pdb_log("bgv: out of memory for a new connection");
        free(connection);
        close(fd);
        return ENOMEM;
    }
    listener->connections[listener->count++] = connection;
    return 0;
}

/** JDK 10 opens a connection for each compilation and never closes it. */
static void end_longest_idle(struct listener *listener)
{
    struct connection *oldest = NULL;
    int64_t since = pdb_time_monotonic() - listener->options->timeout;
    for (size_t i = 0; i < listener->count; i++) {
        int64_t idle_since = listener->connections[i]->idle_since;
        if (idle_since && idle_since < since) {
            oldest = listener->connections[i];
            since = idle_since;
        }
    }
    if (oldest) {
        pdb_log("bgv from %s: closing this idle connection to make room", oldest->peer);
        shutdown(oldest->fd, SHUT_RD);
    }
}

static void on_arrival(uv_poll_t *handle, int status, int events);

static void on_retry(uv_timer_t *handle)
{
    struct listener *listener = handle->data;
    uv_poll_start(&listener->arrivals, UV_READABLE, on_arrival);
}

static void on_arrival(uv_poll_t *handle, PDB_UNUSED int status, PDB_UNUSED int events)
{
    struct listener *listener = handle->data;
    int number = accept_one(listener);
    if (number == 0 || number == EAGAIN || number == ECONNABORTED)
        return;
    end_longest_idle(listener);
    uv_poll_stop(&listener->arrivals);
    uv_timer_start(&listener->retry, on_retry, RETRY_MILLISECONDS, 0);
}

static void on_finished(uv_async_t *handle)
{
    struct listener *listener = handle->data;
    for (size_t i = listener->count; i-- > 0;) {
        struct connection *connection = listener->connections[i];
        if (connection->is_done) {
            uv_thread_join(&connection->thread);
            close(connection->fd);
            free(connection);
            listener->connections[i] = listener->connections[--listener->count];
        }
    }
    if (listener->stop_deadline && listener->count == 0)
        uv_close((uv_handle_t *)handle, NULL);
}

static struct pdb_error *find_endpoint(const struct bgv_options *options, struct pdb_endpoint *out)
{
    PDB_TRY(pdb_error_wrap(pdb_endpoint_parse(options->listen, out), "--bgv-listen"));
    if (!out->is_loopback && !options->is_public)
        return pdb_error_new(
            PDB_USAGE,
            "--bgv-listen: the protocol has no authentication, so an address beyond loopback needs --bgv-public");
    return NULL;
}

static struct pdb_error *check(const struct pdb_config *config)
{
    const struct bgv_options *options = pdb_request_options(&config->request, &pdb_bgv_listener_group);
    struct pdb_endpoint endpoint;
    if (options->timeout <= 0)
        return pdb_error_new(PDB_USAGE, "--bgv-timeout must be above 0");
    return options->listen.len ? find_endpoint(options, &endpoint) : NULL;
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    struct bgv_options *options = pdb_request_options(&daemon->config->request, &pdb_bgv_listener_group);
    struct pdb_endpoint endpoint;
    struct listener *listener;
    if (options->listen.len == 0)
        return NULL;
    PDB_TRY(find_endpoint(options, &endpoint));
    PDB_TRY(PDB_NEW(daemon->arena, 1, &listener));
    listener->daemon = daemon;
    listener->options = options;
    listener->labels = pdb_labels_sort(options->labels.items, options->labels.len);
    PDB_TRY(pdb_socket_listen_tcp(daemon->arena, &endpoint, &listener->socket));
    PDB_TRY(pdb_uv_check(uv_async_init(&daemon->loop, &listener->finished, on_finished)));
    struct pdb_error *err = pdb_uv_check(uv_poll_init(&daemon->loop, &listener->arrivals, listener->socket->fd));
    if (err) {
        uv_close((uv_handle_t *)&listener->finished, NULL);
        return err;
    }
    uv_timer_init(&daemon->loop, &listener->retry);
    *state = listener->finished.data = listener->arrivals.data = listener->retry.data = listener;
    pdb_log("receiving compiler graphs on %s", listener->socket->address);
    return pdb_uv_check(uv_poll_start(&listener->arrivals, UV_READABLE, on_arrival));
}

/** What has arrived can still be read after a shutdown, and is stored. */
static void stop(void *state)
{
    struct listener *listener = state;
    listener->stop_deadline = pdb_time_monotonic() + listener->daemon->config->limits->stop_timeout;
    while (accept_one(listener) == 0)
        continue;
    uv_close((uv_handle_t *)&listener->arrivals, NULL);
    uv_close((uv_handle_t *)&listener->retry, NULL);
    pdb_socket_close(listener->socket);
    for (size_t i = 0; i < listener->count; i++)
        shutdown(listener->connections[i]->fd, SHUT_RD);
    uv_async_send(&listener->finished);
}

const struct pdb_service pdb_bgv_service = {.check = check, .start = start, .stop = stop};
