/* profdb sql */
#include <inttypes.h>

#include "base/escape.h"
#include "query/context.h"
#include "query/render/table.h"
#include "store/inspect/user_query.h"

enum { MAX_MEMORY = 256 << 20 };

struct sql_options {
    int64_t timeout;
};

static const struct pdb_option options[] = {
    {.name = "timeout",
     .value_name = "D",
     .help = "Give up after this much CPU time",
     .fallback = "1m",
     .parse = pdb_parse_duration,
     .field = offsetof(struct sql_options, timeout)},
};
static const struct pdb_option_group group = PDB_OPTION_GROUP("SQL", options, struct sql_options);

struct printer {
    struct pdb_context *context;
    struct pdb_out cell; /* Scratch for the text of one value. */
    struct pdb_json json;
    struct pdb_column *columns;
    struct pdb_table table;
};

static bool is_cancelled(void *target)
{
    const struct pdb_context *context = ((struct printer *)target)->context;
    return context->host->is_cancelled(context);
}

static bool is_number(const struct pdb_value *value)
{
    return value->type == PDB_VALUE_INT || value->type == PDB_VALUE_REAL;
}

/* NULL is empty, and a blob is hexadecimal. The text is valid until the next call. */
static struct pdb_error *text_of(struct printer *printer, const struct pdb_value *value, struct pdb_str *out)
{
    if (value->type == PDB_VALUE_INT)
        pdb_out_printf(&printer->cell, "%" PRId64, value->number);
    else if (value->type == PDB_VALUE_REAL)
        pdb_out_printf(&printer->cell, "%.15g", value->real);
    else if (value->type == PDB_VALUE_TEXT)
        pdb_out_str(&printer->cell, value->bytes);
    else if (value->type == PDB_VALUE_BLOB)
        pdb_out_hex(&printer->cell, value->bytes);
    return pdb_out_borrow(&printer->cell, out);
}

static struct pdb_error *check_output(struct pdb_out *out)
{
    return pdb_out_failed(out) ? pdb_out_flush(out) : NULL;
}

static struct pdb_error *start_table(void *target, const pdb_strs *names)
{
    struct printer *printer = target;
    PDB_TRY(PDB_NEW(printer->table.arena, names->len, &printer->columns));
    for (size_t i = 0; i < names->len; i++)
        PDB_TRY(pdb_str_copy(printer->table.arena, names->items[i], &printer->columns[i].title));
    printer->table.columns = printer->columns;
    printer->table.width = names->len;
    return NULL;
}

static struct pdb_error *add_table_row(void *target, const struct pdb_value *values, size_t count)
{
    struct printer *printer = target;
    for (size_t i = 0; i < count; i++) {
        struct pdb_str text;
        PDB_TRY(text_of(printer, &values[i], &text));
        pdb_table_add(&printer->table, text);
        if (is_number(&values[i]))
            printer->columns[i].align = PDB_ALIGN_RIGHT;
    }
    if (!printer->table.error)
        return NULL;
    if (pdb_error_code(printer->table.error) == PDB_NO_MEMORY)
        return pdb_error_no_memory();
    return pdb_error_new(PDB_TOO_LARGE, "too many rows to line up: add a LIMIT, or use --format csv or --json");
}

static struct pdb_error *start_json(void *target, const pdb_strs *names)
{
    struct pdb_json *json = &((struct printer *)target)->json;
    pdb_json_object(json, NULL);
    pdb_json_array(json, "columns");
    for (size_t i = 0; i < names->len; i++)
        pdb_json_str(json, NULL, names->items[i]);
    pdb_json_end_array(json);
    pdb_json_array(json, "rows");
    return NULL;
}

static struct pdb_error *write_json_row(void *target, const struct pdb_value *values, size_t count)
{
    struct printer *printer = target;
    struct pdb_json *json = &printer->json;
    pdb_json_array(json, NULL);
    for (const struct pdb_value *value = values; value < values + count; value++) {
        if (value->type == PDB_VALUE_NULL) {
            pdb_json_null(json, NULL);
        } else if (value->type == PDB_VALUE_INT) {
            pdb_json_int(json, NULL, value->number);
        } else if (value->type == PDB_VALUE_REAL) {
            pdb_json_double(json, NULL, value->real);
        } else {
            struct pdb_str text;
            PDB_TRY(text_of(printer, value, &text));
            pdb_json_str(json, NULL, text);
        }
    }
    pdb_json_end_array(json);
    return check_output(json->out);
}

static struct pdb_error *start_csv(void *target, const pdb_strs *names)
{
    struct pdb_out *out = ((struct printer *)target)->context->out;
    for (size_t i = 0; i < names->len; i++) {
        pdb_escape_csv(out, names->items[i]);
        pdb_out_char(out, i + 1 < names->len ? ',' : '\n');
    }
    return NULL;
}

static struct pdb_error *write_csv_row(void *target, const struct pdb_value *values, size_t count)
{
    struct printer *printer = target;
    struct pdb_out *out = printer->context->out;
    for (size_t i = 0; i < count; i++) {
        struct pdb_str text;
        PDB_TRY(text_of(printer, &values[i], &text));
        if (is_number(&values[i]))
            pdb_out_str(out, text);
        else
            pdb_escape_csv(out, text);
        pdb_out_char(out, i + 1 < count ? ',' : '\n');
    }
    return check_output(out);
}

static struct pdb_error *run(struct pdb_context *context)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena table_arena = {.limit = MAX_MEMORY};
    const struct pdb_request *request = context->request;
    bool is_json = pdb_request_format_is(request, "json");
    bool is_csv = pdb_request_format_is(request, "csv");
    struct printer printer = {context, .cell.arena = context->arena, .json.out = context->out,
                              .table.arena = &table_arena};
    size_t host_limit = context->arena->limit;
    if (host_limit)
        table_arena.limit = PDB_MIN(table_arena.limit, host_limit);
    struct pdb_user_query query = {
        .text = request->arguments[0].items[0],
        .timeout = ((const struct sql_options *)pdb_request_options(request, &group))->timeout,
        .max_memory = (int64_t)table_arena.limit,
        .target = &printer,
        .on_columns = is_json  ? start_json
                      : is_csv ? start_csv
                               : start_table,
        .on_row = is_json  ? write_json_row
                  : is_csv ? write_csv_row
                           : add_table_row,
        .is_cancelled = is_cancelled,
    };
    struct pdb_store *store;
    PDB_TRY(context->host->store(context, &store));
    struct pdb_error *err = pdb_store_run_user_query(store, &query);
    if (err) {
        pdb_error_free(printer.table.error);
        return err;
    }
    if (is_json) {
        pdb_json_end_array(&printer.json);
        pdb_json_end_object(&printer.json);
    }
    return printer.table.width > 0 ? pdb_table_write(&printer.table, context->out) : NULL;
}

const struct pdb_command pdb_sql_command = {
    .name = "sql",
    .topic = PDB_TOPIC_STORE,
    .summary = "Run a read-only SQL query on the database",
    .description = "QUERY is one statement in SQLite's dialect. The main tables are profiles, series_labels, metrics, "
                   "samples, sample_labels, scopes, locations, lines, functions and mappings; packed data appears as "
                   "ordinary rows. Ids of scopes, locations and functions count within a space, so join on both. "
                   "docs/schema.md describes every column.",
    .examples = {"profdb sql 'PRAGMA table_info(samples)'",
                 "profdb sql \"SELECT DISTINCT name, file FROM functions WHERE name LIKE 'main.%'\"",
                 "profdb sql 'SELECT profile, name, total FROM metrics' --format csv"},
    .arguments = {{.name = "QUERY", .parameter = "query"}},
    .groups = {&group},
    .formats = (const char *const[]){"text", "json", "csv", NULL},
    .access = PDB_ACCESS_ADMIN,
    .run = run,
};
