#include "daemon/routes/routes.h"

#include <strings.h>

#include "daemon/agents/upload.h"
#include "daemon/api/media.h"
#include "daemon/api/protocol.h"
#include "daemon/routes/access.h"
#include "daemon/viewers/viewers.h"
#include "daemon/web/page.h"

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

/* The token that a route needs, if the daemon has any. The row of a command gives its own `access`. */
enum need {
    NEEDS_READ = PDB_ACCESS_READ,
    NEEDS_WRITE = PDB_ACCESS_WRITE,
    NEEDS_ADMIN = PDB_ACCESS_ADMIN,
    NEEDS_WHAT_ITS_COMMAND_DOES,
    NEEDS_NOTHING,
};

/* The first that fits is taken. */
static const struct row {
    const struct pdb_route *route;
    enum need need;
} routes[] = {
    // clang-format off
    {&health_route, NEEDS_NOTHING},
    {&pdb_metrics_route, NEEDS_READ},
    {&pdb_backup_route, NEEDS_ADMIN},
    {&pdb_api_route, NEEDS_WHAT_ITS_COMMAND_DOES},
    {&pdb_ingest_route, NEEDS_WRITE},
    {&pdb_prefixed_ingest_route, NEEDS_WRITE},
    {&pdb_push_route, NEEDS_WRITE},
    {&pdb_otlp_route, NEEDS_WRITE},
    {&pdb_querier_route, NEEDS_READ},
    {&pdb_render_route, NEEDS_READ},
    {&pdb_web_route, NEEDS_NOTHING},
    // clang-format on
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

static const struct row *find_row(struct pdb_str asked)
{
    for (size_t i = 0; i < PDB_COUNT_OF(routes); i++) {
        struct pdb_str path = pdb_str_of(routes[i].route->path);
        if (pdb_str_ends_with(path, PDB_STR("/")) ? pdb_str_starts_with(asked, path) : pdb_str_equal(asked, path))
            return &routes[i];
    }
    return NULL;
}

static struct pdb_error *check_access(struct pdb_exchange *exchange, enum pdb_access access)
{
    if (exchange->daemon->config->viewing && (access != PDB_ACCESS_READ || exchange->route != &pdb_api_route))
        return pdb_error_new(PDB_DENIED, "`profdb web` only shows profiles; this needs `profdb serve`");
    return pdb_access_check_token(exchange, access);
}

static struct pdb_error *check_token(struct pdb_exchange *exchange, enum need need)
{
    if (need == NEEDS_NOTHING)
        return NULL;
    if (need != NEEDS_WHAT_ITS_COMMAND_DOES)
        return check_access(exchange, (enum pdb_access)need);
    const struct pdb_command *command = pdb_api_find_command(exchange->path);
    if (!command)
        return check_access(exchange, PDB_ACCESS_READ);
    /* A row that says nothing of its access would otherwise let a reader write. */
    bool lacks_access = command->writes && command->access == PDB_ACCESS_READ;
    return check_access(exchange, lacks_access ? PDB_ACCESS_ADMIN : command->access);
}

struct pdb_error *pdb_routes_admit(struct pdb_exchange *exchange)
{
    const struct row *row = find_row(exchange->path);
    exchange->route = row ? row->route : NULL;
    PDB_TRY(check_framing(exchange));
    PDB_TRY(pdb_access_check_site(exchange));
    PDB_TRY(check_token(exchange, row ? row->need : NEEDS_READ));
    if (exchange->daemon->is_stopping)
        return pdb_error_new(PDB_UNAVAILABLE, "the daemon is stopping");
    return exchange->route ? exchange->route->admit(exchange) : pdb_routes_not_found(exchange);
}
