/* A diff as a table and as JSON. */
#include "query/compare/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"
#include "query/render/table.h"

struct printer {
    const struct pdb_comparison *comparison;
    struct pdb_str unit;
    struct pdb_out *out;
    void (*escape)(struct pdb_out *out, struct pdb_str text);
    const char *line_end;
};

static struct pdb_short_text amount_text(const struct printer *printer, double value)
{
    const struct pdb_metric *metric = &printer->comparison->metric;
    value *= pdb_sum_to_double(1, metric->exponent);
    struct pdb_short_text text = pdb_unit_text(value, metric->unit, printer->unit);
    /* A cost per operation can be far below the smallest unit. */
    if (value != 0 && fabs(value) < 0.1 && !pdb_unit_find(metric->unit))
        snprintf(text.text, sizeof text.text, "%.2g", value);
    return text;
}

/** A value that has been divided by its side's denominator. */
static struct pdb_short_text value_text(const struct printer *printer, double value)
{
    if (printer->comparison->per != PDB_PER_TOTAL)
        return amount_text(printer, value);
    struct pdb_short_text text = {"0"};
    if (value != 0)
        snprintf(text.text, sizeof text.text, fabs(value) < 0.0001 ? "%.2g%%" : "%.2f%%", 100 * value);
    return text;
}

static void add_values(const struct printer *printer, struct pdb_table *table, double change, pdb_sum base, pdb_sum new)
{
    struct pdb_short_text text = value_text(printer, change);
    pdb_table_printf(table, "%s%s", change > 0 && strcmp(text.text, "0") != 0 ? "+" : "", text.text);
    pdb_table_printf(table, "%s", value_text(printer, (double)base / printer->comparison->base.denominator).text);
    pdb_table_printf(table, "%s", value_text(printer, (double)new / printer->comparison->new.denominator).text);
}

static void write_side(const struct printer *printer, const char *title, const struct pdb_side *side)
{
    pdb_out_text(printer->out, title);
    printer->escape(printer->out, side->source);
    pdb_out_printf(printer->out, " (%s in %" PRId64 " profile%s)%s",
                   amount_text(printer, (double)side->loaded.total).text, side->loaded.profiles,
                   side->loaded.profiles == 1 ? "" : "s", printer->line_end);
}

static void write_heading(const struct printer *printer)
{
    static const char *const meanings[] = {
        [PDB_PER_TOTAL] = "per total (shares)",      [PDB_PER_SECOND] = "per second", [PDB_PER_PROFILE] = "per profile",
        [PDB_PER_WORK] = "per work (one operation)", [PDB_PER_ABSOLUTE] = "absolute",
    };
    write_side(printer, "Base: ", &printer->comparison->base);
    write_side(printer, "New:  ", &printer->comparison->new);
    pdb_out_text(printer->out, "Type: ");
    printer->escape(printer->out, printer->comparison->metric.name);
    pdb_out_printf(printer->out, ", %s\n\n", meanings[printer->comparison->per]);
}

struct pdb_error *pdb_diff_write_table(struct pdb_context *context, const struct pdb_diff *diff, size_t count,
                                       bool as_markdown)
{
    const struct pdb_filter_options *filter = pdb_request_options(context->request, &pdb_filter_group);
    struct printer printer = {&diff->comparison, filter->unit, context->out,
                              as_markdown ? pdb_escape_markdown : pdb_escape_text, as_markdown ? "\\\n" : "\n"};
    write_heading(&printer);

    const struct pdb_column columns[] = {
        {PDB_STR("flat change"), PDB_ALIGN_RIGHT}, {PDB_STR("base"), PDB_ALIGN_RIGHT},
        {PDB_STR("new"), PDB_ALIGN_RIGHT},         {PDB_STR("cum change"), PDB_ALIGN_RIGHT},
        {PDB_STR("base"), PDB_ALIGN_RIGHT},        {PDB_STR("new"), PDB_ALIGN_RIGHT},
        {PDB_STR("name"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < count; i++) {
        const struct pdb_change *change = &diff->changes.items[i];
        add_values(&printer, &table, change->flat, change->base.flat, change->new.flat);
        add_values(&printer, &table, change->cum, change->base.cum, change->new.cum);
        pdb_table_add(&table, change->name);
    }
    PDB_TRY(as_markdown ? pdb_table_write_markdown(&table, context->out) : pdb_table_write(&table, context->out));
    if (count < diff->changes.len)
        pdb_out_printf(context->out, "\nShowing the largest %zu changes of %zu\n", count, diff->changes.len);
    return NULL;
}

static void write_json_side(struct pdb_json *json, const struct pdb_loaded *loaded, int exponent,
                            const char *const keys[4])
{
    pdb_json_decimal(json, keys[0], loaded->total, exponent);
    pdb_json_int(json, keys[1], loaded->profiles);
    pdb_json_int(json, keys[2], loaded->duration);
    pdb_json_int(json, keys[3], loaded->work);
}

void pdb_diff_write_json(struct pdb_context *context, const struct pdb_diff *diff, size_t count)
{
    static const char *const base_keys[] = {"base_total", "base_profiles", "base_duration", "base_work"};
    static const char *const new_keys[] = {"total", "profiles", "duration", "work"};
    const struct pdb_comparison *comparison = &diff->comparison;
    int exponent = comparison->metric.exponent;
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_str(&json, "metric", comparison->metric.name);
    pdb_json_str(&json, "unit", comparison->metric.unit);
    pdb_json_text(&json, "per", pdb_per_names[comparison->per]);
    write_json_side(&json, &comparison->base.loaded, exponent, base_keys);
    write_json_side(&json, &comparison->new.loaded, exponent, new_keys);
    pdb_json_array(&json, "rows");
    for (size_t i = 0; i < count; i++) {
        const struct pdb_change *change = &diff->changes.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "name", change->name);
        pdb_json_decimal(&json, "base_flat", change->base.flat, exponent);
        pdb_json_decimal(&json, "base_cum", change->base.cum, exponent);
        pdb_json_decimal(&json, "flat", change->new.flat, exponent);
        pdb_json_decimal(&json, "cum", change->new.cum, exponent);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
