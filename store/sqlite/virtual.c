/* A join looks a view up once for each outer row, and a recursive query opens a new cursor each time. So unpacked
 * batches are kept with the table, where every cursor finds them. */
#include "store/sqlite/virtual.h"

#include <stdlib.h>

#include "store/sqlite/connection.h"

enum { MAX_BATCH_SIZE = 512 << 20, IDLE_SIZE = 64 << 20, IDLE_BATCHES = 16 };

/* The columns that a search names, as bits. */
enum { BY_FIRST_COLUMN = 1, BY_SECOND_COLUMN = 2 };

struct kept_batch {
    struct kept_batch *older;
    int64_t key;
    unsigned cursors;
    struct pdb_arena arena;
    struct pdb_row_batch batch;
};

struct table {
    sqlite3_vtab base;
    struct pdb_view_host *host;
    const struct pdb_sql_view *view;
    const char *declaration;
    size_t width;
    struct kept_batch *newest;
    struct pdb_arena lasting;
    void *cache;
};

struct cursor {
    sqlite3_vtab_cursor base;
    int64_t last_key;
    bool has_id;
    int64_t id;              /* The value that the second column must have. */
    struct kept_batch *kept; /* NULL at the end. */
    size_t row, end;
};

static void drop_batch(struct kept_batch **link)
{
    struct kept_batch *kept = *link;
    *link = kept->older;
    pdb_arena_release(&kept->arena);
    free(kept);
}

static void drop_idle_batches(struct table *table)
{
    size_t size = 0;
    size_t count = 0;
    for (struct kept_batch **link = &table->newest; *link;) {
        size += (*link)->arena.size;
        if ((*link)->cursors == 0 && (size > IDLE_SIZE || ++count > IDLE_BATCHES))
            drop_batch(link);
        else
            link = &(*link)->older;
    }
}

/* Moves the key's batch to the front; false if it is not there. */
static bool recall_batch(struct table *table, int64_t key)
{
    struct kept_batch **link = &table->newest;
    while (*link && (*link)->key != key)
        link = &(*link)->older;
    struct kept_batch *kept = *link;
    if (!kept)
        return false;
    *link = kept->older;
    kept->older = table->newest;
    table->newest = kept;
    return true;
}

static struct pdb_error *load_batch(struct table *table, int64_t key)
{
    drop_idle_batches(table);
    struct kept_batch *kept = malloc(sizeof *kept);
    if (!kept)
        return pdb_error_no_memory();
    *kept = (struct kept_batch){
        .older = table->newest,
        .key = key,
        .arena.limit = MAX_BATCH_SIZE,
        .batch = {.arena = &kept->arena, .lasting = &table->lasting, .cache = &table->cache},
    };
    table->newest = kept;
    struct pdb_error *err = table->view->load(table->host->store, key, &kept->batch);
    if (err)
        drop_batch(&table->newest);
    return err;
}

/* Gives the batch with the least key from `first` to `last`, or NULL. */
static struct pdb_error *find_batch(struct table *table, int64_t first, int64_t last, struct kept_batch **out)
{
    if (!recall_batch(table, first)) {
        struct pdb_rows rows = {0};
        PDB_TRY(pdb_db_query(pdb_store_db(table->host->store), table->view->keys,
                             PDB_PARAMS(PDB_INT(first), PDB_INT(last)), &rows));
        if (!pdb_rows_next(&rows))
            return pdb_rows_finish(&rows);
        int64_t key = pdb_rows_int(&rows, 0);
        pdb_rows_close(&rows);
        if (!recall_batch(table, key))
            PDB_TRY(load_batch(table, key));
    }
    *out = table->newest;
    return NULL;
}

static const struct pdb_value *cell_at(const struct cursor *cursor, size_t row, size_t column)
{
    return &cursor->kept->batch.cells.items[row * ((const struct table *)cursor->base.pVtab)->width + column];
}

/* Narrows the cursor's rows to those whose second column is its id. */
static void search_id(struct cursor *cursor)
{
    for (size_t high = cursor->end; cursor->row < high;) {
        size_t middle = (cursor->row + high) / 2;
        if (cell_at(cursor, middle, 1)->number < cursor->id)
            cursor->row = middle + 1;
        else
            high = middle;
    }
    size_t end = cursor->row;
    while (end < cursor->end && cell_at(cursor, end, 1)->number == cursor->id)
        end++;
    cursor->end = end;
}

static void leave_batch(struct cursor *cursor)
{
    if (cursor->kept)
        cursor->kept->cursors--;
    cursor->kept = NULL;
}

/* Goes to the first wanted row of the batches from this key on. */
static int enter_batch(struct cursor *cursor, int64_t key)
{
    struct table *table = (struct table *)cursor->base.pVtab;
    leave_batch(cursor);
    struct pdb_error *err = find_batch(table, key, cursor->last_key, &cursor->kept);
    if (err) {
        pdb_error_free(table->host->error);
        table->host->error = err;
        return SQLITE_ERROR;
    }
    if (!cursor->kept)
        return SQLITE_OK;
    cursor->kept->cursors++;
    cursor->row = 0;
    cursor->end = cursor->kept->batch.cells.len / table->width;
    if (cursor->has_id)
        search_id(cursor);
    return SQLITE_OK;
}

static int skip_finished_batches(struct cursor *cursor)
{
    int code = SQLITE_OK;
    while (code == SQLITE_OK && cursor->kept && cursor->row == cursor->end)
        if (cursor->kept->key >= cursor->last_key)
            leave_batch(cursor);
        else
            code = enter_batch(cursor, cursor->kept->key + 1);
    return code;
}

/* SQLite tests each row against the constraints again, so a value of another type need only not miss a row. */
static int on_filter(sqlite3_vtab_cursor *base, int search, PDB_UNUSED const char *name, int count,
                     sqlite3_value **values)
{
    struct cursor *cursor = (struct cursor *)base;
    int64_t first_key = 0;
    cursor->last_key = INT64_MAX;
    if (search & BY_FIRST_COLUMN)
        first_key = cursor->last_key = sqlite3_value_int64(values[0]);
    cursor->has_id = search & BY_SECOND_COLUMN;
    if (cursor->has_id)
        cursor->id = sqlite3_value_int64(values[count - 1]);
    int code = enter_batch(cursor, first_key);
    return code == SQLITE_OK ? skip_finished_batches(cursor) : code;
}

static int on_next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    cursor->row++;
    return skip_finished_batches(cursor);
}

static int on_eof(sqlite3_vtab_cursor *base)
{
    return ((struct cursor *)base)->kept == NULL;
}

static int on_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (const struct cursor *)base;
    const struct pdb_value *cell = cell_at(cursor, cursor->row, (size_t)column);
    if (cell->type == PDB_VALUE_INT)
        sqlite3_result_int64(result, cell->number);
    else if (cell->type == PDB_VALUE_REAL)
        sqlite3_result_double(result, cell->real);
    else if (cell->type == PDB_VALUE_TEXT)
        sqlite3_result_text64(result, pdb_sqlite_bytes(cell->bytes), cell->bytes.len, SQLITE_TRANSIENT, SQLITE_UTF8);
    else if (cell->type == PDB_VALUE_BLOB)
        sqlite3_result_blob64(result, pdb_sqlite_bytes(cell->bytes), cell->bytes.len, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int on_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const struct cursor *cursor = (const struct cursor *)base;
    uint64_t rowid = (uint64_t)cursor->kept->key * (MAX_BATCH_SIZE / sizeof(struct pdb_value)) + cursor->row;
    *out = (sqlite3_int64)rowid;
    return SQLITE_OK;
}

static int on_open(PDB_UNUSED sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);
    *out = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int on_close(sqlite3_vtab_cursor *base)
{
    leave_batch((struct cursor *)base);
    free(base);
    return SQLITE_OK;
}

static int on_best_index(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    static const sqlite3_int64 expected_rows[] = {[0] = 10000000,
                                                  [BY_FIRST_COLUMN] = 10000,
                                                  [BY_SECOND_COLUMN] = 100000,
                                                  [BY_FIRST_COLUMN | BY_SECOND_COLUMN] = 1};
    int searchable = ((const struct table *)base)->view->is_sorted ? 2 : 1;
    int used = 0;
    for (int column = 0; column < searchable; column++)
        for (int i = 0; i < plan->nConstraint && !(plan->idxNum & 1 << column); i++) {
            const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
            if (constraint->usable && constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) {
                plan->aConstraintUsage[i].argvIndex = ++used;
                plan->idxNum |= 1 << column;
            }
        }
    plan->estimatedRows = expected_rows[plan->idxNum];
    plan->estimatedCost = 10.0 * (double)plan->estimatedRows;
    return SQLITE_OK;
}

static int on_connect(sqlite3 *handle, void *argument, PDB_UNUSED int count, PDB_UNUSED const char *const *words,
                      sqlite3_vtab **out, PDB_UNUSED char **message)
{
    struct table *table = argument;
    *out = &table->base;
    return sqlite3_declare_vtab(handle, table->declaration);
}

static int on_disconnect(sqlite3_vtab *base)
{
    struct table *table = (struct table *)base;
    while (table->newest)
        drop_batch(&table->newest);
    pdb_arena_release(&table->lasting);
    table->cache = NULL;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = on_connect,
    .xConnect = on_connect,
    .xBestIndex = on_best_index,
    .xDisconnect = on_disconnect,
    .xDestroy = on_disconnect,
    .xOpen = on_open,
    .xClose = on_close,
    .xFilter = on_filter,
    .xNext = on_next,
    .xEof = on_eof,
    .xColumn = on_column,
    .xRowid = on_rowid,
};

struct pdb_error *pdb_sqlite_add_views(struct pdb_view_host *host, struct pdb_arena *arena,
                                       const struct pdb_sql_view *views)
{
    sqlite3 *handle = pdb_sqlite_of(pdb_store_db(host->store))->handle;
    for (const struct pdb_sql_view *view = views; view->name; view++) {
        struct table *table;
        struct pdb_str declaration;
        struct pdb_str creation;
        PDB_TRY(PDB_NEW(arena, 1, &table));
        PDB_TRY(pdb_str_format(arena, &declaration, "CREATE TABLE unpacked (%s)", view->columns));
        PDB_TRY(pdb_str_format(arena, &creation, "CREATE VIRTUAL TABLE temp.%s USING %s", view->name, view->name));
        *table = (struct table){.host = host, .view = view, .declaration = declaration.data, .width = 1};
        for (const char *c = view->columns; *c; c++)
            table->width += *c == ',';

        int code = sqlite3_create_module(handle, view->name, &module, table);
        if (code != SQLITE_OK)
            return pdb_sqlite_error(handle, code);
        PDB_TRY(pdb_sqlite_execute(handle, creation.data));
    }
    return NULL;
}
