/* Connections between their requests. libmicrohttpd's own timeout starts again with every byte, so it would let a
 * client that never finishes its headers, or its handshake, keep a place for ever. */
#include <poll.h>
#include <stdlib.h>

#include "daemon/http/state.h"

/* When all places are taken and others wait, one that has been idle for this long gives up its own. */
#define CROWDED_IDLE_TIME (2 * PDB_SECOND)
enum { CROWDED_SHARE = 8 }; /* At most one place in this many is freed at a time. */

void pdb_connection_set_idle(struct pdb_connection *connection, bool is_idle)
{
    if (connection->idle_since)
        TAILQ_REMOVE(&connection->listener->idle, connection, link);
    connection->idle_since = is_idle ? pdb_time_monotonic() : 0;
    if (connection->idle_since)
        TAILQ_INSERT_TAIL(&connection->listener->idle, connection, link);
}

static struct pdb_connection *open_connection(struct pdb_listener *listener, struct MHD_Connection *handle)
{
    int socket = pdb_mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct pdb_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    *connection = (struct pdb_connection){.listener = listener, .handle = handle, .socket = socket};
    if (listener->certificate) {
        connection->session = pdb_mhd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        connection->certificate = *listener->certificate;
        if (!pdb_certificate_attach(connection->certificate, connection->session))
            shutdown(socket, SHUT_RDWR);
    }
    listener->connection_count++;
    pdb_connection_set_idle(connection, true);
    pdb_http_keep_watch(listener->http);
    return connection;
}

static bool is_full(const struct pdb_listener *listener)
{
    return listener->connection_count >= (size_t)listener->http->daemon->config->limits->max_connections;
}

static void close_connection(struct pdb_connection *connection)
{
    struct pdb_listener *listener = connection->listener;
    /* libmicrohttpd listens again only in its next run. */
    if (is_full(listener))
        pdb_http_drive_soon(listener->http);
    listener->connection_count--;
    pdb_connection_set_idle(connection, false);
    pdb_certificate_release(connection->certificate);
    free(connection);
}

void pdb_connection_on_change(void *listener, struct MHD_Connection *handle, void **state,
                              enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *state = open_connection(listener, handle);
    else if (*state)
        close_connection(*state);
}

void pdb_connection_send(const struct pdb_connection *connection, struct pdb_str bytes)
{
    if (connection->session)
        pdb_tls_send(connection->session, bytes);
    else
        send(connection->socket, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool is_crowded(const struct pdb_listener *listener)
{
    return is_full(listener) && poll(&(struct pollfd){.fd = listener->socket->fd, .events = POLLIN}, 1, 0) > 0;
}

void pdb_connections_sweep(struct pdb_listener *listener, int64_t now)
{
    int64_t timeout = listener->http->daemon->config->limits->idle_timeout;
    size_t wanted = is_crowded(listener) ? listener->connection_count / CROWDED_SHARE + 1 : 0;
    for (size_t freed = 0; !TAILQ_EMPTY(&listener->idle); freed++) {
        struct pdb_connection *oldest = TAILQ_FIRST(&listener->idle);
        if (now - oldest->idle_since <= (freed < wanted ? PDB_MIN(timeout, CROWDED_IDLE_TIME) : timeout))
            break;
        /* libmicrohttpd takes this for the client's own leaving. */
        shutdown(oldest->socket, SHUT_RDWR);
        pdb_connection_set_idle(oldest, false);
    }
}
