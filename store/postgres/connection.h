/* A connection to a PostgreSQL cluster, which outlives the servers that it is made to. */
#pragma once

#include "base/interner.h"
#include "store/engine.h"
#include "store/postgres/wire.h"

/** The queries that pdb_db_expect has announced. Those that follow one another are fetched together. */
struct pdb_hints {
    struct pdb_arena arena;
    struct pdb_str_interner keys;
    PDB_VEC(struct pdb_hint) all; /* By key. */
    size_t unused;
    size_t trip_length; /* How many to fetch next; 0 at first. */
};

struct pdb_postgres {
    struct pdb_db db;
    struct pdb_arena arena; /* Lasts as long as this does. */
    const char *url;
    enum pdb_db_mode mode;
    struct pdb_wire wire;
    bool in_transaction, is_draft;
    int64_t tables; /* Tells the present ones from any that have had their names. */

    int64_t connected_at;      /* This and the next are monotonic times. */
    int64_t next_attempt;      /* Before which `refusal` is repeated. */
    struct pdb_error *refusal; /* Of the last attempt to connect. */

    PDB_VEC(struct pdb_postgres_statement) statements; /* By enum pdb_sql, and then those defined at run time. */
    struct pdb_hints hints;
    bool hint_lacked_memory; /* The next query reports it. */
};

static inline struct pdb_postgres *pdb_postgres_of(struct pdb_db *db)
{
    return (struct pdb_postgres *)db;
}

/* The engine's statements. */
struct pdb_error *pdb_postgres_init_statements(struct pdb_postgres *postgres);
/** For a new wire, on which none is prepared. */
void pdb_postgres_forget_statements(struct pdb_postgres *postgres);
void pdb_postgres_forget_hints(struct pdb_postgres *postgres);
/** Like pdb_db_run, but never waits. */
struct pdb_error *pdb_postgres_queue(struct pdb_postgres *postgres, enum pdb_sql sql, struct pdb_params params);

struct pdb_error *pdb_postgres_define(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out);
struct pdb_error *pdb_postgres_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);
struct pdb_error *pdb_postgres_insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id);
void pdb_postgres_expect(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params);
struct pdb_error *pdb_postgres_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, void **statement);
