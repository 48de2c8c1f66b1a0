/* One HTTP request with its response, as routes see it. The loop's thread and a worker use it in turns. */
#pragma once

#include <stdio.h>

#include "daemon/intake/intake.h"
#include "daemon/sockets.h"

struct pdb_header_field {
    const char *name, *value;
};
typedef PDB_VEC(struct pdb_header_field) pdb_header_fields;

struct pdb_response {
    unsigned status; /* 0 until there is a response. */
    const char *media_type;
    pdb_header_fields headers;
    PDB_VEC(char) body;
    FILE *spill; /* Holds the body instead, once that is large: a slow reader then costs no memory. */
    size_t size;
};

struct pdb_exchange {
    struct pdb_arena arena;
    struct pdb_daemon *daemon;
    int socket;
    const struct pdb_socket *listener;

    const char *method;
    struct pdb_str path, query; /* As sent, with their escapes. */
    pdb_header_fields headers;
    struct pdb_str body;
    size_t unpacked; /* Bytes that gzip data in the body has given so far. */

    /* Set when it is admitted or refused. */
    const struct pdb_route *route;
    const struct pdb_command *command; /* On the routes of commands. */
    struct pdb_lane *lane;             /* Where it is answered; NULL for the loop's own thread. */
    int64_t deadline;                  /* Monotonic; set when the work begins. */

    /* What an agent's upload has put. It is made durable before the response is sent. Its cause is that of any error.
     */
    struct pdb_intake intake;
    struct pdb_response response;
};

/** The value of the first request header of this name, or NULL. */
const char *pdb_exchange_header(const struct pdb_exchange *exchange, const char *name);
/** Tells whether Content-Type names this media type, with any parameters. */
bool pdb_exchange_has_type(const struct pdb_exchange *exchange, const char *type);
/** True once the client has closed its side of the connection. Any thread may ask. */
bool pdb_exchange_client_left(const struct pdb_exchange *exchange);
/** True if nobody waits for a query's answer any more, or its time is up. Any thread may ask. */
bool pdb_exchange_is_cancelled(const struct pdb_exchange *exchange);

/** Has the route fill in the response, within --max-query-time. */
struct pdb_error *pdb_exchange_answer(struct pdb_exchange *exchange, struct pdb_worker *worker);
/** Both texts must last as long as the exchange. */
struct pdb_error *pdb_exchange_add_header(struct pdb_exchange *exchange, const char *name, const char *value);
/** The sink that appends to the response of a struct pdb_exchange. */
pdb_sink pdb_exchange_write;
/** Consumes and counts the error, and makes it the response. A status of 400 or more that is set already stays. */
void pdb_exchange_fail(struct pdb_exchange *exchange, struct pdb_error *err);
void pdb_exchange_release(struct pdb_exchange *exchange);
