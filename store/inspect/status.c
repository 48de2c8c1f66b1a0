#include "store/inspect/status.h"

#include "store/artifacts/hooks.h"
#include "store/graphs/check.h"
#include "store/reader.h"

static struct pdb_error *count_services(struct pdb_db *db, struct pdb_arena *arena, struct pdb_status *status)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_COUNT_SERVICES, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_service_status service = {
            .series = pdb_rows_int(&rows, 1),
            .profiles = pdb_rows_int(&rows, 2),
            .first_time = pdb_rows_int(&rows, 3),
            .last_time = pdb_rows_int(&rows, 4),
        };
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 0), &service.name));
        PDB_TRY(PDB_VEC_PUSH(arena, &status->services, service));
        status->series += service.series;
        status->profiles += service.profiles;
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *count_entries(struct pdb_db *db, struct pdb_status *status)
{
    struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query_row(db, PDB_SQL_COUNT_ENTRIES, PDB_NO_PARAMS, &rows));
    status->spaces = pdb_rows_int(&rows, 0);
    status->functions = pdb_rows_int(&rows, 1);
    status->locations = pdb_rows_int(&rows, 2);
    status->scopes = pdb_rows_int(&rows, 3);
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_store_status(struct pdb_store *store, struct pdb_arena *arena, struct pdb_status *out)
{
    *out = (struct pdb_status){.path = pdb_str_of(store->path)};
    PDB_TRY(pdb_db_int(store->db, PDB_SQL_FORMAT_VERSION, PDB_NO_PARAMS, &out->format_version));
    PDB_TRY(pdb_db_int(store->db, PDB_SQL_DATABASE_SIZE, PDB_NO_PARAMS, &out->bytes));
    PDB_TRY(count_services(store->db, arena, out));
    PDB_TRY(count_entries(store->db, out));
    PDB_TRY(pdb_db_int(store->db, PDB_SQL_COUNT_ROLLUPS, PDB_NO_PARAMS, &out->rollups));
    PDB_TRY(pdb_artifacts_count(store->db, &out->source_files, &out->binaries));
    return pdb_dumps_count(store, &out->dumps, &out->graphs);
}
