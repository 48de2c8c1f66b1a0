/* Bodies are held in memory. Once they take more than --max-pending, their senders are paused, except for one: without
 * it, bodies that had all arrived in part would wait for each other for ever. While any are paused, a sender that
 * stalls loses its body, and one that has waited for --max-wait is refused. */
#include "daemon/http/state.h"

enum {
    SMALL_BODY = 16 << 10, /* Never paused, so that queries do not wait for uploads. */
    MAX_DISCARDED = 64 << 20,
    STRIDE = 32 << 10, /* A sender has --idle-timeout for this much, and STALL_TIME while others wait. */
};
#define STALL_TIME (2 * PDB_SECOND)

static void resume_sender(struct pdb_transfer *transfer)
{
    TAILQ_REMOVE(&transfer->http->paused, transfer, pause_link);
    transfer->state = PDB_RECEIVING;
    transfer->last_resumed = pdb_time_monotonic();
    pdb_mhd.MHD_resume_connection(transfer->connection->handle);
    pdb_http_drive_soon(transfer->http);
}

void pdb_receive_resume_all(struct pdb_http *http)
{
    while (!TAILQ_EMPTY(&http->paused))
        resume_sender(TAILQ_FIRST(&http->paused));
}

static bool is_over_budget(const struct pdb_http *http)
{
    return http->daemon->pending_bytes > (size_t)http->daemon->config->limits->max_pending;
}

/* Tells whether the sender must wait before more of its body is taken. */
static bool pause_if_needed(struct pdb_transfer *transfer, size_t more)
{
    struct pdb_http *http = transfer->http;
    if (!is_over_budget(http) || transfer->body.len + more <= SMALL_BODY)
        return false;
    if (!http->overdrawn)
        http->overdrawn = transfer;
    if (http->overdrawn == transfer)
        return false;
    transfer->state = PDB_PAUSED;
    TAILQ_INSERT_TAIL(&http->paused, transfer, pause_link);
    pdb_mhd.MHD_suspend_connection(transfer->connection->handle);
    return true;
}

void pdb_receive_release(struct pdb_transfer *transfer)
{
    struct pdb_http *http = transfer->http;
    http->daemon->pending_bytes -= transfer->body.len;
    pdb_arena_release(&transfer->body_arena);
    memset(&transfer->body, 0, sizeof transfer->body);
    if (http->overdrawn == transfer)
        http->overdrawn = NULL;
    if (!http->overdrawn || !is_over_budget(http))
        pdb_receive_resume_all(http);
}

static void refuse_body(struct pdb_transfer *transfer, enum pdb_cause cause, struct pdb_error *err)
{
    transfer->exchange.intake.cause = cause;
    pdb_exchange_fail(&transfer->exchange, err);
    pdb_receive_release(transfer);
}

struct pdb_error *pdb_receive_check_size(const struct pdb_transfer *transfer, uint64_t size)
{
    /* The routes that need no worker read no body. Some need no token either, and must not hold up uploads. */
    if (!transfer->exchange.lane && size > SMALL_BODY)
        return pdb_error_new(PDB_TOO_LARGE, "%.*s takes no body", PDB_STR_ARG(transfer->exchange.path));
    size_t limit = (size_t)transfer->http->daemon->config->limits->max_body;
    if (size <= limit)
        return NULL;
    return pdb_error_new(PDB_TOO_LARGE, "the request is larger than the daemon's --max-body of %zu bytes", limit);
}

static struct pdb_error *append_body(struct pdb_transfer *transfer, struct pdb_str bytes)
{
    PDB_TRY(pdb_receive_check_size(transfer, transfer->body.len + bytes.len));
    PDB_TRY(PDB_VEC_RESERVE(&transfer->body_arena, &transfer->body, bytes.len));
    memcpy(transfer->body.items + transfer->body.len, bytes.data, bytes.len);
    transfer->body.len += bytes.len;
    transfer->http->daemon->pending_bytes += bytes.len;
    return NULL;
}

/* The rest of a refused body is read and dropped, within reason, as libmicrohttpd can answer only at its end. */
bool pdb_receive_piece(struct pdb_transfer *transfer, const char *data, size_t *size)
{
    bool is_refused = transfer->exchange.response.status != 0;
    if (!is_refused && pause_if_needed(transfer, *size))
        return true;
    if ((transfer->body.len + transfer->discarded) % STRIDE + *size >= STRIDE)
        transfer->last_stride = pdb_time_monotonic();
    struct pdb_error *err = is_refused ? NULL : append_body(transfer, (struct pdb_str){data, *size});
    if (err)
        refuse_body(transfer, PDB_CAUSE_BY_CODE, err);
    transfer->discarded += is_refused ? *size : 0;
    *size = 0;
    return transfer->discarded <= MAX_DISCARDED;
}

static bool is_arriving(const struct pdb_transfer *transfer)
{
    return transfer->state == PDB_RECEIVING && transfer->exchange.response.status == 0;
}

/* For a body that will not reach its end. libmicrohttpd would close its connection without a word, though the client
 * may still be listening. */
static void send_refusal(struct pdb_transfer *transfer)
{
    const struct pdb_response *response = &transfer->exchange.response;
    struct pdb_str text;
    transfer->state = PDB_ANSWERED;
    transfer->http->daemon->refused++;
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_str_format(
        &transfer->exchange.arena, &text,
        "HTTP/1.1 %u Cut Short\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%.*s",
        response->status, response->media_type, response->body.len, (int)response->body.len, response->body.items);
    if (!err)
        pdb_connection_send(transfer->connection, text);
}

void pdb_receive_end(struct pdb_transfer *transfer)
{
    if (!is_arriving(transfer) || !pdb_exchange_client_left(&transfer->exchange))
        return;
    refuse_body(transfer, PDB_CAUSE_CUT_SHORT,
                pdb_error_new(PDB_MALFORMED, "the body is cut short after %zu bytes", transfer->body.len));
    send_refusal(transfer);
}

static int64_t time_in_stride(const struct pdb_transfer *transfer, int64_t now)
{
    return now - PDB_MAX(transfer->last_stride, transfer->last_resumed);
}

static void drop_slow_sender(struct pdb_transfer *transfer)
{
    if (is_arriving(transfer))
        refuse_body(transfer, PDB_CAUSE_CUT_SHORT,
                    pdb_error_new(PDB_UNAVAILABLE,
                                  "less than %d KiB of the body came within the daemon's --idle-timeout",
                                  STRIDE >> 10));
    send_refusal(transfer);
    shutdown(transfer->exchange.socket, SHUT_RDWR);
}

/* Those who stall go first, as that may make room for those who wait. */
static void make_room(struct pdb_http *http, int64_t now)
{
    for (struct pdb_transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link))
        if (!TAILQ_EMPTY(&http->paused) && is_arriving(transfer) && transfer->body.len > SMALL_BODY &&
            time_in_stride(transfer, now) > STALL_TIME)
            refuse_body(transfer, PDB_CAUSE_CUT_SHORT,
                        pdb_error_new(PDB_UNAVAILABLE, "the body stalled while other uploads waited for its memory"));
    for (struct pdb_transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link)) {
        if (transfer->state != PDB_PAUSED || now - transfer->last_stride <= http->daemon->config->limits->max_wait)
            continue;
        resume_sender(transfer);
        refuse_body(transfer, PDB_CAUSE_OVERLOADED,
                    pdb_error_new(PDB_UNAVAILABLE, "overloaded: no room within --max-pending for all of --max-wait"));
    }
}

void pdb_receive_sweep(struct pdb_http *http, int64_t now)
{
    int64_t timeout = http->daemon->config->limits->idle_timeout;
    for (struct pdb_transfer *transfer = LIST_FIRST(&http->transfers); transfer; transfer = LIST_NEXT(transfer, link)) {
        /* libmicrohttpd misses the end of a connection that arrives together with data, and would keep the request and
         * its body until the idle timeout. Closing our reading side, which loses no data, makes it look again. */
        if (transfer->state <= PDB_RECEIVING && pdb_exchange_client_left(&transfer->exchange))
            shutdown(transfer->exchange.socket, SHUT_RD);
        else if (transfer->state == PDB_RECEIVING && time_in_stride(transfer, now) > timeout)
            drop_slow_sender(transfer);
    }
    make_room(http, now);
}
