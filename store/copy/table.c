#include "store/copy/table.h"

#include <inttypes.h>

#include "base/out.h"

enum { PAGE_ROWS = 4096, PAGE_BYTES = 32 << 20 };

static struct pdb_error *read_type(struct pdb_str name, struct pdb_value *out)
{
    static const struct {
        const char *name;
        struct pdb_value blank;
    } types[] = {{"INTEGER", {.type = PDB_VALUE_INT}},
                 {"TEXT", {.type = PDB_VALUE_TEXT}},
                 {"BLOB", {.type = PDB_VALUE_BLOB}},
                 {"bigint", {.type = PDB_VALUE_INT}},
                 {"bytea", {.type = PDB_VALUE_BLOB}}};
    for (size_t i = 0; i < PDB_COUNT_OF(types); i++) {
        if (pdb_str_is(name, types[i].name)) {
            *out = types[i].blank;
            return NULL;
        }
    }
    return pdb_error_new(PDB_UNSUPPORTED, "cannot copy values of the type '%.*s'", PDB_STR_ARG(name));
}

static struct pdb_error *add_column(const struct pdb_rows *rows, struct pdb_arena *arena, pdb_sql_tables *tables)
{
    struct pdb_str name = pdb_rows_bytes(rows, 0);
    if (tables->len == 0 || !pdb_str_equal(tables->items[tables->len - 1].name, name)) {
        PDB_TRY(pdb_str_copy(arena, name, &name));
        PDB_TRY(PDB_VEC_PUSH(arena, tables, (struct pdb_sql_table){.name = name}));
    }
    struct pdb_sql_table *table = &tables->items[tables->len - 1];
    struct pdb_sql_column column = {.key_place = pdb_rows_int(rows, 3)};
    PDB_TRY(pdb_str_copy(arena, pdb_rows_bytes(rows, 1), &column.name));
    PDB_TRY(pdb_error_wrap(read_type(pdb_rows_bytes(rows, 2), &column.blank), "table %s", table->name.data));
    table->has_sequence |= pdb_rows_int(rows, 4) != 0;
    return PDB_VEC_PUSH(arena, &table->columns, column);
}

struct pdb_error *pdb_sql_tables_list(struct pdb_db *db, struct pdb_arena *arena, pdb_sql_tables *out)
{
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    *out = (pdb_sql_tables){0};
    PDB_TRY(pdb_db_query(db, PDB_SQL_LIST_COLUMNS, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(add_column(&rows, arena, out));
    return pdb_rows_finish(&rows);
}

static void write_table(struct pdb_out *text, const struct pdb_sql_table *table)
{
    pdb_out_printf(text, " main.\"%s\"", table->name.data);
}

static void write_columns(struct pdb_out *text, const struct pdb_sql_table *table)
{
    for (size_t i = 0; i < table->columns.len; i++)
        pdb_out_printf(text, "%s\"%s\"", i ? ", " : "", table->columns.items[i].name.data);
}

static struct pdb_error *define(struct pdb_db *db, struct pdb_out *text, enum pdb_sql *out)
{
    struct pdb_str whole;
    PDB_TRY(pdb_out_take(text, &whole));
    return pdb_db_define(db, whole, out);
}

struct pdb_error *pdb_sql_table_ask(struct pdb_db *db, const struct pdb_sql_table *table, const char *before,
                                    int64_t *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out text = {.arena = &arena};
    enum pdb_sql sql;
    pdb_out_text(&text, before);
    write_table(&text, table);
    PDB_TRY(define(db, &text, &sql));
    return pdb_db_int(db, sql, PDB_NO_PARAMS, out);
}

struct pdb_error *pdb_sql_table_define_insert(struct pdb_db *db, const struct pdb_sql_table *table, enum pdb_sql *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out text = {.arena = &arena};
    pdb_out_text(&text, "INSERT INTO");
    write_table(&text, table);
    pdb_out_text(&text, " (");
    write_columns(&text, table);
    for (size_t i = 0; i < table->columns.len; i++)
        pdb_out_printf(&text, "%s?%zu", i ? ", " : ") VALUES (", i + 1);
    pdb_out_char(&text, ')');
    return define(db, &text, out);
}

/* By the primary key, whose index gives that order for nothing; without one, by every column. */
static void write_select(struct pdb_out *text, const struct pdb_sql_table *table)
{
    size_t keys = 0;
    pdb_out_text(text, "SELECT ");
    write_columns(text, table);
    pdb_out_text(text, " FROM");
    write_table(text, table);
    for (int64_t place = 1; place <= (int64_t)table->columns.len; place++)
        for (size_t i = 0; i < table->columns.len; i++)
            if (table->columns.items[i].key_place == place)
                pdb_out_printf(text, "%s%zu", keys++ ? ", " : " ORDER BY ", i + 1);
    for (size_t i = 0; i < table->columns.len && keys == 0; i++)
        pdb_out_printf(text, "%s%zu NULLS FIRST", i ? ", " : " ORDER BY ", i + 1);
}

static struct pdb_error *find_page_rows(struct pdb_scan *scan, int64_t *out)
{
    struct pdb_out text = {.arena = &scan->arena};
    struct pdb_str before;
    int64_t widest;
    pdb_out_text(&text, "SELECT max(0::bigint");
    for (size_t i = 0; i < scan->table->columns.len; i++)
        if (scan->table->columns.items[i].blank.type != PDB_VALUE_INT)
            pdb_out_printf(&text, " + coalesce(length(\"%s\"), 0)", scan->table->columns.items[i].name.data);
    pdb_out_text(&text, ") FROM");
    PDB_TRY(pdb_out_take(&text, &before));
    PDB_TRY(pdb_sql_table_ask(scan->db, scan->table, before.data, &widest));
    *out = PDB_MIN(PAGE_BYTES / (widest + 1) + 1, PAGE_ROWS);
    return NULL;
}

/* A prepared FETCH keeps the shape of its first rows, so each table's cursor has a name of its own. */
static struct pdb_error *declare_cursor(struct pdb_scan *scan)
{
    struct pdb_out text = {.arena = &scan->arena};
    const char *name = scan->table->name.data;
    enum pdb_sql declare;
    int64_t page_rows;
    PDB_TRY(find_page_rows(scan, &page_rows));
    pdb_out_printf(&text, "DECLARE \"%s\" NO SCROLL CURSOR FOR ", name);
    write_select(&text, scan->table);
    PDB_TRY(define(scan->db, &text, &declare));
    PDB_TRY(pdb_db_run(scan->db, declare, PDB_NO_PARAMS));
    pdb_out_printf(&text, "FETCH %" PRId64 " FROM \"%s\"", page_rows, name);
    PDB_TRY(define(scan->db, &text, &scan->fetch));
    pdb_out_printf(&text, "CLOSE \"%s\"", name);
    return define(scan->db, &text, &scan->close);
}

struct pdb_error *pdb_scan_open(struct pdb_db *db, const struct pdb_sql_table *table, struct pdb_scan *out)
{
    *out = (struct pdb_scan){.db = db, .table = table};
    PDB_TRY(PDB_NEW(&out->arena, table->columns.len, &out->row));
    if (pdb_db_is_cluster(db)) {
        PDB_TRY(declare_cursor(out));
    } else {
        struct pdb_out text = {.arena = &out->arena};
        write_select(&text, table);
        PDB_TRY(define(db, &text, &out->fetch));
    }
    PDB_TRY(pdb_db_query(db, out->fetch, PDB_NO_PARAMS, &out->rows));
    return pdb_scan_step(out);
}

static struct pdb_error *advance(struct pdb_scan *scan, bool *has_row)
{
    *has_row = pdb_rows_next(&scan->rows);
    if (!*has_row && pdb_db_is_cluster(scan->db)) {
        PDB_TRY(pdb_rows_finish(&scan->rows));
        PDB_TRY(pdb_db_query(scan->db, scan->fetch, PDB_NO_PARAMS, &scan->rows));
        *has_row = pdb_rows_next(&scan->rows);
    }
    return *has_row ? NULL : pdb_rows_finish(&scan->rows);
}

struct pdb_error *pdb_scan_step(struct pdb_scan *scan)
{
    bool has_row;
    PDB_TRY(advance(scan, &has_row));
    if (!has_row) {
        scan->row = NULL;
        return NULL;
    }
    for (int i = 0; i < (int)scan->table->columns.len; i++) {
        struct pdb_value *value = &scan->row[i];
        *value = pdb_rows_is_null(&scan->rows, i) ? PDB_NULL : scan->table->columns.items[i].blank;
        if (value->type == PDB_VALUE_INT)
            value->number = pdb_rows_int(&scan->rows, i);
        else if (value->type != PDB_VALUE_NULL)
            value->bytes = pdb_rows_bytes(&scan->rows, i);
    }
    return NULL;
}

void pdb_scan_close(struct pdb_scan *scan)
{
    pdb_rows_close(&scan->rows);
    /* A failure here has ended the transaction, which its next statement reports. */
    if (scan->close)
        pdb_error_free(pdb_db_run(scan->db, scan->close, PDB_NO_PARAMS));
    pdb_arena_release(&scan->arena);
    *scan = (struct pdb_scan){0};
}
