/* profdb breakdown */
#include "query/compare/breakdown.h"

#include <inttypes.h>
#include <math.h>

#include "query/render/table.h"

/** In the metric's own unit. NAN for a level, and where durations are unknown. */
static double per_second(const struct pdb_report *report, const struct pdb_breakdown_row *row)
{
    if (row->duration == 0 || report->metric->is_level)
        return NAN;
    return pdb_sum_to_double(row->value, report->metric->exponent) / pdb_sum_to_double(row->duration, -9);
}

static void write_json(const struct pdb_breakdown *breakdown)
{
    const struct pdb_report *report = &breakdown->report;
    struct pdb_json json = {.out = report->context->out};
    pdb_json_object(&json, NULL);
    pdb_report_json_header(report, &json);
    pdb_json_array(&json, "rows");
    for (size_t i = 0; i < breakdown->rows.len; i++) {
        const struct pdb_breakdown_row *row = &breakdown->rows.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_object(&json, "labels");
        for (size_t k = 0; k < breakdown->keys.len; k++) {
            pdb_json_key(&json, breakdown->keys.items[k]);
            pdb_json_str(&json, NULL, row->values[k]);
        }
        pdb_json_end_object(&json);
        pdb_report_json_value(report, &json, "value", row->value);
        pdb_json_double(&json, "share", report->total ? (double)row->value / (double)report->total : 0);
        pdb_json_double(&json, "per_second", per_second(report, row));
        pdb_json_int(&json, "profiles", row->profiles);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *write_text(const struct pdb_breakdown *breakdown)
{
    const struct pdb_report *report = &breakdown->report;
    const struct pdb_str figures[] = {report->metric->name, PDB_STR("share"), PDB_STR("per second"),
                                      PDB_STR("profiles")};
    struct pdb_arena *arena = report->context->arena;
    PDB_VEC(struct pdb_column) columns = {0};
    for (size_t i = 0; i < PDB_COUNT_OF(figures); i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &columns, (struct pdb_column){figures[i], PDB_ALIGN_RIGHT}));
    for (size_t k = 0; k < breakdown->keys.len; k++)
        PDB_TRY(PDB_VEC_PUSH(arena, &columns, (struct pdb_column){breakdown->keys.items[k], PDB_ALIGN_LEFT}));

    struct pdb_table table = {.arena = arena, .columns = columns.items, .width = columns.len};
    for (size_t i = 0; i < breakdown->rows.len; i++) {
        const struct pdb_breakdown_row *row = &breakdown->rows.items[i];
        double rate = per_second(report, row);
        pdb_table_printf(&table, "%s", pdb_report_value(report, row->value).text);
        pdb_table_printf(&table, "%s", pdb_report_bare_percent(report, row->value).text);
        pdb_table_printf(&table, "%s",
                         isnan(rate) ? "-" : pdb_unit_text(rate, report->metric->unit, report->unit).text);
        pdb_table_printf(&table, "%" PRId64, row->profiles);
        for (size_t k = 0; k < breakdown->keys.len; k++)
            pdb_table_add(&table, row->values[k].len ? row->values[k] : PDB_STR("(none)"));
    }
    return pdb_table_write(&table, report->context->out);
}

static void note_missing_keys(const struct pdb_breakdown *breakdown)
{
    for (size_t k = 0; k < breakdown->keys.len && breakdown->rows.len; k++) {
        bool has_value = false;
        for (size_t i = 0; i < breakdown->rows.len; i++)
            has_value |= breakdown->rows.items[i].values[k].len > 0;
        if (!has_value)
            pdb_note(breakdown->report.context,
                     "nothing here has the label %.*s; `profdb labels` lists those that exist",
                     PDB_STR_ARG(breakdown->keys.items[k]));
    }
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_breakdown breakdown = {0};
    for (struct pdb_str rest = context->request->arguments[0].items[0], key; pdb_str_split(&rest, ',', &key);) {
        key = pdb_str_trim(key);
        if (key.len && pdb_strs_find(&breakdown.keys, key) == PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(context->arena, &breakdown.keys, key));
    }
    PDB_TRY(pdb_breakdown_load(context, &context->request->arguments[1], &breakdown));
    note_missing_keys(&breakdown);
    if (!pdb_request_format_is(context->request, "json"))
        return write_text(&breakdown);
    write_json(&breakdown);
    return NULL;
}

const struct pdb_command pdb_breakdown_command = {
    .name = "breakdown",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Show the cost for each value of a label: which host, endpoint or rank",
    .description = "Labels of series and of samples can be mixed. Filters apply first, so --focus shows where one "
                   "function's cost lies; shares are of the whole total. \"per second\" divides by the duration of the "
                   "profiles that have the row's series labels.",
    .examples = {"profdb breakdown host shop", "profdb breakdown version,endpoint shop --focus auditDigest"},
    .arguments = {{.name = "LABEL[,LABEL]", .parameter = "label"}, PDB_SOURCES_ARGUMENT},
    .groups = {PDB_LOAD_GROUPS, &pdb_idle_group},
    .run = run,
};
