/* A history as a table with bars, as CSV and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "query/history/history.h"
#include "query/render/table.h"

enum { BAR_WIDTH = 40 };

struct pdb_error *pdb_history_title(struct pdb_arena *arena, const struct pdb_history *history, struct pdb_str *out)
{
    struct pdb_str axis, name = pdb_str_is(history->function, ".") ? PDB_STR("Total") : history->function;
    PDB_TRY(pdb_axis_describe(arena, &history->axis, &axis));
    return pdb_str_format(arena, out, "%.*s: %.*s, %s, %s", PDB_STR_ARG(name), PDB_STR_ARG(history->scale.metric.name),
                          pdb_scale_meaning(&history->scale), axis.data);
}

struct pdb_str pdb_point_name(const struct pdb_history *history, const struct pdb_point *point,
                              struct pdb_short_text *buffer)
{
    *buffer = pdb_time_text(point->time);
    return history->axis.by.len ? point->label : pdb_str_of(buffer->text);
}

double pdb_history_peak(const struct pdb_history *history)
{
    double peak = 0;
    for (size_t i = 0; i < history->points.len; i++)
        peak = fmax(peak, history->points.items[i].value);
    return peak;
}

static void add_bar(struct pdb_table *table, double fraction)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "████████████████████████████████████████";
    int length = fraction > 0 ? (int)lround(fraction * BAR_WIDTH * 8) : 0;
    pdb_table_printf(table, "%.*s%s", length / 8 * (int)(sizeof full / BAR_WIDTH), full, eighths[length % 8]);
}

static int compare_by_split(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_point *a = left, *b = right;
    int order = pdb_str_compare(a->split, b->split);
    order = order ? order : PDB_COMPARE(a->time, b->time);
    return order ? order : pdb_str_compare(a->label, b->label);
}

struct pdb_error *pdb_history_write_text(struct pdb_context *context, const struct pdb_history *history)
{
    const struct pdb_scale *scale = &history->scale;
    struct pdb_str title;
    struct pdb_point *points;
    PDB_TRY(pdb_history_title(context->arena, history, &title));
    PDB_TRY(PDB_COPY(context->arena, history->points.items, history->points.len, &points));
    PDB_SORT(points, history->points.len, compare_by_split, NULL);
    pdb_escape_text(context->out, title);
    pdb_out_text(context->out, "\n\n");

    const struct pdb_column columns[] = {
        {history->split, PDB_ALIGN_LEFT},
        {history->axis.by.len ? history->axis.by : PDB_STR("time"), PDB_ALIGN_LEFT},
        {PDB_STR("profiles"), PDB_ALIGN_RIGHT},
        {PDB_STR("flat"), PDB_ALIGN_RIGHT},
        {PDB_STR("cum"), PDB_ALIGN_RIGHT},
        {PDB_STR("value"), PDB_ALIGN_RIGHT},
        {PDB_STR(""), PDB_ALIGN_LEFT},
    };
    size_t skipped = history->split.len == 0;
    struct pdb_table table = {
        .arena = context->arena, .columns = columns + skipped, .width = PDB_COUNT_OF(columns) - skipped};
    double peak = pdb_history_peak(history);
    for (const struct pdb_point *point = points; point < points + history->points.len; point++) {
        struct pdb_short_text buffer;
        if (history->split.len)
            pdb_table_add(&table, point->split.len ? point->split : PDB_STR("(none)"));
        pdb_table_add(&table, pdb_point_name(history, point, &buffer));
        pdb_table_printf(&table, "%" PRId64, point->coverage.profiles);
        pdb_table_printf(&table, "%s", pdb_scale_amount_text(scale, (double)point->cost.flat).text);
        pdb_table_printf(&table, "%s", pdb_scale_amount_text(scale, (double)point->cost.cum).text);
        pdb_table_printf(&table, "%s", pdb_scale_text(scale, point->value).text);
        add_bar(&table, peak > 0 ? point->value / peak : 0);
    }
    return pdb_table_write(&table, context->out);
}

/** A point's one label is that of the axis, or else that of the split. */
static struct pdb_str label_of(const struct pdb_history *history, const struct pdb_point *point)
{
    return history->axis.by.len ? point->label : point->split;
}

void pdb_history_write_csv(struct pdb_out *out, const struct pdb_history *history)
{
    int exponent = history->scale.metric.exponent;
    pdb_out_text(out, "time,label,flat,cum,total,profiles,value,split\n");
    for (size_t i = 0; i < history->points.len; i++) {
        const struct pdb_point *point = &history->points.items[i];
        pdb_out_printf(out, "%s,", pdb_time_text(point->time).text);
        pdb_escape_csv(out, label_of(history, point));
        pdb_out_printf(out, ",%s,%s,%s,%" PRId64 ",%.9g,", pdb_sum_text(point->cost.flat, exponent).text,
                       pdb_sum_text(point->cost.cum, exponent).text, pdb_sum_text(point->coverage.total, exponent).text,
                       point->coverage.profiles, pdb_scale_value(&history->scale, point->value));
        pdb_escape_csv(out, point->split);
        pdb_out_char(out, '\n');
    }
}

void pdb_history_write_json(struct pdb_out *out, const struct pdb_history *history)
{
    int exponent = history->scale.metric.exponent;
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_str(&json, "function", history->function);
    pdb_scale_write_json(&history->scale, &json);
    pdb_axis_write_json(&history->axis, &json);
    pdb_json_array(&json, "points");
    for (size_t i = 0; i < history->points.len; i++) {
        const struct pdb_point *point = &history->points.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_time(&json, "time", point->time);
        pdb_json_str(&json, "label", label_of(history, point));
        if (history->split.len)
            pdb_json_str(&json, "split", point->split);
        pdb_json_decimal(&json, "flat", point->cost.flat, exponent);
        pdb_json_decimal(&json, "cum", point->cost.cum, exponent);
        pdb_json_decimal(&json, "total", point->coverage.total, exponent);
        pdb_json_int(&json, "profiles", point->coverage.profiles);
        pdb_json_int(&json, "duration", point->coverage.duration);
        pdb_json_int(&json, "work", point->coverage.work);
        pdb_json_double(&json, "value", pdb_scale_value(&history->scale, point->value));
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
