/* The server's state, which its files share. A listener has connections, and a connection has one transfer at a time:
 * a request with its response. */
#pragma once

#include <microhttpd.h>

#include "base/library.h"
#include "daemon/http/server.h"
#include "daemon/routes/exchange.h"

// clang-format off
#define PDB_MHD_FUNCTIONS(X) \
    X(MHD_add_response_header) X(MHD_create_response_from_buffer) X(MHD_create_response_from_fd64) \
    X(MHD_destroy_response) X(MHD_get_connection_info) X(MHD_get_connection_values) X(MHD_get_daemon_info) \
    X(MHD_get_timeout) X(MHD_queue_response) X(MHD_quiesce_daemon) X(MHD_resume_connection) X(MHD_run) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_suspend_connection)
// clang-format on
/** Filled by pdb_http_new. */
extern struct pdb_mhd {
    PDB_MHD_FUNCTIONS(PDB_LIBRARY_POINTER)
} pdb_mhd;

struct pdb_listener {
    struct pdb_http *http;
    struct pdb_socket *socket;
    struct pdb_certificate *const *certificate; /* NULL without TLS. */
    struct MHD_Daemon *server;
    uv_poll_t poll;
    size_t connection_count;
    TAILQ_HEAD(, pdb_connection) idle; /* Those that owe the headers of a request, the oldest first. */
    LIST_ENTRY(pdb_listener) link;
};

struct pdb_connection {
    struct pdb_listener *listener;
    struct MHD_Connection *handle;
    int socket;
    void *session; /* Of TLS, or NULL. */
    struct pdb_certificate *certificate;
    int64_t idle_since; /* 0 unless it is in the listener's list. */
    TAILQ_ENTRY(pdb_connection) link;
};

enum pdb_transfer_state { PDB_STARTING, PDB_RECEIVING, PDB_PAUSED, PDB_WORKING, PDB_ANSWERED };

struct pdb_transfer {
    struct pdb_job job; /* First, so that a job is its transfer. */
    struct pdb_exchange exchange;
    struct pdb_http *http;
    struct pdb_connection *connection;
    enum pdb_transfer_state state;
    struct pdb_arena body_arena;
    PDB_VEC(char) body;
    size_t discarded;    /* Bytes of a refused body. */
    int64_t last_stride; /* When the sender last got a good step further. */
    int64_t started, last_resumed;
    struct pdb_commit commit;
    bool leaves_body_unread;
    LIST_ENTRY(pdb_transfer) link;
    TAILQ_ENTRY(pdb_transfer) pause_link;
};

struct pdb_http {
    struct pdb_daemon *daemon;
    LIST_HEAD(, pdb_listener) listeners;
    uv_idle_t soon; /* A timer of 0 that starts itself again would keep the loop from polling. */
    uv_timer_t later, sweep, stop_deadline;
    LIST_HEAD(, pdb_transfer) transfers;
    TAILQ_HEAD(, pdb_transfer) paused;
    struct pdb_transfer *overdrawn; /* The one that may go past --max-pending. */
    size_t working;
    TAILQ_HEAD(, pdb_drain) drains; /* The oldest first. */
    size_t drain_count;
};

/* server.c */
/** Lets libmicrohttpd run in the loop's next turn. */
void pdb_http_drive_soon(struct pdb_http *http);
/** Starts the timer that looks for slow clients. It stops when there are no clients. */
void pdb_http_keep_watch(struct pdb_http *http);

/* connection.c */
void pdb_connection_on_change(void *listener, struct MHD_Connection *handle, void **state,
                              enum MHD_ConnectionNotificationCode code);
void pdb_connection_set_idle(struct pdb_connection *connection, bool is_idle);
/** Writes past libmicrohttpd, as far as it can without waiting. */
void pdb_connection_send(const struct pdb_connection *connection, struct pdb_str bytes);
void pdb_connections_sweep(struct pdb_listener *listener, int64_t now);

/* transfer.c: libmicrohttpd's callbacks for a request. */
void *pdb_transfer_on_start(void *unused, const char *target, struct MHD_Connection *handle);
enum MHD_Result pdb_transfer_on_step(void *unused, struct MHD_Connection *handle, const char *url, const char *method,
                                     const char *version, const char *data, size_t *size, void **state);
void pdb_transfer_on_end(void *unused, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode code);

/* receive.c */
struct pdb_error *pdb_receive_check_size(const struct pdb_transfer *transfer, uint64_t size);
/** Sets *size to what it leaves for later. False if the connection is to be closed. */
bool pdb_receive_piece(struct pdb_transfer *transfer, const char *data, size_t *size);
void pdb_receive_release(struct pdb_transfer *transfer);
/** Refuses a body that was still arriving when its client closed the connection. */
void pdb_receive_end(struct pdb_transfer *transfer);
void pdb_receive_resume_all(struct pdb_http *http);
void pdb_receive_sweep(struct pdb_http *http, int64_t now);

/* drain.c */
/** Keeps a copy of the socket open for a while, and drops what arrives on it. */
void pdb_drain_start(struct pdb_http *http, int socket);
/** Closes those whose time is up. */
void pdb_drains_sweep(struct pdb_http *http, int64_t now);
