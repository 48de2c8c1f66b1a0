/* The report of `regress` as text, Markdown and JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "query/regress/regress.h"
#include "query/render/table.h"

/* A comment on a pull request has a limited size. */
enum { SHOWN_RELATED = 6, MARKDOWN_FINDINGS = 20, MARKDOWN_EXCERPTS = 5 };

typedef void escaper(struct pdb_out *out, struct pdb_str text);

static bool is_history(const struct pdb_regress_report *report)
{
    return report->axis.step || report->axis.by.len;
}

/** "+56%", "new" or "gone". */
static struct pdb_short_text relative_text(struct pdb_pair cost)
{
    struct pdb_short_text text;
    if (cost.base == 0 || cost.new == 0)
        snprintf(text.text, sizeof text.text, "%s", cost.base == 0 ? "new" : "gone");
    else
        snprintf(text.text, sizeof text.text, "%+.0f%%", 100 * pdb_growth(cost) / cost.base);
    return text;
}

static struct pdb_short_text p_text(double p)
{
    struct pdb_short_text text = {"<1e-15"};
    if (p >= 1e-15)
        snprintf(text.text, sizeof text.text, "%.1g", p);
    return text;
}

struct pdb_error *pdb_finding_summarise(struct pdb_arena *arena, const struct pdb_scale *scale,
                                        const struct pdb_finding *finding, struct pdb_str *out)
{
    return pdb_str_format(arena, out, "%.*s %s %s%s%.*s: %s -> %s (%s)", PDB_STR_ARG(finding->name),
                          finding->verdict == PDB_MOVED ? "has" : "is", pdb_verdict_names[finding->verdict],
                          finding->at.len ? " at " : "", PDB_STR_ARG(finding->at),
                          pdb_scale_text(scale, finding->cost.base).text, pdb_scale_text(scale, finding->cost.new).text,
                          relative_text(finding->cost).text);
}

static struct pdb_error *write_heading(struct pdb_context *context, const struct pdb_regress_report *report,
                                       bool as_markdown)
{
    const struct pdb_comparison *comparison = &report->comparison;
    if (!is_history(report)) {
        pdb_comparison_write_heading(comparison, context->out, as_markdown);
        return NULL;
    }
    struct pdb_str axis, line;
    PDB_TRY(pdb_axis_describe(context->arena, &report->axis, &axis));
    PDB_TRY(pdb_str_format(context->arena, &line, "History of %.*s %s (%zu point%s): %.*s, %s",
                           PDB_STR_ARG(comparison->sides[PDB_AFTER].source), axis.data, report->points,
                           PDB_PLURAL(report->points), PDB_STR_ARG(comparison->scale.metric.name),
                           pdb_scale_meaning(&comparison->scale)));
    (as_markdown ? pdb_escape_markdown : pdb_escape_text)(context->out, line);
    pdb_out_text(context->out, "\n\n");
    return NULL;
}

static void write_verdict(struct pdb_out *out, const struct pdb_regress_report *report)
{
    size_t regressions[2] = {0}; /* By is_past. */
    for (size_t i = 0; i < report->findings.len; i++)
        regressions[report->findings.items[i].is_past] += report->findings.items[i].verdict == PDB_SLOWER;
    if (report->doubt) {
        pdb_out_printf(out, "No verdict: %s", report->doubt);
        return;
    }
    if (regressions[false])
        pdb_out_printf(out, "%zu regression%s", regressions[false], PDB_PLURAL(regressions[false]));
    else
        pdb_out_text(out, "No regression");
    pdb_out_text(out, is_history(report) ? " at the newest point" : "");
    if (regressions[true])
        pdb_out_printf(out, ", and %zu earlier,", regressions[true]);
    pdb_out_printf(out, " among %zu function%s", report->tested, PDB_PLURAL(report->tested));
}

static void write_list(struct pdb_out *out, escaper *escape, const pdb_strs *names, size_t limit)
{
    for (size_t i = 0; i < PDB_MIN(names->len, limit); i++) {
        pdb_out_text(out, i ? ", " : "");
        escape(out, names->items[i]);
    }
    if (names->len > limit)
        pdb_out_printf(out, " and %zu more", names->len - limit);
}

/** Lines of "name: value", each after the prefix. */
static void write_facts(struct pdb_out *out, escaper *escape, const char *prefix, const struct pdb_finding *finding)
{
    if (finding->file.len || finding->line) {
        pdb_out_printf(out, "%sline: ", prefix);
        escape(out, finding->file);
        if (finding->line)
            pdb_out_printf(out, "%s%" PRId64, finding->file.len ? ":" : "", finding->line);
        pdb_out_char(out, '\n');
    }
    for (size_t i = 0; i < finding->where.len; i++) {
        pdb_out_printf(out, "%swhere: ", prefix);
        escape(out, finding->where.items[i].key);
        pdb_out_text(out, " is ");
        write_list(out, escape, &finding->where.items[i].values, SIZE_MAX);
        pdb_out_char(out, '\n');
    }
    if (finding->related.len) {
        pdb_out_printf(out, "%srelated: ", prefix);
        write_list(out, escape, &finding->related, SHOWN_RELATED);
        pdb_out_char(out, '\n');
    }
}

/** In a block of Markdown a line starts with its mark, which colours it, and so can never close the block. */
static void write_excerpt(struct pdb_out *out, const struct pdb_scale *scale, const struct pdb_finding *finding,
                          bool marks_first)
{
    pdb_out_printf(out, " %9s %9s %5s %5s\n", "base", "new", "base", "new");
    for (size_t i = 0; i < finding->excerpt.len; i++) {
        const struct pdb_excerpt_line *row = &finding->excerpt.items[i];
        pdb_out_printf(out, "%c%9s %9s ", marks_first ? pdb_aligned_mark(&row->line) : ' ',
                       row->cost.base > 0 ? pdb_scale_text(scale, row->cost.base).text : ".",
                       row->cost.new > 0 ? pdb_scale_text(scale, row->cost.new).text : ".");
        pdb_aligned_write(&row->line, out);
    }
}

struct pdb_error *pdb_regress_write_text(struct pdb_context *context, const struct pdb_regress_report *report)
{
    const struct pdb_scale *scale = &report->comparison.scale;
    struct pdb_out *out = context->out;
    PDB_TRY(write_heading(context, report, false));
    for (size_t i = 0; i < report->findings.len; i++) {
        const struct pdb_finding *finding = &report->findings.items[i];
        double change = pdb_growth(finding->cost);
        struct pdb_str summary;
        PDB_TRY(pdb_finding_summarise(context->arena, scale, finding, &summary));
        pdb_escape_text(out, summary);
        pdb_out_char(out, '\n');
        if (finding->verdict != PDB_MOVED)
            pdb_out_printf(out, "  change: %s, between %s and %s; p %s\n", pdb_scale_change_text(scale, change).text,
                           pdb_scale_change_text(scale, change - finding->margin).text,
                           pdb_scale_change_text(scale, change + finding->margin).text, p_text(finding->p).text);
        write_facts(out, pdb_escape_text, "  ", finding);
        pdb_out_char(out, '\n');
        if (finding->excerpt.len) {
            write_excerpt(out, scale, finding, false);
            pdb_out_char(out, '\n');
        }
    }
    write_verdict(out, report);
    pdb_out_text(out, ".\n");
    return NULL;
}

static struct pdb_error *write_table(struct pdb_context *context, const struct pdb_regress_report *report, size_t count)
{
    const struct pdb_scale *scale = &report->comparison.scale;
    const struct pdb_column columns[] = {
        {PDB_STR("at"), PDB_ALIGN_LEFT},        {PDB_STR("verdict"), PDB_ALIGN_LEFT},
        {PDB_STR("function"), PDB_ALIGN_LEFT},  {PDB_STR("base"), PDB_ALIGN_RIGHT},
        {PDB_STR("new"), PDB_ALIGN_RIGHT},      {PDB_STR("change"), PDB_ALIGN_RIGHT},
        {PDB_STR("interval"), PDB_ALIGN_RIGHT}, {PDB_STR("p"), PDB_ALIGN_RIGHT},
    };
    size_t skipped = !is_history(report);
    struct pdb_table table = {
        .arena = context->arena, .columns = columns + skipped, .width = PDB_COUNT_OF(columns) - skipped};
    for (const struct pdb_finding *finding = report->findings.items; finding < report->findings.items + count;
         finding++) {
        double change = pdb_growth(finding->cost);
        if (!skipped)
            pdb_table_add(&table, finding->at);
        pdb_table_printf(&table, "%s", pdb_verdict_names[finding->verdict]);
        pdb_table_add(&table, finding->name);
        pdb_table_printf(&table, "%s", pdb_scale_text(scale, finding->cost.base).text);
        pdb_table_printf(&table, "%s", pdb_scale_text(scale, finding->cost.new).text);
        pdb_table_printf(&table, "%s", relative_text(finding->cost).text);
        pdb_table_printf(&table, "%s to %s", pdb_scale_change_text(scale, change - finding->margin).text,
                         pdb_scale_change_text(scale, change + finding->margin).text);
        pdb_table_printf(&table, "%s", p_text(finding->p).text);
    }
    return pdb_table_write_markdown(&table, context->out);
}

struct pdb_error *pdb_regress_write_markdown(struct pdb_context *context, const struct pdb_regress_report *report)
{
    struct pdb_out *out = context->out;
    size_t count = PDB_MIN(report->findings.len, MARKDOWN_FINDINGS);
    pdb_out_text(out, "### ");
    write_verdict(out, report);
    pdb_out_text(out, "\n\n");
    PDB_TRY(write_heading(context, report, true));
    if (count)
        PDB_TRY(write_table(context, report, count));
    if (count < report->findings.len)
        pdb_out_printf(out, "\nShowing %zu findings of %zu\n", count, report->findings.len);
    for (size_t i = 0; i < PDB_MIN(count, MARKDOWN_EXCERPTS); i++) {
        const struct pdb_finding *finding = &report->findings.items[i];
        if (!finding->file.len && !finding->where.len && !finding->related.len)
            continue;
        pdb_out_text(out, "\n#### ");
        pdb_escape_markdown(out, finding->name);
        pdb_out_text(out, "\n\n");
        write_facts(out, pdb_escape_markdown, "- ", finding);
        if (finding->excerpt.len) {
            pdb_out_text(out, "\n```diff\n");
            write_excerpt(out, &report->comparison.scale, finding, true);
            pdb_out_text(out, "```\n");
        }
    }
    return NULL;
}

/** An estimate's last digits mean nothing, and may depend on the order in which profiles were read. */
static void write_rounded(struct pdb_json *json, const char *key, double value, int digits)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, value);
    pdb_json_double(json, key, strtod(text, NULL));
}

static void write_strings(struct pdb_json *json, const char *key, const pdb_strs *list)
{
    pdb_json_array(json, key);
    for (size_t i = 0; i < list->len; i++)
        pdb_json_str(json, NULL, list->items[i]);
    pdb_json_end_array(json);
}

static void write_pair(struct pdb_json *json, const struct pdb_scale *scale, struct pdb_pair cost)
{
    write_rounded(json, "base_value", pdb_scale_value(scale, cost.base), 9);
    write_rounded(json, "value", pdb_scale_value(scale, cost.new), 9);
}

void pdb_finding_write_json(struct pdb_json *json, const struct pdb_scale *scale, const struct pdb_finding *finding)
{
    pdb_json_str(json, "name", finding->name);
    pdb_json_str(json, "file", finding->file);
    pdb_json_int(json, "line", finding->line);
    pdb_json_text(json, "verdict", pdb_verdict_names[finding->verdict]);
    write_pair(json, scale, finding->cost);
    write_rounded(json, "low", pdb_scale_value(scale, pdb_growth(finding->cost) - finding->margin), 6);
    write_rounded(json, "high", pdb_scale_value(scale, pdb_growth(finding->cost) + finding->margin), 6);
    write_rounded(json, "p", finding->p, 3);
    if (finding->at.len)
        pdb_json_str(json, "at", finding->at);
    else
        pdb_json_null(json, "at");
    pdb_json_object(json, "where");
    for (size_t i = 0; i < finding->where.len; i++) {
        pdb_json_key(json, finding->where.items[i].key);
        write_strings(json, NULL, &finding->where.items[i].values);
    }
    pdb_json_end_object(json);
    write_strings(json, "related", &finding->related);
    pdb_json_array(json, "excerpt");
    for (size_t i = 0; i < finding->excerpt.len; i++) {
        pdb_json_object(json, NULL);
        pdb_aligned_write_json(&finding->excerpt.items[i].line, json);
        write_pair(json, scale, finding->excerpt.items[i].cost);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

void pdb_regress_write_json(struct pdb_out *out, const struct pdb_regress_report *report)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    if (is_history(report)) {
        pdb_scale_write_json(&report->comparison.scale, &json);
        pdb_axis_write_json(&report->axis, &json);
        pdb_json_int(&json, "points", report->points);
    } else {
        pdb_comparison_write_json(&report->comparison, &json);
    }
    pdb_json_bool(&json, "conclusive", !report->doubt);
    if (report->doubt)
        pdb_json_text(&json, "reason", report->doubt);
    pdb_json_int(&json, "tested", report->tested);
    pdb_json_array(&json, "findings");
    for (size_t i = 0; i < report->findings.len; i++) {
        pdb_json_object(&json, NULL);
        pdb_finding_write_json(&json, &report->comparison.scale, &report->findings.items[i]);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
