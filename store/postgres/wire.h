/* A pipelined connection to PostgreSQL. Statements are queued and travel together, so only a wait costs a round trip.
 *
 * Any failure closes the connection, and the server then rolls back. That leaves no half-run pipeline, aborted
 * transaction or doubtful commit to recover from. */
#pragma once

#include "store/db.h"

enum { PDB_WIRE_DEPTH = 256, PDB_WIRE_MAX_PARAMS = 32 };

/** The rows of a statement. */
struct pg_result;

/** Starts as {0}, which is closed. */
struct pdb_wire {
    struct pg_conn *connection;
    int64_t patience;    /* How long the server may be silent, in nanoseconds; 0 for ever. */
    bool is_cancellable; /* A wait also ends when this thread's work is cancelled (base/cancel.h). */

    struct pdb_awaited {
        struct pg_result **rows; /* NULL if nobody wants them. */
        bool is_sync;
    } awaited[PDB_WIRE_DEPTH];
    size_t awaited_count, queued_bytes;
    bool was_warned;
};

/** `wanted` is a value of libpq's target_session_attrs, unless the URL has its own. */
struct pdb_error *pdb_wire_open(struct pdb_wire *wire, const char *url, const char *wanted);
void pdb_wire_close(struct pdb_wire *wire);
bool pdb_wire_is_standby(const struct pdb_wire *wire);

/** Queues the preparing of a statement, whose parameters get the types of these values. */
struct pdb_error *pdb_wire_prepare(struct pdb_wire *wire, const char *name, const char *text, struct pdb_params params);
/** Queues a prepared statement. Unless `rows` is NULL, a later call fills it, even one that fails; the caller frees it.
 */
struct pdb_error *pdb_wire_execute(struct pdb_wire *wire, const char *name, struct pdb_params params,
                                   struct pg_result **rows);
/** Sends what is queued. */
struct pdb_error *pdb_wire_send(struct pdb_wire *wire);
/** Sends what is queued, and waits for every answer. */
struct pdb_error *pdb_wire_wait(struct pdb_wire *wire);

int pdb_result_count(const struct pg_result *rows);
size_t pdb_result_size(const struct pg_result *rows); /* Bytes of memory. */
bool pdb_result_is_null(const struct pg_result *rows, int row, int column);
/** Of a boolean or a whole number of any type. One beyond 64 bits gives the nearest that fits. */
int64_t pdb_result_int(const struct pg_result *rows, int row, int column);
struct pdb_str pdb_result_bytes(const struct pg_result *rows, int row, int column);
void pdb_result_free(struct pg_result *rows);
