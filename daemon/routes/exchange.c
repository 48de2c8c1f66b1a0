#include "daemon/routes/exchange.h"

#include <errno.h>
#include <poll.h>
#include <strings.h>

#include "base/budget.h"
#include "base/cancel.h"
#include "daemon/api/protocol.h"
#include "daemon/routes/routes.h"

enum { MAX_BODY_IN_MEMORY = 1 << 20 };

const char *pdb_exchange_header(const struct pdb_exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->headers.len; i++)
        if (strcasecmp(exchange->headers.items[i].name, name) == 0)
            return exchange->headers.items[i].value;
    return NULL;
}

bool pdb_exchange_has_type(const struct pdb_exchange *exchange, const char *type)
{
    const char *given = pdb_exchange_header(exchange, "Content-Type");
    return given && strcspn(given, "; ") == strlen(type) && strncasecmp(given, type, strlen(type)) == 0;
}

bool pdb_exchange_client_left(const struct pdb_exchange *exchange)
{
    struct pollfd client = {.fd = exchange->socket, .events = POLLRDHUP};
    return poll(&client, 1, 0) > 0;
}

bool pdb_exchange_is_cancelled(const struct pdb_exchange *exchange)
{
    return exchange->daemon->is_out_of_time || pdb_time_monotonic() > exchange->deadline ||
           pdb_exchange_client_left(exchange);
}

static bool is_cancelled(const void *exchange)
{
    return pdb_exchange_is_cancelled(exchange);
}

/* A write must be finished and acknowledged. What checks or copies the whole database grows with it. */
static bool is_bounded(const struct pdb_exchange *exchange)
{
    return exchange->lane == &exchange->daemon->queries &&
           !(exchange->command && exchange->command->topic == PDB_TOPIC_OPERATE);
}

struct pdb_error *pdb_exchange_answer(struct pdb_exchange *exchange, struct pdb_worker *worker)
{
    const struct pdb_limits *limits = exchange->daemon->config->limits;
    int64_t limit = limits->max_query_time;
    if (!is_bounded(exchange) || __builtin_add_overflow(pdb_time_monotonic(), limit, &exchange->deadline))
        exchange->deadline = INT64_MAX;
    pdb_cancel_watch(exchange->lane == &exchange->daemon->queries ? is_cancelled : NULL, exchange);
    if (is_bounded(exchange))
        pdb_budget_begin((size_t)limits->max_query_memory, (size_t)limits->cache_size);
    struct pdb_error *err = exchange->route->answer(exchange, worker);
    pdb_budget_end();
    pdb_cancel_watch(NULL, NULL);
    if (pdb_error_code(err) != PDB_CANCELLED || pdb_time_monotonic() <= exchange->deadline)
        return err;
    pdb_error_free(err);
    return pdb_error_new(PDB_TOO_LARGE, "the query took longer than the daemon's --max-query-time of %s s",
                         pdb_sum_text(limit, -9).text);
}

struct pdb_error *pdb_exchange_add_header(struct pdb_exchange *exchange, const char *name, const char *value)
{
    return PDB_VEC_PUSH(&exchange->arena, &exchange->response.headers, (struct pdb_header_field){name, value});
}

static struct pdb_error *append_in_memory(struct pdb_exchange *exchange, struct pdb_str bytes)
{
    struct pdb_response *response = &exchange->response;
    PDB_TRY(PDB_VEC_RESERVE(&exchange->arena, &response->body, bytes.len));
    memcpy(response->body.items + response->body.len, bytes.data, bytes.len);
    response->size = response->body.len += bytes.len;
    return NULL;
}

static struct pdb_error *append_to_spill(struct pdb_response *response, struct pdb_str bytes)
{
    if (!response->spill)
        response->spill = tmpfile();
    if (!response->spill ||
        (response->body.len > 0 && fwrite(response->body.items, response->body.len, 1, response->spill) != 1) ||
        fwrite(bytes.data, bytes.len, 1, response->spill) != 1 || fflush(response->spill) != 0)
        return pdb_error_system(errno, "cannot keep a large answer in a temporary file");
    response->body.len = 0;
    response->size += bytes.len;
    return NULL;
}

struct pdb_error *pdb_exchange_write(void *target, struct pdb_str bytes)
{
    struct pdb_exchange *exchange = target;
    if (bytes.len == 0)
        return NULL;
    size_t size = exchange->response.size + bytes.len;
    size_t limit = (size_t)exchange->daemon->config->limits->max_answer;
    if (size > limit && is_bounded(exchange))
        return pdb_error_new(PDB_TOO_LARGE, "the answer is larger than the daemon's --max-answer of %zu bytes", limit);
    return size <= MAX_BODY_IN_MEMORY ? append_in_memory(exchange, bytes) : append_to_spill(&exchange->response, bytes);
}

static void drop_body(struct pdb_response *response)
{
    if (response->spill)
        fclose(response->spill);
    response->spill = NULL;
    response->size = response->body.len = 0;
}

static unsigned status_of(enum pdb_code code)
{
    static const unsigned statuses[] = {
        [PDB_OK] = 200,          [PDB_USAGE] = 400,   [PDB_MALFORMED] = 400, [PDB_NOT_FOUND] = 404,
        [PDB_TOO_LARGE] = 413,   [PDB_DENIED] = 403,  [PDB_CANCELLED] = 503, [PDB_UNSUPPORTED] = 422,
        [PDB_UNAVAILABLE] = 503, [PDB_CORRUPT] = 500, [PDB_IO] = 500,        [PDB_NO_MEMORY] = 503,
    };
    return statuses[code];
}

static struct pdb_error *write_error(struct pdb_exchange *exchange, const struct pdb_error *err)
{
    const struct pdb_route *route = exchange->route;
    struct pdb_str body;
    PDB_TRY(route && route->word_error ? route->word_error(exchange, err, &body)
                                       : pdb_error_to_json(&exchange->arena, err, &body));
    PDB_TRY(append_in_memory(exchange, body));
    bool is_passing = exchange->response.status == 429 || exchange->response.status == 503;
    return is_passing ? pdb_exchange_add_header(exchange, "Retry-After", "1") : NULL;
}

void pdb_exchange_fail(struct pdb_exchange *exchange, struct pdb_error *err)
{
    struct pdb_response *response = &exchange->response;
    enum pdb_cause cause = exchange->intake.cause;
    drop_body(response);
    if (cause == PDB_CAUSE_TOO_MANY_SERIES || cause == PDB_CAUSE_OVERLOADED)
        response->status = 429;
    else if (response->status < 400)
        response->status = cause == PDB_CAUSE_CUT_SHORT ? 408 : status_of(pdb_error_code(err));
    response->media_type = "application/json";
    pdb_count_refusal(&exchange->daemon->counters, exchange->route ? exchange->route->door : PDB_DOOR_OTHER, cause,
                      exchange->path, err);
    /* Without memory for the message, the status has to speak alone. */
    pdb_error_free(write_error(exchange, err));
    pdb_error_free(err);
}

void pdb_exchange_release(struct pdb_exchange *exchange)
{
    drop_body(&exchange->response);
    pdb_arena_release(&exchange->arena);
}
