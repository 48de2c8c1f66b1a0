/* Any table, as plain rows. Tables and columns are read from the database's own catalog, so a new one needs no word
 * here and cannot be left out. */
#pragma once

#include "store/db.h"

struct pdb_sql_column {
    struct pdb_str name;
    struct pdb_value blank; /* Has the column's type. */
    int64_t key_place;      /* In the primary key, from 1; or 0. */
};

struct pdb_sql_table {
    struct pdb_str name;
    PDB_VEC(struct pdb_sql_column) columns;
    bool has_sequence; /* For its column "id". */
};
typedef PDB_VEC(struct pdb_sql_table) pdb_sql_tables;

/** No table refers to a later one. */
struct pdb_error *pdb_sql_tables_list(struct pdb_db *db, struct pdb_arena *arena, pdb_sql_tables *out);

/** Runs "BEFORE table", such as "SELECT count(*) FROM", and gives its first value, or 0. */
struct pdb_error *pdb_sql_table_ask(struct pdb_db *db, const struct pdb_sql_table *table, const char *before,
                                    int64_t *out);
/** Names a statement that takes a value for each column. */
struct pdb_error *pdb_sql_table_define_insert(struct pdb_db *db, const struct pdb_sql_table *table, enum pdb_sql *out);

/** Reads a table in an order that is the same on both engines, in bounded memory. It must end before its transaction
 * does. Declare it PDB_SCOPED(pdb_scan_close) and start it as {0}. */
struct pdb_scan {
    struct pdb_value *row; /* Valid until the next step; NULL past the last. */

    struct pdb_db *db;
    const struct pdb_sql_table *table;
    struct pdb_arena arena;
    struct pdb_rows rows;
    enum pdb_sql fetch, close; /* On a cluster, a cursor gives the rows by pages. */
};

/** Steps to the first row. */
struct pdb_error *pdb_scan_open(struct pdb_db *db, const struct pdb_sql_table *table, struct pdb_scan *out);
struct pdb_error *pdb_scan_step(struct pdb_scan *scan);
void pdb_scan_close(struct pdb_scan *scan);
