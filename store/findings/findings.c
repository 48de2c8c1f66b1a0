#include "store/findings/findings.h"

#include "store/db.h"

static struct pdb_error *read_finding(const struct pdb_rows *rows, struct pdb_arena *arena,
                                      struct pdb_stored_finding *out)
{
    *out = (struct pdb_stored_finding){.id = pdb_rows_int(rows, 0),
                                       .found = pdb_rows_int(rows, 4),
                                       .time = pdb_rows_int(rows, 5),
                                       .delivery = (enum pdb_delivery)pdb_rows_int(rows, 11)};
    struct pdb_str *const texts[] = {[1] = &out->rule, &out->source,  &out->axis,    [6] = &out->point,
                                     &out->name,       &out->verdict, &out->summary, &out->members};
    for (int column = 0; column < (int)PDB_COUNT_OF(texts); column++)
        if (texts[column])
            PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(rows, column), texts[column]));
    return NULL;
}

struct pdb_error *pdb_findings_list(struct pdb_store *store, struct pdb_arena *arena, pdb_stored_findings *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    *out = (pdb_stored_findings){0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), PDB_SQL_LIST_FINDINGS, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_stored_finding finding;
        PDB_TRY(read_finding(&rows, arena, &finding));
        PDB_TRY(PDB_VEC_PUSH(arena, out, finding));
    }
    return pdb_rows_finish(&rows);
}

static struct pdb_error *add(struct pdb_db *db, void *argument)
{
    const pdb_stored_findings *findings = argument;
    for (const struct pdb_stored_finding *row = findings->items; row < findings->items + findings->len; row++)
        PDB_TRY(
            pdb_db_run(db, PDB_SQL_ADD_FINDING,
                       PDB_PARAMS(PDB_TEXT(row->rule), PDB_TEXT(row->source), PDB_TEXT(row->axis), PDB_INT(row->found),
                                  PDB_INT(row->time), PDB_TEXT(row->point), PDB_TEXT(row->name), PDB_TEXT(row->verdict),
                                  PDB_TEXT(row->summary), PDB_TEXT(row->members), PDB_INT(row->delivery))));
    return pdb_db_run(db, PDB_SQL_TRIM_FINDINGS, PDB_PARAMS(PDB_INT(PDB_MAX_FINDINGS)));
}

struct pdb_error *pdb_findings_add(struct pdb_writer *writer, pdb_stored_findings findings)
{
    return findings.len ? pdb_writer_transact(writer, add, &findings) : NULL;
}

static struct pdb_error *refresh(struct pdb_db *db, void *argument)
{
    struct pdb_stored_finding *finding = argument;
    int64_t delivery;
    PDB_TRY(pdb_db_int(db, PDB_SQL_GET_FINDING_DELIVERY, PDB_PARAMS(PDB_INT(finding->id)), &delivery));
    finding->delivery = (enum pdb_delivery)delivery;
    return NULL;
}

struct pdb_error *pdb_findings_refresh_delivery(struct pdb_writer *writer, struct pdb_stored_finding *finding)
{
    return pdb_writer_transact(writer, refresh, finding);
}

static struct pdb_error *mark_delivered(struct pdb_db *db, void *id)
{
    return pdb_db_run(db, PDB_SQL_SET_FINDING_DELIVERY,
                      PDB_PARAMS(PDB_INT(*(const int64_t *)id), PDB_INT(PDB_DELIVERY_DONE)));
}

struct pdb_error *pdb_findings_mark_delivered(struct pdb_writer *writer, int64_t id)
{
    return pdb_writer_transact(writer, mark_delivered, &id);
}
