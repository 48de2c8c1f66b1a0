/* Chooses the engine, and holds what the two have in common. */
#include <inttypes.h>

#include "embedded.h"
#include "store/engine.h"
#include "store/location.h"

struct pdb_error *pdb_schema_script(struct pdb_arena *arena, struct pdb_str *out)
{
    return pdb_str_format(arena, out, "%s\n%s\n%s\n%s", pdb_profiles_sql, pdb_artifacts_sql, pdb_graphs_sql,
                          pdb_findings_sql);
}

struct pdb_error *pdb_format_check(int64_t version)
{
    if (version > PDB_FORMAT_VERSION)
        return pdb_error_new(PDB_UNSUPPORTED,
                             "the database has format %" PRId64
                             ", which is newer than this profdb's %d: upgrade profdb",
                             version, PDB_FORMAT_VERSION);
    if (version != PDB_FORMAT_VERSION)
        return pdb_error_new(PDB_CORRUPT, "the database has the unknown format %" PRId64, version);
    return NULL;
}

struct pdb_error *pdb_no_database(void)
{
    return pdb_error_new(PDB_NOT_FOUND, "no database yet; `profdb ingest` creates one");
}

static const struct pdb_engine *engine_of(const char *location)
{
    return pdb_location_is_cluster(location) ? &pdb_postgres_engine : &pdb_sqlite_engine;
}

struct pdb_error *pdb_db_open(const char *location, enum pdb_db_mode mode, struct pdb_db **out)
{
    PDB_TRY(pdb_location_check(location));
    return pdb_location_error(engine_of(location)->open(location, mode, out), location);
}

struct pdb_error *pdb_db_create(const char *location)
{
    PDB_TRY(pdb_location_check(location));
    return engine_of(location)->create(location);
}

void pdb_db_close(struct pdb_db *db)
{
    if (db)
        db->engine->close(db);
}

bool pdb_db_is_cluster(const struct pdb_db *db)
{
    return db->engine == &pdb_postgres_engine;
}

uint64_t pdb_db_epoch(const struct pdb_db *db)
{
    return db->epoch;
}

struct pdb_error *pdb_db_begin(struct pdb_db *db)
{
    return db->engine->begin(db, false);
}

struct pdb_error *pdb_db_begin_shared(struct pdb_db *db)
{
    return db->engine->begin(db, true);
}

struct pdb_error *pdb_db_commit(struct pdb_db *db)
{
    return db->engine->commit(db);
}

void pdb_db_roll_back(struct pdb_db *db)
{
    db->engine->roll_back(db);
}

struct pdb_error *pdb_db_define(struct pdb_db *db, struct pdb_str text, enum pdb_sql *out)
{
    return db->engine->define(db, text, out);
}

struct pdb_error *pdb_db_run(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    return db->engine->run(db, sql, params);
}

struct pdb_error *pdb_db_insert(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *id)
{
    return db->engine->insert(db, sql, params, id);
}

void pdb_db_expect(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params)
{
    if (db->engine->expect)
        db->engine->expect(db, sql, params);
}

struct pdb_error *pdb_db_query(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out)
{
    void *statement;
    PDB_TRY(db->engine->query(db, sql, params, &statement));
    *out = (struct pdb_rows){.db = db, .statement = statement};
    return NULL;
}

struct pdb_error *pdb_db_query_row(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, struct pdb_rows *out)
{
    PDB_TRY(pdb_db_query(db, sql, params, out));
    if (pdb_rows_next(out))
        return NULL;
    PDB_TRY(pdb_rows_finish(out));
    return pdb_error_new(PDB_CORRUPT, "stored data is damaged: a row is missing");
}

struct pdb_error *pdb_db_int(struct pdb_db *db, enum pdb_sql sql, struct pdb_params params, int64_t *out)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, sql, params, &rows));
    *out = pdb_rows_next(&rows) ? pdb_rows_int(&rows, 0) : 0;
    while (pdb_rows_next(&rows))
        continue;
    return pdb_rows_finish(&rows);
}

static void end_statement(struct pdb_rows *rows)
{
    if (rows->statement)
        rows->db->engine->finish(rows->statement);
    rows->statement = NULL;
}

bool pdb_rows_next(struct pdb_rows *rows)
{
    if (rows->statement && rows->db->engine->next(rows))
        return true;
    end_statement(rows);
    return false;
}

struct pdb_error *pdb_rows_finish(struct pdb_rows *rows)
{
    struct pdb_error *err = rows->error;
    end_statement(rows);
    *rows = (struct pdb_rows){0};
    return err;
}

void pdb_rows_close(struct pdb_rows *rows)
{
    pdb_error_free(pdb_rows_finish(rows));
}

bool pdb_rows_is_null(const struct pdb_rows *rows, int column)
{
    return rows->db->engine->is_null(rows, column);
}

int64_t pdb_rows_int(const struct pdb_rows *rows, int column)
{
    return rows->db->engine->read_int(rows, column);
}

struct pdb_str pdb_rows_bytes(const struct pdb_rows *rows, int column)
{
    return rows->db->engine->read_bytes(rows, column);
}
