/* profdb metrics */
#include <inttypes.h>

#include "base/interner.h"
#include "query/browse/browse.h"
#include "query/render/table.h"

struct row {
    const struct pdb_metric *metric;
    int64_t profiles, first_time, last_time;
    bool is_default; /* Of some profile. */
};

struct rows {
    struct pdb_str_interner names;
    PDB_VEC(struct row) list;
    struct pdb_out name;
};

static struct pdb_error *count_part(struct pdb_arena *arena, struct rows *rows, const struct pdb_part *part)
{
    for (size_t i = 0; i < part->header->metrics.len; i++) {
        const struct pdb_metric *metric = &part->header->metrics.items[i];
        const struct pdb_str fields[] = {metric->kind, metric->name, metric->unit};
        for (size_t f = 0; f < PDB_COUNT_OF(fields); f++) {
            pdb_out_varint(&rows->name, fields[f].len);
            pdb_out_str(&rows->name, fields[f]);
        }
        struct pdb_str name;
        pdb_id id;
        PDB_TRY(pdb_out_borrow(&rows->name, &name));
        PDB_TRY(pdb_intern_str(arena, &rows->names, name, &id));
        if (id == rows->list.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &rows->list, (struct row){metric, 0, INT64_MAX, INT64_MIN, false}));
        struct row *row = &rows->list.items[id];
        row->profiles += part->profiles;
        row->first_time = PDB_MIN(row->first_time, part->first_time);
        row->last_time = PDB_MAX(row->last_time, part->last_time);
        row->is_default |= i == pdb_header_default_metric(part->header);
    }
    return NULL;
}

static int compare_rows(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_metric *a = ((const struct row *)left)->metric, *b = ((const struct row *)right)->metric;
    int order = pdb_str_compare(a->kind, b->kind);
    if (!order)
        order = pdb_str_compare(a->name, b->name);
    return order ? order : pdb_str_compare(a->unit, b->unit);
}

static void write_json(struct pdb_context *context, const struct rows *rows)
{
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "metrics");
    for (size_t i = 0; i < rows->list.len; i++) {
        const struct row *row = &rows->list.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "kind", row->metric->kind);
        pdb_json_str(&json, "name", row->metric->name);
        pdb_json_str(&json, "unit", row->metric->unit);
        pdb_json_text(&json, "type", row->metric->is_level ? "level" : "flow");
        pdb_json_bool(&json, "default", row->is_default);
        pdb_json_int(&json, "profiles", row->profiles);
        pdb_json_time(&json, "first", row->first_time);
        pdb_json_time(&json, "last", row->last_time);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *write_text(struct pdb_context *context, const struct rows *rows)
{
    const struct pdb_column columns[] = {
        {PDB_STR("metric"), PDB_ALIGN_LEFT},    {PDB_STR("unit"), PDB_ALIGN_LEFT},  {PDB_STR("type"), PDB_ALIGN_LEFT},
        {PDB_STR("profiles"), PDB_ALIGN_RIGHT}, {PDB_STR("first"), PDB_ALIGN_LEFT}, {PDB_STR("last"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < rows->list.len; i++) {
        const struct row *row = &rows->list.items[i];
        pdb_table_printf(&table, "%.*s:%.*s", PDB_STR_ARG(row->metric->kind), PDB_STR_ARG(row->metric->name));
        pdb_table_add(&table, row->metric->unit);
        pdb_table_printf(&table, "%s%s", row->metric->is_level ? "level" : "flow", row->is_default ? ", default" : "");
        pdb_table_printf(&table, "%" PRId64, row->profiles);
        pdb_table_printf(&table, "%s", pdb_time_text_in_seconds(row->first_time).text);
        pdb_table_printf(&table, "%s", pdb_time_text_in_seconds(row->last_time).text);
    }
    return pdb_table_write(&table, context->out);
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_selection selection = {.context = context, .allow_rollups = true};
    PDB_TRY(pdb_browse(&selection, &context->request->arguments[0]));
    struct rows rows = {.name.arena = context->arena};
    for (size_t i = 0; i < selection.pieces.len; i++)
        PDB_TRY(count_part(context->arena, &rows, &selection.pieces.items[i].part));
    PDB_SORT(rows.list.items, rows.list.len, compare_rows, NULL);
    if (!pdb_request_format_is(context->request, "json"))
        return write_text(context, &rows);
    write_json(context, &rows);
    return NULL;
}

const struct pdb_command pdb_metrics_command = {
    .name = "metrics",
    .topic = PDB_TOPIC_STORE,
    .summary = "List what the profiles measure",
    .description = "Each row is a value for --metric; its KIND: can be left out where the name alone is clear. A flow, "
                   "such as CPU time, adds up over time. A level, such as the heap in use, is averaged.",
    .examples = {"profdb metrics", "profdb metrics shop", "profdb metrics heap.pb.gz"},
    .arguments = {PDB_OPTIONAL_SOURCES_ARGUMENT},
    .groups = {&pdb_window_group},
    .run = run,
};
