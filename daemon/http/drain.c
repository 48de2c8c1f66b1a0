/* A request that is refused for its headers gets its answer at once, while its body may still be on the way. Closing
 * the socket then would reset the connection, and a client that sends everything before it reads would never see why.
 * So the rest is dropped, undecoded, until the client closes or its time is up. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/http/state.h"

enum { MAX_DRAINS = 256, READ_SIZE = 64 << 10 };
#define DRAIN_TIME (30 * PDB_SECOND)

struct pdb_drain {
    uv_poll_t poll; /* First, so that the handle is its drain. */
    struct pdb_http *http;
    int socket;
    int64_t deadline;
    TAILQ_ENTRY(pdb_drain) link;
};

static void on_closed(uv_handle_t *handle)
{
    struct pdb_drain *drain = (struct pdb_drain *)handle;
    close(drain->socket);
    free(drain);
}

static void finish(struct pdb_drain *drain)
{
    TAILQ_REMOVE(&drain->http->drains, drain, link);
    drain->http->drain_count--;
    uv_close((uv_handle_t *)&drain->poll, on_closed);
}

static void on_readable(uv_poll_t *handle, int status, PDB_UNUSED int events)
{
    struct pdb_drain *drain = (struct pdb_drain *)handle;
    char dropped[READ_SIZE];
    ssize_t count = read(drain->socket, dropped, sizeof dropped);
    if (status < 0 || count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        finish(drain);
}

void pdb_drain_start(struct pdb_http *http, int socket)
{
    if (http->drain_count == MAX_DRAINS)
        finish(TAILQ_FIRST(&http->drains));
    struct pdb_drain *drain = malloc(sizeof *drain);
    int copy = drain ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0 || uv_poll_init_socket(&http->daemon->loop, &drain->poll, copy) != 0) {
        if (copy >= 0)
            close(copy);
        free(drain);
        return;
    }
    drain->http = http;
    drain->socket = copy;
    drain->deadline = pdb_time_monotonic() + DRAIN_TIME;
    TAILQ_INSERT_TAIL(&http->drains, drain, link);
    http->drain_count++;
    uv_poll_start(&drain->poll, UV_READABLE, on_readable);
}

void pdb_drains_sweep(struct pdb_http *http, int64_t now)
{
    while (!TAILQ_EMPTY(&http->drains) && TAILQ_FIRST(&http->drains)->deadline <= now)
        finish(TAILQ_FIRST(&http->drains));
}
