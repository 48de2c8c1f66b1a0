/* Tables are copied one after the other, each in a fixed order, with a commit now and then. So a draft is always a
 * prefix of its source, and needs no record of its own: the next try reads both side by side, and goes on where the
 * draft ends. Where they differ, the source has changed meanwhile, and the draft is cut back to before that table. */
#include "store/copy/copy.h"

#include "store/copy/draft.h"
#include "store/copy/table.h"
#include "store/engine.h"

enum { COMMIT_ROWS = 20000, COMMIT_BYTES = 32 << 20 };

struct copier {
    struct pdb_copy *copy;
    struct pdb_db *from, *to;
    pdb_sql_tables tables;
    size_t done, total;
    size_t open_rows, open_bytes; /* Since the last commit. */
};

static struct pdb_error *count_row(struct copier *copier)
{
    return copier->copy->on_progress(copier->copy->target, ++copier->done, copier->total);
}

static bool rows_equal(const struct pdb_value *a, const struct pdb_value *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (a[i].type != b[i].type)
            return false;
        if (a[i].type == PDB_VALUE_INT ? a[i].number != b[i].number
                                       : a[i].type != PDB_VALUE_NULL && !pdb_str_equal(a[i].bytes, b[i].bytes))
            return false;
    }
    return true;
}

/* Opens the source's table, and steps past the rows with which the draft's starts too. */
static struct pdb_error *skip_shared_rows(struct copier *copier, const struct pdb_sql_table *table,
                                          struct pdb_scan *source, bool *draft_has_more)
{
    PDB_SCOPED(pdb_scan_close) struct pdb_scan draft = {0};
    PDB_TRY(pdb_scan_open(copier->from, table, source));
    PDB_TRY(pdb_scan_open(copier->to, table, &draft));
    while (source->row && draft.row && rows_equal(source->row, draft.row, table->columns.len)) {
        PDB_TRY(count_row(copier));
        PDB_TRY(pdb_scan_step(source));
        PDB_TRY(pdb_scan_step(&draft));
    }
    *draft_has_more = draft.row != NULL;
    return NULL;
}

static struct pdb_error *commit(struct copier *copier)
{
    copier->open_rows = copier->open_bytes = 0;
    PDB_TRY(pdb_db_commit(copier->to));
    return pdb_db_begin(copier->to);
}

static struct pdb_error *insert_rest(struct copier *copier, struct pdb_scan *source)
{
    size_t width = source->table->columns.len;
    enum pdb_sql insert;
    PDB_TRY(pdb_sql_table_define_insert(copier->to, source->table, &insert));
    while (source->row) {
        PDB_TRY(pdb_db_run(copier->to, insert, (struct pdb_params){source->row, width}));
        for (const struct pdb_value *value = source->row; value < source->row + width; value++)
            copier->open_bytes += value->type == PDB_VALUE_TEXT || value->type == PDB_VALUE_BLOB ? value->bytes.len : 0;
        if (++copier->open_rows >= COMMIT_ROWS || copier->open_bytes >= COMMIT_BYTES)
            PDB_TRY(commit(copier));
        PDB_TRY(count_row(copier));
        PDB_TRY(pdb_scan_step(source));
    }
    return NULL;
}

/* Later tables may refer to this one, so they go first. */
static struct pdb_error *empty_tables_from(struct copier *copier, const struct pdb_sql_table *table)
{
    for (size_t i = copier->tables.len; i-- > (size_t)(table - copier->tables.items);)
        PDB_TRY(pdb_sql_table_ask(copier->to, &copier->tables.items[i], "DELETE FROM", &(int64_t){0}));
    return NULL;
}

static struct pdb_error *copy_rows(struct copier *copier, const struct pdb_sql_table *table)
{
    PDB_SCOPED(pdb_scan_close) struct pdb_scan source = {0};
    size_t start = copier->done;
    bool has_changed;
    PDB_TRY(skip_shared_rows(copier, table, &source, &has_changed));
    if (has_changed) {
        copier->done = start;
        PDB_TRY(empty_tables_from(copier, table));
        pdb_scan_close(&source);
        PDB_TRY(pdb_scan_open(copier->from, table, &source));
    }
    copier->copy->resumed_rows += (int64_t)(copier->done - start);
    return insert_rest(copier, &source);
}

/* Ids are never given out again, even those whose rows are gone. */
static struct pdb_error *copy_sequence(struct copier *copier, const struct pdb_sql_table *table)
{
    int64_t last, highest;
    PDB_TRY(pdb_db_int(copier->from, PDB_SQL_GET_SEQUENCE, PDB_PARAMS(PDB_TEXT(table->name)), &last));
    PDB_TRY(pdb_sql_table_ask(copier->to, table, "SELECT max(id) FROM", &highest));
    last = PDB_MAX(last, highest);
    PDB_TRY(pdb_db_run(copier->to, PDB_SQL_RESET_SEQUENCE, PDB_PARAMS(PDB_TEXT(table->name))));
    return last > 0 ? pdb_db_run(copier->to, PDB_SQL_SET_SEQUENCE, PDB_PARAMS(PDB_TEXT(table->name), PDB_INT(last)))
                    : NULL;
}

static struct pdb_error *copy_table(struct copier *copier, const struct pdb_sql_table *table)
{
    PDB_TRY(copy_rows(copier, table));
    if (table->has_sequence)
        PDB_TRY(copy_sequence(copier, table));
    return commit(copier);
}

static struct pdb_error *check_table(struct copier *copier, const struct pdb_sql_table *table)
{
    PDB_SCOPED(pdb_scan_close) struct pdb_scan source = {0};
    size_t start = copier->done;
    bool draft_has_more;
    PDB_TRY(skip_shared_rows(copier, table, &source, &draft_has_more));
    if (source.row || draft_has_more)
        return pdb_error_new(PDB_CORRUPT, "row %zu of the copy differs from its source", copier->done - start + 1);
    return NULL;
}

static struct pdb_error *count_table(struct copier *copier, const struct pdb_sql_table *table)
{
    struct pdb_copied_table counted = {.name = table->name};
    PDB_TRY(pdb_sql_table_ask(copier->from, table, "SELECT count(*) FROM", &counted.rows));
    copier->total += 2 * (size_t)counted.rows;
    return PDB_VEC_PUSH(copier->copy->arena, &copier->copy->tables, counted);
}

static struct pdb_error *fill(struct pdb_copy *copy, struct pdb_db *draft)
{
    static struct pdb_error *(*const passes[])(struct copier *,
                                               const struct pdb_sql_table *) = {count_table, copy_table, check_table};
    struct copier copier = {.copy = copy, .from = pdb_store_db(copy->from), .to = draft};
    PDB_TRY(pdb_db_begin(draft));
    /* The draft's catalog, since only SQLite's tells text from bytes, and only SQLite needs to know. */
    PDB_TRY(pdb_sql_tables_list(draft, copy->arena, &copier.tables));
    for (size_t pass = 0; pass < PDB_COUNT_OF(passes); pass++)
        for (const struct pdb_sql_table *table = copier.tables.items; table < copier.tables.items + copier.tables.len;
             table++)
            PDB_TRY(pdb_error_wrap(passes[pass](&copier, table), "table %s", table->name.data));
    return pdb_db_commit(draft);
}

struct pdb_error *pdb_copy_run(struct pdb_copy *copy)
{
    PDB_SCOPED(pdb_draft_close) struct pdb_draft draft = {0};
    PDB_TRY(pdb_draft_open(copy->to, &draft));
    PDB_TRY(fill(copy, draft.db));
    return pdb_draft_publish(&draft);
}

struct pdb_error *pdb_copy_into_file(struct pdb_copy *copy)
{
    struct pdb_db *db;
    PDB_TRY(pdb_sqlite_write_schema(copy->arena, copy->to));
    PDB_TRY(pdb_db_open(copy->to, PDB_DB_WRITE, &db));
    struct pdb_error *err = fill(copy, db);
    return pdb_error_first(err, pdb_draft_close_file(copy->to, &db));
}
