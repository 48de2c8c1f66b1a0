/* Listening sockets. */
#pragma once

#include <sys/socket.h>

#include "base/str.h"

struct pdb_socket {
    int fd;              /* Does not block. -1 once closed. */
    const char *address; /* "HOST:PORT" with the port that was bound, or the socket's absolute path. */
    const char *file;    /* To remove when it is closed; NULL for TCP. */
    bool is_unix;
};

struct pdb_endpoint {
    struct sockaddr_storage address;
    socklen_t size;
    bool is_loopback;
};

/** Reads HOST:PORT, where HOST is a numeric address (IPv6 in brackets) or "localhost". Names are never looked up. */
struct pdb_error *pdb_endpoint_parse(struct pdb_str text, struct pdb_endpoint *out);
/** The same test for the HOST or HOST:PORT of an HTTP header. */
bool pdb_host_is_loopback(struct pdb_str host);
struct pdb_error *pdb_socket_check_path(const char *path);

/* A socket is closed with its arena at the latest. */
struct pdb_error *pdb_socket_listen_tcp(struct pdb_arena *arena, const struct pdb_endpoint *endpoint,
                                        struct pdb_socket **out);
/** Only the owner may connect. A socket that a dead process left is replaced; any other file is not. */
struct pdb_error *pdb_socket_listen_unix(struct pdb_arena *arena, const char *path, struct pdb_socket **out);
void pdb_socket_close(struct pdb_socket *listener);
