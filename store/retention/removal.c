#include "store/retention/removal.h"

#include "store/artifacts/content_rows.h"
#include "store/profiles/change.h"
#include "store/rollup/upkeep.h"
#include "store/sqlite/file.h"

struct step {
    const struct pdb_item *items;
    size_t count;
    int64_t removed;
    bool has_loan; /* It needed the reserve. */
};

static struct pdb_error *remove_other(struct pdb_db *db, const struct pdb_item *item, bool *existed)
{
    int64_t id = 0;
    size_t rows = 0;
    if (item->kind == PDB_ITEM_DUMP)
        PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_DUMP, PDB_PARAMS(PDB_INT(item->id)), &id));
    if (item->kind == PDB_ITEM_FINDING)
        PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_FINDING, PDB_PARAMS(PDB_INT(item->id)), &id));
    if (item->kind == PDB_ITEM_BINARY)
        PDB_TRY(pdb_content_remove_users(db, PDB_SQL_REMOVE_BINARY, item->id, &rows));
    if (item->kind == PDB_ITEM_SOURCE_SET) {
        PDB_TRY(pdb_db_int(db, PDB_SQL_REMOVE_SOURCE_SET, PDB_PARAMS(PDB_INT(item->id)), &id));
        PDB_TRY(pdb_content_remove_users(db, PDB_SQL_REMOVE_SOURCE_FILES, item->id, &rows));
    }
    *existed = id || rows;
    return NULL;
}

static struct pdb_error *remove_others(struct pdb_db *db, void *argument)
{
    struct step *step = argument;
    step->removed = 0;
    for (size_t i = 0; i < step->count; i++) {
        bool existed;
        PDB_TRY(remove_other(db, &step->items[i], &existed));
        step->removed += existed;
    }
    return NULL;
}

static struct pdb_error *take_step(struct pdb_writer *writer, struct step *step)
{
    if (step->items->kind != PDB_ITEM_PROFILE)
        return pdb_writer_transact(writer, remove_others, step);
    int64_t ids[PDB_REMOVAL_STEP];
    size_t removed;
    for (size_t i = 0; i < step->count; i++)
        ids[i] = step->items[i].id;
    PDB_TRY(pdb_writer_remove(writer, ids, step->count, &removed));
    step->removed = (int64_t)removed;
    return NULL;
}

/* A step takes items of one kind, and only one of those that may be large. */
static size_t size_step(const struct pdb_item *items, size_t most)
{
    size_t count = 1;
    bool are_small = items->kind == PDB_ITEM_PROFILE || items->kind == PDB_ITEM_FINDING;
    while (are_small && count < most && items[count].kind == items->kind)
        count++;
    return count;
}

static struct pdb_error *borrow_reserve(struct pdb_db *db, void *argument)
{
    struct step *step = argument;
    step->has_loan = !pdb_db_is_cluster(db);
    if (step->has_loan)
        pdb_sqlite_lend_reserve(db);
    return NULL;
}

/* On a full disk, tries again with the reserve, and then with ever fewer items. */
static struct pdb_error *take_step_somehow(struct pdb_writer *writer, struct step *step)
{
    struct pdb_error *err = take_step(writer, step);
    for (size_t count = step->count; pdb_error_code(err) == PDB_UNAVAILABLE && count > 0; count /= 2) {
        struct pdb_error *no_loan = pdb_writer_transact(writer, borrow_reserve, step);
        if (no_loan || !step->has_loan)
            return pdb_error_first(err, no_loan);
        pdb_error_free(err);
        step->count = count;
        err = take_step(writer, step);
    }
    return err;
}

static struct pdb_error *count_free_pages(struct pdb_db *db, void *out)
{
    return pdb_db_int(db, PDB_SQL_COUNT_FREE_PAGES, PDB_NO_PARAMS, out);
}

/* While the reserve is lent, each commit gives back only a few; and none if somebody has turned auto_vacuum off. */
static struct pdb_error *give_pages_back(struct pdb_writer *writer)
{
    int64_t before, free_pages = INT64_MAX;
    do {
        before = free_pages;
        PDB_TRY(pdb_writer_transact(writer, count_free_pages, &free_pages));
    } while (free_pages > 0 && free_pages < before);
    return NULL;
}

struct pdb_error *pdb_items_remove(struct pdb_writer *writer, const struct pdb_item *items, size_t count,
                                   struct pdb_removed *removed)
{
    for (size_t done = 0; done < count;) {
        struct step step = {.items = items + done,
                            .count = size_step(items + done, PDB_MIN(count - done, (size_t)PDB_REMOVAL_STEP))};
        PDB_TRY(take_step_somehow(writer, &step));
        removed->counts[step.items->kind] += step.removed;
        done += step.count;
        if (step.has_loan || done == count)
            PDB_TRY(give_pages_back(writer));
    }
    return NULL;
}

static struct pdb_error *seal(struct pdb_db *db, void *argument)
{
    const struct pdb_item *item = argument;
    PDB_TRY(pdb_rollups_note_sealing(db, item->space));
    return pdb_db_run(db, PDB_SQL_SEAL_SPACE, PDB_PARAMS(PDB_INT(item->space)));
}

static bool is_last_of_its_space(const pdb_items *items, size_t index)
{
    for (size_t i = index + 1; i < items->len; i++)
        if (items->items[i].space == items->items[index].space)
            return false;
    return items->items[index].kind == PDB_ITEM_PROFILE;
}

struct pdb_error *pdb_items_seal_spaces(struct pdb_store *store, struct pdb_writer *writer, const pdb_items *removed)
{
    for (size_t i = 0; i < removed->len; i++) {
        struct pdb_item *item = &removed->items[i];
        int64_t is_due = 0;
        if (is_last_of_its_space(removed, i))
            PDB_TRY(pdb_db_int(store->db, PDB_SQL_IS_OPEN_SINCE, PDB_PARAMS(PDB_INT(item->space), PDB_INT(item->time)),
                               &is_due));
        if (is_due)
            PDB_TRY(pdb_error_ignore(pdb_writer_transact(writer, seal, item), PDB_UNAVAILABLE));
    }
    return NULL;
}
