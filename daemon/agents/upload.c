#include "daemon/agents/upload.h"

#include "daemon/routes/body.h"

enum { MAX_PROFILES = 20000 }; /* They are all in memory until they are stored. */

struct pdb_error *pdb_upload_run(struct pdb_exchange *exchange, pdb_upload_taker *take)
{
    struct pdb_intake *intake = &exchange->intake;
    *intake = (struct pdb_intake){exchange->daemon, exchange->route->door, .arena.limit = PDB_MAX_READING_MEMORY};
    struct pdb_upload upload = {.exchange = exchange, .arena = &intake->arena, .now = pdb_time_now()};
    struct pdb_error *err = pdb_body_decode(exchange, upload.arena, &upload.body);
    err = err ? err : take(&upload);
    if (!err)
        return pdb_committer_prepare(&exchange->daemon->committer, intake);
    pdb_intake_release(intake);
    return err;
}

struct pdb_error *pdb_upload_read(struct pdb_upload *upload, const char *format, struct pdb_reading *reading)
{
    reading->arena = upload->arena;
    PDB_TRY(pdb_format_find(reading->arena, pdb_str_of(format), &reading->format));
    PDB_TRY(pdb_body_unpack(upload->exchange, reading->arena, &reading->input.file.bytes));
    return pdb_read(reading);
}

struct pdb_error *pdb_upload_add(struct pdb_upload *upload, struct pdb_reading *reading, struct pdb_statement statement)
{
    if (upload->exchange->intake.entries.len == MAX_PROFILES)
        return pdb_error_new(PDB_TOO_LARGE, "the request is past the limit of %d profiles", MAX_PROFILES);
    pdb_label_list labels = {0};
    for (size_t i = 0; i < statement.labels.len; i++)
        PDB_TRY(PDB_VEC_PUSH(upload->arena, &labels, statement.labels.items[i]));
    struct pdb_str tenant = pdb_str_of(pdb_exchange_header(upload->exchange, "X-Scope-OrgID"));
    if (tenant.len)
        PDB_TRY(pdb_label_list_set(upload->arena, &labels, PDB_STR("tenant"), tenant));
    statement.labels = pdb_labels_sort(labels.items, labels.len);
    statement.arrival = upload->now;
    return pdb_intake_add(&upload->exchange->intake, reading, &statement);
}
