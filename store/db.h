/* The SQL engine, as the rest of store/ sees it: named statements with bound values. No other folder includes this. */
#pragma once

#include "base/str.h"
#include "store/sql/statements.h"

struct pdb_db;
struct pdb_store;
struct pdb_writer;

/** A parameter: ?1 is the first. */
struct pdb_value {
    enum { PDB_VALUE_NULL, PDB_VALUE_INT, PDB_VALUE_TEXT, PDB_VALUE_BLOB } type;
    int64_t number;
    struct pdb_str bytes;
};
#define PDB_NULL ((struct pdb_value){.type = PDB_VALUE_NULL})
#define PDB_INT(value) ((struct pdb_value){.type = PDB_VALUE_INT, .number = (int64_t)(value)})
#define PDB_TEXT(str) ((struct pdb_value){.type = PDB_VALUE_TEXT, .bytes = (str)})
#define PDB_BLOB(str) ((struct pdb_value){.type = PDB_VALUE_BLOB, .bytes = (str)})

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
    struct pdb_error *error;
};

/** Bound bytes must outlive the rows. Loop on pdb_rows_next, then return pdb_rows_finish. */
struct pdb_error *pdb_db_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out);
/** False at the end, and on failure. */
bool pdb_rows_next(struct pdb_rows *rows);
/** Closes the rows and tells whether they ended in failure. */
struct pdb_error *pdb_rows_finish(struct pdb_rows *rows);
void pdb_rows_close(struct pdb_rows *rows);
int64_t pdb_rows_int(const struct pdb_rows *rows, int column);
/** Text or a blob, valid until the next row. */
struct pdb_str pdb_rows_bytes(const struct pdb_rows *rows, int column);

/** Runs a statement to its end. */
struct pdb_error *pdb_db_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);
/** The same, giving the first column of the first row (as of RETURNING id), or 0 if there is none. */
struct pdb_error *pdb_db_int(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *out);

/** The connection of a store, inside its snapshot. */
struct pdb_db *pdb_store_db(struct pdb_store *store);

/** Runs change(db, argument) with the writer to itself, all or nothing, and returns once that is durable. */
struct pdb_error *pdb_writer_transact(struct pdb_writer *writer,
                                      struct pdb_error *(*change)(struct pdb_db *db, void *argument), void *argument);
