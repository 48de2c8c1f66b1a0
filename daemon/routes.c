#include "daemon/routes.h"

#include <strings.h>

#include "daemon/agents/upload.h"
#include "daemon/media.h"
#include "daemon/protocol.h"
#include "daemon/sockets.h"
#include "daemon/viewers/viewers.h"

struct pdb_error *pdb_routes_admit_get(struct pdb_exchange *exchange)
{
    return pdb_routes_allow(exchange, "GET, HEAD");
}

static struct pdb_error *answer_health(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    PDB_TRY(pdb_exchange_write(exchange, PDB_STR("ok\n")));
    exchange->response.media_type = pdb_media_find("text")->type;
    exchange->response.status = 200;
    return NULL;
}

static const struct pdb_route health_route = {
    .path = PDB_HEALTH_PATH, .admit = pdb_routes_admit_get, .answer = answer_health};

static const struct pdb_route *const routes[] = {
    &health_route,   &pdb_metrics_route, &pdb_api_route,     &pdb_ingest_route, &pdb_prefixed_ingest_route,
    &pdb_push_route, &pdb_otlp_route,    &pdb_querier_route, &pdb_render_route,
};

struct pdb_error *pdb_routes_allow(struct pdb_exchange *exchange, const char *methods)
{
    struct pdb_str rest = pdb_str_of(methods);
    for (struct pdb_str method; pdb_str_split(&rest, ',', &method);)
        if (pdb_str_is(pdb_str_trim(method), exchange->method))
            return NULL;
    PDB_TRY(pdb_exchange_add_header(exchange, "Allow", methods));
    exchange->response.status = 405;
    return pdb_error_new(PDB_USAGE, "%.*s takes %s, not %s", PDB_STR_ARG(exchange->path), methods, exchange->method);
}

struct pdb_error *pdb_routes_not_found(const struct pdb_exchange *exchange)
{
    return pdb_error_new(PDB_NOT_FOUND, "no route %.*s; commands are at " PDB_API_PATH "COMMAND",
                         PDB_STR_ARG(exchange->path));
}

/* A proxy in front could pick the other length, and so see other requests than we do. */
static struct pdb_error *check_framing(const struct pdb_exchange *exchange)
{
    size_t lengths = 0;
    for (size_t i = 0; i < exchange->headers.len; i++) {
        const char *name = exchange->headers.items[i].name;
        lengths += strcasecmp(name, "Content-Length") == 0 || strcasecmp(name, "Transfer-Encoding") == 0;
    }
    if (lengths > 1)
        return pdb_error_new(PDB_USAGE, "a request has one Content-Length or one Transfer-Encoding, never more");
    const char *encoding = pdb_exchange_header(exchange, "Transfer-Encoding");
    if (encoding && strcasecmp(encoding, "chunked") != 0)
        return pdb_error_new(PDB_USAGE, "the only Transfer-Encoding is chunked");
    return NULL;
}

static bool header_is(const struct pdb_exchange *exchange, const char *name, const char *value)
{
    return pdb_str_is(pdb_str_of(pdb_exchange_header(exchange, name)), value);
}

/* A browser would carry any site's requests to a loopback port. The site shows in Origin or Sec-Fetch-Site, or, if it
 * has pointed its own name at this machine, in Host. */
static struct pdb_error *check_origin(const struct pdb_exchange *exchange)
{
    const char *host = pdb_exchange_header(exchange, "Host");
    if (host && !exchange->is_unix && !pdb_host_is_loopback(pdb_str_of(host)))
        return pdb_error_new(PDB_DENIED, "the Host %s is not a loopback address", host);

    const char *origin = pdb_exchange_header(exchange, "Origin");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    if (origin && !(host && origin_host && strcasecmp(origin_host + strlen("://"), host) == 0))
        return pdb_error_new(PDB_DENIED, "a page from %s may not use this daemon", origin);

    bool is_foreign =
        header_is(exchange, "Sec-Fetch-Site", "cross-site") || header_is(exchange, "Sec-Fetch-Site", "same-site");
    bool is_followed_link = header_is(exchange, "Sec-Fetch-Dest", "document") && strcmp(exchange->method, "GET") == 0;
    if (is_foreign && !is_followed_link)
        return pdb_error_new(PDB_DENIED, "a page from another site may not use this daemon");
    return NULL;
}

static const struct pdb_route *find_route(struct pdb_str asked)
{
    for (size_t i = 0; i < PDB_COUNT_OF(routes); i++) {
        struct pdb_str path = pdb_str_of(routes[i]->path);
        if (pdb_str_ends_with(path, PDB_STR("/")) ? pdb_str_starts_with(asked, path) : pdb_str_equal(asked, path))
            return routes[i];
    }
    return NULL;
}

struct pdb_error *pdb_routes_admit(struct pdb_exchange *exchange)
{
    exchange->route = find_route(exchange->path);
    struct pdb_error *err = check_framing(exchange);
    exchange->is_misframed = err != NULL;
    PDB_TRY(err);
    PDB_TRY(check_origin(exchange));
    if (exchange->daemon->is_stopping)
        return pdb_error_new(PDB_UNAVAILABLE, "the daemon is stopping");
    return exchange->route ? exchange->route->admit(exchange) : pdb_routes_not_found(exchange);
}
