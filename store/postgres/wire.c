/* The only file that calls libpq. Values travel in binary: numbers as bigint, and text as bytea, since it may hold NUL
 * and invalid UTF-8. */
#include "store/postgres/wire.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>

#include "base/cancel.h"
#include "base/library.h"
#include "base/time.h"
#include "store/postgres/failure.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                                                  \
    X(PQclear) X(PQconnectdbParams) X(PQconnectionNeedsPassword) X(PQconninfoFree) X(PQconninfoParse)                 \
    X(PQconsumeInput) X(PQenterPipelineMode) X(PQerrorMessage) X(PQfinish) X(PQflush) X(PQfreemem) X(PQftype)         \
    X(PQgetResult) X(PQgetisnull) X(PQgetlength) X(PQgetvalue) X(PQisBusy) X(PQntuples) X(PQparameterStatus)          \
    X(PQpipelineSync) X(PQresultErrorField) X(PQresultMemorySize) X(PQresultStatus) X(PQsendPrepare)                  \
    X(PQsendQueryPrepared) X(PQserverVersion) X(PQsetNoticeReceiver) X(PQsetnonblocking) X(PQsocket) X(PQstatus)
/* clang-format on */
PDB_LIBRARY(libpq, "libpq.so.5", "libpq5", FUNCTIONS);

enum { TYPE_UNKNOWN = 0, TYPE_BYTEA = 17, TYPE_BIGINT = 20, TYPE_DOUBLE = 701, TYPE_NUMERIC = 1700 };
enum { BINARY = 1, OLDEST_SERVER = 14, MAX_QUEUED_BYTES = 1 << 20, MAX_VALUE_SIZE = 1000 << 20 };
enum { POLL_MILLISECONDS = 100 };

static struct pdb_error *fail(struct pdb_wire *wire, struct pdb_error *err)
{
    pdb_wire_close(wire);
    return err;
}

static struct pdb_error *lose(struct pdb_wire *wire)
{
    return fail(wire, pdb_postgres_lost(libpq.PQerrorMessage(wire->connection)));
}

/* Without a receiver, libpq would print notices. */
static void on_notice(void *target, const PGresult *notice)
{
    struct pdb_wire *wire = target;
    /* So the server says that it has stopped waiting for a synchronous replica. The commit then reports success. */
    const char *state = libpq.PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    wire->was_warned |= state && (strcmp(state, "01000") == 0 || strcmp(state, "57P01") == 0);
}

/* libpq's own complaints quote the URL, password and all. */
static struct pdb_error *check_url(const char *url)
{
    char *complaint = NULL;
    PQconninfoOption *options = libpq.PQconninfoParse(url, &complaint);
    libpq.PQfreemem(complaint);
    if (!options)
        return pdb_error_new(PDB_USAGE, "the URL is malformed or has an unknown parameter; its form is "
                                        "postgresql://USER@HOST:PORT,HOST:PORT/DATABASE?NAME=VALUE, with %%25 for %%");
    libpq.PQconninfoFree(options);
    return NULL;
}

struct pdb_error *pdb_wire_open(struct pdb_wire *wire, const char *url, const char *wanted)
{
    /* The URL comes last, and so overrides the rest. A host that has vanished is noticed within 25 seconds. */
    static const char *const names[] = {
        "connect_timeout",      "keepalives_idle",  "keepalives_interval",
        "keepalives_count",     "tcp_user_timeout", "fallback_application_name",
        "target_session_attrs", "dbname",           NULL,
    };
    const char *const values[] = {"5", "10", "5", "3", "25000", "profdb", wanted, url, NULL};
    PDB_TRY(PDB_LIBRARY_LOAD(libpq));
    PDB_TRY(check_url(url));
    PGconn *connection = wire->connection = libpq.PQconnectdbParams(names, values, true);
    if (!connection)
        return pdb_error_no_memory();
    if (libpq.PQstatus(connection) != CONNECTION_OK)
        return fail(
            wire, pdb_postgres_refused(libpq.PQerrorMessage(connection), libpq.PQconnectionNeedsPassword(connection)));
    if (libpq.PQserverVersion(connection) / 10000 < OLDEST_SERVER)
        return fail(wire, pdb_error_new(PDB_UNSUPPORTED, "profdb needs PostgreSQL %d or later", OLDEST_SERVER));
    libpq.PQsetNoticeReceiver(connection, on_notice, wire);
    return libpq.PQsetnonblocking(connection, true) == 0 && libpq.PQenterPipelineMode(connection) ? NULL : lose(wire);
}

void pdb_wire_close(struct pdb_wire *wire)
{
    if (wire->connection)
        libpq.PQfinish(wire->connection);
    wire->connection = NULL;
    wire->awaited_count = wire->queued_bytes = 0;
}

bool pdb_wire_is_standby(const struct pdb_wire *wire)
{
    return pdb_str_is(pdb_str_of(libpq.PQparameterStatus(wire->connection, "in_hot_standby")), "on");
}

/* Follows each message that is handed to libpq. */
static struct pdb_error *await(struct pdb_wire *wire, struct pg_result **rows)
{
    wire->awaited[wire->awaited_count++] = (struct pdb_awaited){.rows = rows};
    bool is_full = wire->awaited_count >= PDB_WIRE_DEPTH - 2 || wire->queued_bytes > MAX_QUEUED_BYTES;
    return is_full ? pdb_wire_wait(wire) : NULL;
}

struct pdb_error *pdb_wire_prepare(struct pdb_wire *wire, const char *name, const char *text, struct pdb_params params)
{
    static const Oid type_of[] = {[PDB_VALUE_NULL] = TYPE_UNKNOWN,
                                  [PDB_VALUE_INT] = TYPE_BIGINT,
                                  [PDB_VALUE_REAL] = TYPE_DOUBLE,
                                  [PDB_VALUE_TEXT] = TYPE_BYTEA,
                                  [PDB_VALUE_BLOB] = TYPE_BYTEA};
    Oid types[PDB_WIRE_MAX_PARAMS];
    assert(params.len <= PDB_WIRE_MAX_PARAMS);
    for (size_t i = 0; i < params.len; i++)
        types[i] = type_of[params.items[i].type];
    return libpq.PQsendPrepare(wire->connection, name, text, (int)params.len, types) ? await(wire, NULL) : lose(wire);
}

/* Gives {0} for NULL. */
static struct pdb_str encode(const struct pdb_value *value, uint64_t *number)
{
    if (value->type == PDB_VALUE_NULL)
        return (struct pdb_str){0};
    if (value->type == PDB_VALUE_TEXT || value->type == PDB_VALUE_BLOB)
        return value->bytes.len ? value->bytes : PDB_STR("");
    *number = htobe64((uint64_t)value->number); /* Or the bits of a double. */
    return (struct pdb_str){(const char *)number, sizeof *number};
}

struct pdb_error *pdb_wire_execute(struct pdb_wire *wire, const char *name, struct pdb_params params,
                                   struct pg_result **rows)
{
    const char *values[PDB_WIRE_MAX_PARAMS];
    int lengths[PDB_WIRE_MAX_PARAMS], formats[PDB_WIRE_MAX_PARAMS];
    uint64_t numbers[PDB_WIRE_MAX_PARAMS];
    size_t size = 0;
    assert(params.len <= PDB_WIRE_MAX_PARAMS);
    for (size_t i = 0; i < params.len; i++) {
        struct pdb_str bytes = encode(&params.items[i], &numbers[i]);
        values[i] = bytes.data;
        lengths[i] = (int)bytes.len;
        formats[i] = BINARY;
        size += bytes.len;
    }
    if (size > MAX_VALUE_SIZE)
        return fail(wire, pdb_error_new(PDB_TOO_LARGE, "a row is too large for PostgreSQL"));
    if (!libpq.PQsendQueryPrepared(wire->connection, name, (int)params.len, values, lengths, formats, BINARY))
        return lose(wire);
    wire->queued_bytes += size;
    return await(wire, rows);
}

struct pdb_error *pdb_wire_send(struct pdb_wire *wire)
{
    if (wire->awaited_count == 0 || wire->awaited[wire->awaited_count - 1].is_sync)
        return NULL;
    wire->awaited[wire->awaited_count++] = (struct pdb_awaited){.is_sync = true};
    return libpq.PQpipelineSync(wire->connection) ? NULL : lose(wire);
}

static struct pdb_error *check_silence(const struct pdb_wire *wire, int64_t silence)
{
    if (wire->patience && silence >= wire->patience)
        return pdb_error_new(PDB_UNAVAILABLE, "the server has not answered for %d seconds",
                             (int)(wire->patience / PDB_SECOND));
    return wire->is_cancellable && silence > 0 ? pdb_cancel_check() : NULL;
}

/* Moves bytes both ways until libpq has the next result. */
static struct pdb_error *take_result(struct pdb_wire *wire, PGresult **out)
{
    PGconn *connection = wire->connection;
    for (int64_t silence = 0; libpq.PQisBusy(connection);) {
        struct pdb_error *err = check_silence(wire, silence);
        if (err)
            return fail(wire, err);
        int unsent = libpq.PQflush(connection);
        if (unsent < 0)
            return lose(wire);
        if (!libpq.PQisBusy(connection)) /* Sending may have read the answer too. */
            break;
        struct pollfd socket = {.fd = libpq.PQsocket(connection), .events = unsent ? POLLIN | POLLOUT : POLLIN};
        int ready = poll(&socket, 1, POLL_MILLISECONDS);
        if (ready < 0 && errno != EINTR)
            return fail(wire, pdb_error_system(errno, "cannot wait for the server"));
        silence = ready > 0 ? 0 : silence + POLL_MILLISECONDS * PDB_MILLISECOND;
        if (!libpq.PQconsumeInput(connection)) /* Even after silence, as TLS may hold bytes that poll cannot see. */
            return lose(wire);
    }
    *out = libpq.PQgetResult(connection);
    return NULL;
}

static struct pdb_error *check_result(struct pdb_wire *wire, const PGresult *result, bool is_sync)
{
    ExecStatusType status = libpq.PQresultStatus(result);
    if (is_sync ? status == PGRES_PIPELINE_SYNC : status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return NULL;
    const char *state = libpq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        return lose(wire);
    return fail(wire, pdb_postgres_failed(state, libpq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY)));
}

static struct pdb_error *receive(struct pdb_wire *wire, struct pdb_awaited awaited)
{
    PGresult *result = NULL;
    PDB_TRY(take_result(wire, &result));
    struct pdb_error *err = check_result(wire, result, awaited.is_sync);
    if (!err && awaited.rows)
        *awaited.rows = result;
    else
        libpq.PQclear(result);
    if (err || awaited.is_sync)
        return err;
    return take_result(wire, &result); /* The null that ends a statement's results. */
}

struct pdb_error *pdb_wire_wait(struct pdb_wire *wire)
{
    PDB_TRY(pdb_wire_send(wire));
    for (size_t i = 0; i < wire->awaited_count; i++)
        PDB_TRY(receive(wire, wire->awaited[i]));
    wire->awaited_count = wire->queued_bytes = 0;
    return NULL;
}

int pdb_result_count(const struct pg_result *rows)
{
    return libpq.PQntuples(rows);
}

size_t pdb_result_size(const struct pg_result *rows)
{
    return rows ? libpq.PQresultMemorySize(rows) : 0;
}

bool pdb_result_is_null(const struct pg_result *rows, int row, int column)
{
    return libpq.PQgetisnull(rows, row, column);
}

struct pdb_str pdb_result_bytes(const struct pg_result *rows, int row, int column)
{
    return (struct pdb_str){libpq.PQgetvalue(rows, row, column), (size_t)libpq.PQgetlength(rows, row, column)};
}

/* Big-endian, with a sign. */
static int64_t decode_int(struct pdb_str bytes)
{
    uint64_t value = bytes.len && bytes.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.len; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return (int64_t)value;
}

static int64_t word_at(struct pdb_str bytes, int64_t index)
{
    return decode_int(pdb_str_slice(bytes, 2 * (size_t)index, 2 * (size_t)index + 2));
}

/* What sum() gives. It is words of 16 bits: a heading, then digits in base 10,000 without the zeros at their end. */
static int64_t decode_numeric(struct pdb_str bytes)
{
    enum { FIRST_DIGIT_POWER = 1, SIGN = 2, DIGITS = 4, BASE = 10000 };
    pdb_sum value = 0;
    for (int64_t i = 0; i <= word_at(bytes, FIRST_DIGIT_POWER) && value <= INT64_MAX; i++)
        value = value * BASE + word_at(bytes, DIGITS + i);
    return (int64_t)(word_at(bytes, SIGN) ? PDB_MAX(-value, INT64_MIN) : PDB_MIN(value, INT64_MAX));
}

int64_t pdb_result_int(const struct pg_result *rows, int row, int column)
{
    struct pdb_str bytes = pdb_result_bytes(rows, row, column);
    return libpq.PQftype(rows, column) == TYPE_NUMERIC ? decode_numeric(bytes) : decode_int(bytes);
}

void pdb_result_free(struct pg_result *rows)
{
    if (rows)
        libpq.PQclear(rows);
}
