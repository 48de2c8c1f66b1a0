/* The SQL engine, as the rest of store/ sees it: named statements with bound values. No other folder includes this. */
#pragma once

#include "store/sql/statements.h"
#include "store/value.h"

struct pdb_db;
struct pdb_store;
struct pdb_writer;

/** The values of ?1, ?2... */
struct pdb_params {
    const struct pdb_value *items;
    size_t len;
};
#define PDB_PARAMS(...)                                           \
    ((struct pdb_params){(const struct pdb_value[]){__VA_ARGS__}, \
                         sizeof((const struct pdb_value[]){__VA_ARGS__}) / sizeof(struct pdb_value)})
#define PDB_NO_PARAMS ((struct pdb_params){0})

/** A running statement; only one of each name at a time. Declare it PDB_SCOPED(pdb_rows_close) and start it as {0}. */
struct pdb_rows {
    struct pdb_db *db;
    void *statement;
    int position;
    struct pdb_error *error;
};

/** Bound bytes must outlive the rows. Loop on pdb_rows_next, then return pdb_rows_finish. PostgreSQL's rows are
 * all in memory at once. */
struct pdb_error *pdb_db_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out);
/** The same for a row that other data refers to: steps to it, and is PDB_CORRUPT if there is none. */
struct pdb_error *pdb_db_query_row(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out);
/** False at the end, and on failure. */
bool pdb_rows_next(struct pdb_rows *rows);
/** Closes the rows and tells whether they ended in failure. */
struct pdb_error *pdb_rows_finish(struct pdb_rows *rows);
void pdb_rows_close(struct pdb_rows *rows);
bool pdb_rows_is_null(const struct pdb_rows *rows, int column);
/** NULL reads as 0. */
int64_t pdb_rows_int(const struct pdb_rows *rows, int column);
/** Text or a blob, valid until the next row. */
struct pdb_str pdb_rows_bytes(const struct pdb_rows *rows, int column);

/** Runs a statement to its end. In a transaction on PostgreSQL it does not wait for the server: a failure may then be
 * reported by any later call, at the latest by pdb_db_commit. There, a transaction does not outlive a failure. */
struct pdb_error *pdb_db_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);
/** The same, giving the first column of the first row (as of RETURNING id), or 0 if there is none. */
struct pdb_error *pdb_db_int(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *out);
/** Runs an INSERT of one row and gives its id, at less cost than RETURNING. */
struct pdb_error *pdb_db_insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id);

/** Says that this query will soon be made, with no change in between, so that PostgreSQL can answer many in one trip.
 * Only a hint, and only for a few integers. */
void pdb_db_expect(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);

/** Names a statement that is made at run time, in the engine's dialect, for as long as the connection is open. */
struct pdb_error *pdb_db_define(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out);

enum pdb_db_mode {
    PDB_DB_READ,
    PDB_DB_READ_REPLICA, /* Of a cluster's hosts, prefers a standby. */
    PDB_DB_WRITE,
};

/** Opens a file or a cluster (store/location.h). Refuses, untouched, a database that is not ours or is newer than this
 * program. A missing or empty one is PDB_NOT_FOUND. Only the holder of a file's lock may write to it. */
struct pdb_error *pdb_db_open(const char *location, enum pdb_db_mode mode, struct pdb_db **out);
void pdb_db_close(struct pdb_db *db);
bool pdb_db_is_cluster(const struct pdb_db *db);
/** Refuses what pdb_db_open would, as far as a file's header tells, and leaves no trace. */
struct pdb_error *pdb_db_check_file(const char *path);
/** Puts a database without data in place of a missing or empty one, in one step. For the holder of a file's lock. */
struct pdb_error *pdb_db_create(const char *location);

/** Starts a transaction, and fails if the format is not this program's. A reader then sees one state of the database;
 * a writer has it to itself. A lost connection to a cluster is made again here. */
struct pdb_error *pdb_db_begin(struct pdb_db *db);
/** The same for a writer that will lock the services that it changes (store/locks/claims.h), and lets others like it
 * run. */
struct pdb_error *pdb_db_begin_shared(struct pdb_db *db);
/** Changes when what was read before may no longer hold, as after a failover. Ask once a transaction has begun. */
uint64_t pdb_db_epoch(const struct pdb_db *db);
/** Returns once the changes are durable. After a failure on a cluster, they may or may not have been made. */
struct pdb_error *pdb_db_commit(struct pdb_db *db);
/** Ends the transaction, if there is one, and drops its changes. */
void pdb_db_roll_back(struct pdb_db *db);

/** The connection of a store, inside its snapshot. */
struct pdb_db *pdb_store_db(struct pdb_store *store);

/** Runs change(db, argument) with the writer to itself, all or nothing, and returns once that is durable.
 * Any thread may call it. On a cluster all other writers wait for it, so keep it short. Foreign keys are enforced,
 * and pages that it frees in a file go back to the file system. */
struct pdb_error *pdb_writer_transact(struct pdb_writer *writer,
                                      struct pdb_error *(*change)(struct pdb_db *db, void *argument), void *argument);
