/* Listening sockets. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include "base/str.h"

struct pdb_socket {
    int fd;              /* Does not block. -1 once closed. */
    const char *address; /* "HOST:PORT" with the port that was bound, or the socket's absolute path. */
    const char *file;    /* To remove when it is closed; NULL for TCP. */
    bool is_unix;
    bool is_trusted; /* Its clients need no token. */
};

struct pdb_endpoint {
    struct sockaddr_storage address;
    socklen_t size;
    bool is_loopback;
};

/** Reads HOST:PORT, where HOST is a numeric address (IPv6 in brackets) or "localhost". Names are never looked up. */
struct pdb_error *pdb_endpoint_parse(struct pdb_str text, struct pdb_endpoint *out);
/** Reads such a HOST alone. False for a name. */
bool pdb_host_parse(struct pdb_str host, struct pdb_endpoint *out);
/** Of the HOST or HOST:PORT in an HTTP header. */
struct pdb_str pdb_host_without_port(struct pdb_str host);
/** Refuses a path that most clients could not connect to. */
struct pdb_error *pdb_socket_check_path(const char *path);

/* A socket is closed with its arena at the latest. */
struct pdb_error *pdb_socket_listen_tcp(struct pdb_arena *arena, const struct pdb_endpoint *endpoint,
                                        struct pdb_socket **out);
/** A socket that a dead process left is replaced; any other file is not. */
struct pdb_error *pdb_socket_listen_unix(struct pdb_arena *arena, const char *path, mode_t mode,
                                         struct pdb_socket **out);
void pdb_socket_close(struct pdb_socket *listener);
