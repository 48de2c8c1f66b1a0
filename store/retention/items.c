#include "store/retention/items.h"

#include <stdlib.h>

#include "store/graphs/dumps.h"
#include "store/reader.h"

static int64_t place_in_line(const struct pdb_item *item)
{
    return item->kind == PDB_ITEM_DUMP ? -item->id : item->id;
}

struct pdb_error *pdb_items_oldest(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_item *after,
                                   int64_t last, size_t limit, pdb_items *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(store->db, PDB_SQL_OLDEST_ITEMS,
                         PDB_PARAMS(PDB_INT(after ? after->time : INT64_MIN),
                                    PDB_INT(after ? place_in_line(after) : INT64_MIN), PDB_INT(last), PDB_INT(limit)),
                         &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_item item = {
            .kind = pdb_rows_int(&rows, 1) < 0 ? PDB_ITEM_DUMP : PDB_ITEM_PROFILE,
            .time = pdb_rows_int(&rows, 0),
            .id = llabs(pdb_rows_int(&rows, 1)),
            .series = pdb_rows_int(&rows, 2),
            .space = pdb_rows_int(&rows, 3),
            .may_be_last_user = pdb_rows_int(&rows, 0) >= pdb_rows_int(&rows, 4),
        };
        PDB_TRY(PDB_VEC_PUSH(arena, out, item));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_item_labels(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_item *item,
                                  struct pdb_labels *out)
{
    if (item->kind == PDB_ITEM_DUMP) {
        struct pdb_stored_dump dump;
        PDB_TRY(pdb_dump_find(store, arena, item->id, &dump));
        *out = dump.labels;
        return NULL;
    }
    pdb_series_list series;
    PDB_TRY(pdb_store_series_between(store, arena, item->series, item->series, &series));
    *out = series.len ? series.items[0].labels : (struct pdb_labels){0};
    return NULL;
}

static struct pdb_error *weigh_share(struct pdb_item_scale *scale, int64_t space, int64_t *out)
{
    for (size_t i = 0; i < scale->shares.len; i++) {
        if (scale->shares.items[i].space == space) {
            *out = scale->shares.items[i].bytes;
            return NULL;
        }
    }
    PDB_TRY(pdb_db_int(scale->store->db, PDB_SQL_WEIGH_SHARE_OF_SPACE, PDB_PARAMS(PDB_INT(space)), out));
    return PDB_VEC_PUSH(scale->arena, &scale->shares, (struct pdb_space_share){space, *out});
}

struct pdb_error *pdb_item_weigh(struct pdb_item_scale *scale, const struct pdb_item *item, int64_t *out)
{
    static const enum pdb_sql statements[] = {
        [PDB_ITEM_DUMP] = PDB_SQL_WEIGH_DUMP,
        [PDB_ITEM_SOURCE_SET] = PDB_SQL_WEIGH_SOURCE_SET,
        [PDB_ITEM_BINARY] = PDB_SQL_WEIGH_BINARY,
    };
    struct pdb_db *db = scale->store->db;
    *out = 0;
    if (item->kind == PDB_ITEM_FINDING)
        return NULL;
    if (item->kind != PDB_ITEM_PROFILE)
        return pdb_db_int(db, statements[item->kind], PDB_PARAMS(PDB_INT(item->id)), out);
    int64_t share;
    PDB_TRY(weigh_share(scale, item->space, &share));
    PDB_TRY(pdb_db_int(db, PDB_SQL_WEIGH_PROFILE, PDB_PARAMS(PDB_INT(item->id), PDB_INT(item->space)), out));
    *out += share;
    return NULL;
}

struct pdb_error *pdb_store_size(struct pdb_store *store, int64_t *out)
{
    return pdb_db_int(store->db, PDB_SQL_SIZE_IN_USE, PDB_NO_PARAMS, out);
}

struct pdb_error *pdb_store_bytes_per_weight(struct pdb_store *store, double *out)
{
    int64_t size, empty_size, weight;
    PDB_TRY(pdb_store_size(store, &size));
    PDB_TRY(pdb_db_int(store->db, PDB_SQL_SIZE_WHEN_EMPTY, PDB_NO_PARAMS, &empty_size));
    PDB_TRY(pdb_db_int(store->db, PDB_SQL_WEIGH_ALL_ITEMS, PDB_NO_PARAMS, &weight));
    *out = (double)(size - empty_size) / (double)PDB_MAX(weight, 1);
    return NULL;
}

struct pdb_error *pdb_store_uses(struct pdb_store *store, struct pdb_arena *arena, pdb_uses *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    PDB_TRY(pdb_db_query(store->db, PDB_SQL_LIST_USES, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows)) {
        struct pdb_use use = {pdb_rows_int(&rows, 0), pdb_rows_int(&rows, 1), pdb_rows_int(&rows, 2),
                              pdb_rows_int(&rows, 3)};
        PDB_TRY(PDB_VEC_PUSH(arena, out, use));
    }
    return pdb_rows_finish(&rows);
}

struct pdb_error *pdb_use_header(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_use *use,
                                 const struct pdb_header **out)
{
    return pdb_store_header(store, arena, use->header, out);
}
