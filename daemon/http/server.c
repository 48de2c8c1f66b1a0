/* Runs one libmicrohttpd for each socket, without threads of its own, inside the daemon's loop. */
#include "daemon/http/server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "daemon/http/state.h"

enum {
    CONNECTION_MEMORY = 128 << 10, /* For the request line, the headers and the read buffer. */
    SWEEP_MILLISECONDS = 250,
};

struct pdb_mhd pdb_mhd;
static const char *const function_names[] = {PDB_MHD_FUNCTIONS(PDB_LIBRARY_NAME) NULL};
static struct pdb_library library = {
    .file = "libmicrohttpd.so.12", .package = "libmicrohttpd12", .names = function_names};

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

void pdb_http_drive_soon(struct pdb_http *http)
{
    uv_idle_start(&http->soon, on_idle);
}

static void on_sweep(uv_timer_t *handle)
{
    struct pdb_http *http = handle->data;
    int64_t now = pdb_time_monotonic();
    size_t clients = http->drain_count;
    pdb_receive_sweep(http, now);
    pdb_drains_sweep(http, now);
    for (struct pdb_listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        pdb_connections_sweep(listener, now);
        clients += listener->connection_count;
    }
    if (clients == 0)
        uv_timer_stop(handle);
}

void pdb_http_keep_watch(struct pdb_http *http)
{
    if (!uv_is_active((uv_handle_t *)&http->sweep))
        uv_timer_start(&http->sweep, on_sweep, SWEEP_MILLISECONDS, SWEEP_MILLISECONDS);
}

static void close_all(struct pdb_http *http)
{
    pdb_receive_resume_all(http);
    for (struct pdb_listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        pdb_mhd.MHD_stop_daemon(listener->server);
    }
    pdb_drains_sweep(http, INT64_MAX);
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
    for (struct pdb_listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        MHD_UNSIGNED_LONG_LONG timeout;
        pdb_mhd.MHD_run(listener->server);
        if (pdb_mhd.MHD_get_timeout(listener->server, &timeout) == MHD_YES)
            wait = PDB_MIN(wait, timeout);
    }
    const struct pdb_daemon *daemon = http->daemon;
    if (daemon->is_stopping && (daemon->open_requests == 0 || (daemon->is_out_of_time && http->working == 0)))
        close_all(http);
    else if (wait == 0)
        pdb_http_drive_soon(http);
    else if (wait != ULLONG_MAX)
        uv_timer_start(&http->later, on_timer, wait, 0);
}

struct pdb_error *pdb_http_new(struct pdb_daemon *daemon, struct pdb_http **out)
{
    struct pdb_http *http;
    PDB_TRY(pdb_library_load(&library, &pdb_mhd));
    PDB_TRY(PDB_NEW(daemon->arena, 1, &http));
    http->daemon = daemon;
    TAILQ_INIT(&http->paused);
    TAILQ_INIT(&http->drains);
    uv_idle_init(&daemon->loop, &http->soon);
    uv_timer_init(&daemon->loop, &http->later);
    uv_timer_init(&daemon->loop, &http->sweep);
    uv_timer_init(&daemon->loop, &http->stop_deadline);
    http->soon.data = http->later.data = http->sweep.data = http->stop_deadline.data = http;
    *out = http;
    return NULL;
}

static struct MHD_Daemon *start_server(struct pdb_listener *listener, int fd)
{
    const struct pdb_limits *limits = listener->http->daemon->config->limits;
    /* For clients that do not read. The sweep deals with those that do not send, before this does. */
    unsigned idle_seconds = (unsigned)PDB_MIN(limits->idle_timeout / PDB_SECOND + 2, INT_MAX);
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
    struct MHD_OptionItem tls[4] = {{.option = MHD_OPTION_END}};
    if (listener->certificate) {
        flags |= MHD_USE_TLS;
        /* It does not start without a certificate of its own, though each connection gets ours. */
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, (char *)(*listener->certificate)->chain.data};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, (char *)(*listener->certificate)->key.data};
        tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, PDB_TLS_PRIORITIES};
    }
    // clang-format off
    return pdb_mhd.MHD_start_daemon(flags, 0, NULL, NULL, pdb_transfer_on_step, NULL,
                                    MHD_OPTION_LISTEN_SOCKET, fd,
                                    MHD_OPTION_NOTIFY_CONNECTION, pdb_connection_on_change, listener,
                                    MHD_OPTION_URI_LOG_CALLBACK, pdb_transfer_on_start, NULL,
                                    MHD_OPTION_NOTIFY_COMPLETED, pdb_transfer_on_end, NULL,
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
                                    MHD_OPTION_CONNECTION_LIMIT, (unsigned)PDB_MIN(limits->max_connections, INT_MAX),
                                    MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                                    MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
                                    MHD_OPTION_ARRAY, tls,
                                    MHD_OPTION_END);
    // clang-format on
}

struct pdb_error *pdb_http_listen(struct pdb_http *http, struct pdb_socket *socket,
                                  struct pdb_certificate *const *certificate)
{
    struct pdb_listener *listener;
    PDB_TRY(PDB_NEW(http->daemon->arena, 1, &listener));
    *listener = (struct pdb_listener){.http = http, .socket = socket, .certificate = certificate};
    TAILQ_INIT(&listener->idle);
    /* libmicrohttpd closes the descriptor that it is given. */
    int fd = fcntl(socket->fd, F_DUPFD_CLOEXEC, 0);
    listener->server = fd < 0 ? NULL : start_server(listener, fd);
    if (!listener->server)
        return pdb_error_system(errno, "cannot serve HTTP on %s", socket->address);

    int events = pdb_mhd.MHD_get_daemon_info(listener->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct pdb_error *err = pdb_uv_check(uv_poll_init(&http->daemon->loop, &listener->poll, events));
    if (err) {
        pdb_mhd.MHD_stop_daemon(listener->server);
        return err;
    }
    listener->poll.data = http;
    LIST_INSERT_HEAD(&http->listeners, listener, link);
    pdb_http_drive_soon(http);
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
    for (struct pdb_listener *listener = LIST_FIRST(&http->listeners); listener; listener = LIST_NEXT(listener, link)) {
        int fd = pdb_mhd.MHD_quiesce_daemon(listener->server);
        if (fd >= 0)
            close(fd);
        pdb_socket_close(listener->socket);
    }
    int64_t patience = http->daemon->config->limits->stop_timeout;
    uv_timer_start(&http->stop_deadline, on_stop_deadline, (uint64_t)(patience / PDB_MILLISECOND), 0);
    pdb_http_drive_soon(http);
}
