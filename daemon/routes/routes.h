/* The table of routes, and the checks that every request passes before its body is read. */
#pragma once

#include "daemon/routes/exchange.h"

struct pdb_route {
    const char *path; /* One that ends in a slash takes everything below it. */
    enum pdb_door door;
    /** On the loop's thread, from the headers alone: refuses the request, or picks its lane. */
    struct pdb_error *(*admit)(struct pdb_exchange *exchange);
    /** Fills in the response, once the body has arrived. The worker is NULL without a lane. */
    struct pdb_error *(*answer)(struct pdb_exchange *exchange, struct pdb_worker *worker);
    /** Optional: words an error as its protocol does. It may change the response's status and media type. */
    struct pdb_error *(*word_error)(struct pdb_exchange *exchange, const struct pdb_error *err, struct pdb_str *body);
};

extern const struct pdb_route pdb_api_route, pdb_backup_route, pdb_metrics_route;

/** Finds the request's route, checks its site and its token, and lets the route admit it. */
struct pdb_error *pdb_routes_admit(struct pdb_exchange *exchange);
/** Refuses a method that is not in a list such as "GET, HEAD". */
struct pdb_error *pdb_routes_allow(struct pdb_exchange *exchange, const char *methods);
/** The `admit` of a route that takes GET and HEAD, and answers on the loop's thread. */
struct pdb_error *pdb_routes_admit_get(struct pdb_exchange *exchange);
struct pdb_error *pdb_routes_not_found(const struct pdb_exchange *exchange);
