#include "store/graphs/dumps.h"

#include <inttypes.h>

#include "store/db.h"

static struct pdb_error *read_dump(struct pdb_arena *arena, const struct pdb_rows *dump, struct pdb_stored_dump *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    pdb_label_list labels = {0};
    *out = (struct pdb_stored_dump){.id = pdb_rows_int(dump, 0), .time = pdb_rows_int(dump, 1)};
    PDB_TRY(pdb_db_query(dump->db, PDB_SQL_DUMP_LABELS, PDB_PARAMS(PDB_INT(out->id)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_label label = {0};
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 0), &label.key));
        PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(&rows, 1), &label.text));
        PDB_TRY(PDB_VEC_PUSH(arena, &labels, label));
    }
    out->labels = pdb_labels_sort(labels.items, labels.len);
    return pdb_rows_finish(&rows);
}

static struct pdb_error *list(struct pdb_store *store, struct pdb_arena *arena, enum pdb_sql sql,
                              struct pdb_params params, pdb_stored_dumps *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), sql, params, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_stored_dump dump;
        PDB_TRY(read_dump(arena, &rows, &dump));
        PDB_TRY(PDB_VEC_PUSH(arena, out, dump));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_dumps_list(struct pdb_store *store, struct pdb_arena *arena, struct pdb_range range,
                                 pdb_stored_dumps *out)
{
    return list(store, arena, PDB_SQL_DUMPS_IN_RANGE, PDB_PARAMS(PDB_INT(range.from), PDB_INT(range.to)), out);
}

struct pdb_error *pdb_dump_find(struct pdb_store *store, struct pdb_arena *arena, int64_t id,
                                struct pdb_stored_dump *out)
{
    pdb_stored_dumps found = {0};
    PDB_TRY(list(store, arena, PDB_SQL_DUMP_BY_ID, PDB_PARAMS(PDB_INT(id)), &found));
    if (found.len == 0)
        return pdb_error_new(PDB_NOT_FOUND, "there is no dump @%" PRId64 ": `profdb ir ls` lists those that are stored",
                             id);
    *out = found.items[0];
    return NULL;
}

struct pdb_error *pdb_dump_find_graph(struct pdb_store *store, int64_t graph, int64_t *dump, int64_t *index)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(pdb_store_db(store), PDB_SQL_GRAPH_POSITION, PDB_PARAMS(PDB_INT(graph)), &rows));
    if (!pdb_rows_next(&rows)) {
        PDB_TRY(pdb_rows_finish(&rows));
        return pdb_error_new(PDB_NOT_FOUND, "there is no graph %" PRId64 ": `profdb ir ls` lists those that are stored",
                             graph);
    }
    *dump = pdb_rows_int(&rows, 0);
    *index = pdb_rows_int(&rows, 1);
    return NULL;
}

static struct pdb_error *read_record(struct pdb_arena *arena, const struct pdb_rows *rows, struct pdb_record *record)
{
    record->id = pdb_rows_int(rows, 0);
    record->index = pdb_rows_int(rows, 1);
    record->volume = pdb_rows_int(rows, 2);
    record->term = (pdb_id)pdb_rows_int(rows, 3);
    record->group = pdb_rows_int(rows, 4);
    PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(rows, 5), &record->name));
    if (record->kind == PDB_RECORD_GROUP)
        return pdb_str_copy(arena, pdb_rows_bytes(rows, 6), &record->method);
    record->number = pdb_rows_int(rows, 6);
    record->previous = pdb_rows_int(rows, 7);
    record->nodes = pdb_rows_int(rows, 8);
    record->edges = pdb_rows_int(rows, 9);
    record->blocks = pdb_rows_int(rows, 10);
    record->is_duplicate = pdb_rows_int(rows, 11);
    return NULL;
}

static bool is_none_or_below(int64_t index, size_t count)
{
    return index == PDB_NO_RECORD || (uint64_t)index < count;
}

/** A record may name only the groups that are there so far. */
static struct pdb_error *read_records(struct pdb_store *store, struct pdb_arena *arena, int64_t dump,
                                      const pdb_records *groups, pdb_records *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    bool are_groups = out == groups;
    PDB_TRY(pdb_db_query(pdb_store_db(store), are_groups ? PDB_SQL_DUMP_GROUPS : PDB_SQL_DUMP_GRAPHS,
                         PDB_PARAMS(PDB_INT(dump)), &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_record record = {.kind = are_groups ? PDB_RECORD_GROUP : PDB_RECORD_GRAPH,
                                    .previous = PDB_NO_RECORD};
        PDB_TRY(read_record(arena, &rows, &record));
        if ((uint64_t)record.index != out->len || !is_none_or_below(record.group, groups->len) ||
            !is_none_or_below(record.previous, out->len))
            return pdb_error_new(PDB_CORRUPT, "dump %" PRId64 ": stored data is damaged: a group or a graph is missing",
                                 dump);
        PDB_TRY(PDB_VEC_PUSH(arena, out, record));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_dump_records(struct pdb_store *store, struct pdb_arena *arena, int64_t dump, pdb_records *groups,
                                   pdb_records *graphs)
{
    PDB_TRY(read_records(store, arena, dump, groups, groups));
    return read_records(store, arena, dump, groups, graphs);
}
