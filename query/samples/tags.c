/* The tags report: for each sample label, the cost of each of its values. */
#include "base/escape.h"
#include "query/listing/mute.h"
#include "query/samples/reports.h"
#include "query/samples/samples.h"

struct row {
    const struct pdb_label *label;
    struct pdb_str text; /* The value as printed. */
    pdb_sum cost;
};

struct tags {
    struct pdb_report report;
    struct pdb_label_units units;
    bool is_json;
    PDB_VEC(struct row) rows;
};

/** Rows of equal text become one. In JSON, numbers are written in full, and so stay apart from text and each other. */
static int compare_values(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;
    const struct tags *tags = context;
    int order = pdb_str_compare(a->label->key, b->label->key);
    if (!order)
        order = pdb_str_compare(a->text, b->text);
    if (!order && tags->is_json)
        order = PDB_COMPARE(pdb_label_is_number(a->label), pdb_label_is_number(b->label));
    if (!order && tags->is_json)
        order = PDB_COMPARE(a->label->number, b->label->number);
    return order;
}

static int compare_costs(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;
    int order = pdb_str_compare(a->label->key, b->label->key);
    if (!order)
        order = PDB_COMPARE(pdb_sum_abs(b->cost), pdb_sum_abs(a->cost));
    return order ? order : compare_values(left, right, context);
}

static struct pdb_error *add_row(struct tags *tags, const struct pdb_label *label, pdb_sum cost)
{
    struct pdb_arena *arena = tags->report.context->arena;
    struct row row = {label, label->text, cost};
    if (pdb_label_is_number(label)) {
        struct pdb_str unit;
        PDB_TRY(pdb_label_units_find(&tags->units, label->key, &unit));
        struct pdb_short_text number = pdb_unit_text((double)label->number, unit, tags->report.unit);
        PDB_TRY(pdb_str_copy(arena, pdb_str_of(number.text), &row.text));
    }
    return PDB_VEC_PUSH(arena, &tags->rows, row);
}

/** A row for each label of each label set in use. */
static struct pdb_error *collect_rows(struct tags *tags)
{
    const struct pdb_profile *profile = tags->report.loaded.profile;
    struct {
        pdb_sum cost;
        bool is_used;
    } * sets;
    PDB_TRY(PDB_NEW(profile->arena, profile->catalog.label_sets.len, &sets));
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        pdb_id set = profile->samples.keys.items[i].label_set;
        sets[set].cost += pdb_samples_row(&profile->samples, i)[tags->report.loaded.metric];
        sets[set].is_used = true;
    }
    for (size_t set = 0; set < profile->catalog.label_sets.len; set++) {
        struct pdb_labels labels = profile->catalog.label_sets.items[set];
        for (size_t i = 0; i < labels.len && sets[set].is_used; i++)
            PDB_TRY(add_row(tags, &labels.items[i], sets[set].cost));
    }
    return NULL;
}

static void merge_and_sort_rows(struct tags *tags)
{
    struct row *rows = tags->rows.items;
    PDB_SORT(rows, tags->rows.len, compare_values, tags);
    size_t kept = 0;
    for (size_t i = 0; i < tags->rows.len; i++) {
        if (kept && compare_values(&rows[kept - 1], &rows[i], tags) == 0)
            rows[kept - 1].cost += rows[i].cost;
        else
            rows[kept++] = rows[i];
    }
    tags->rows.len = kept;
    PDB_SORT(rows, kept, compare_costs, tags);
}

static void write_share(const struct pdb_report *report, pdb_sum cost)
{
    if (report->total > 0)
        pdb_out_printf(report->context->out, " (%s)", pdb_report_percent(report, cost).text);
}

static size_t cost_width(const struct pdb_report *report, pdb_sum cost)
{
    size_t share = report->total > 0 ? strlen(pdb_report_percent(report, cost).text) + strlen(" ()") : 0;
    return pdb_text_width(pdb_str_of(pdb_report_value(report, cost).text)) + share;
}

static void write_text_key(const struct pdb_report *report, const struct row *rows, size_t count, pdb_sum total)
{
    struct pdb_out *out = report->context->out;
    pdb_out_char(out, ' ');
    pdb_escape_text(out, rows->label->key);
    pdb_out_printf(out, ": Total %s of %s", pdb_report_value(report, total).text,
                   pdb_report_value(report, report->total).text);
    write_share(report, total);
    pdb_out_char(out, '\n');

    size_t indent = pdb_text_width(rows->label->key) + 3, widest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t width = cost_width(report, rows[i].cost);
        widest = PDB_MAX(widest, width);
    }
    for (size_t i = 0; i < count; i++) {
        pdb_out_repeat(out, ' ', indent + widest - cost_width(report, rows[i].cost));
        pdb_out_text(out, pdb_report_value(report, rows[i].cost).text);
        write_share(report, rows[i].cost);
        pdb_out_text(out, ": ");
        pdb_escape_text(out, rows[i].text);
        pdb_out_char(out, '\n');
    }
    pdb_out_char(out, '\n');
}

static struct pdb_error *write_json_key(struct tags *tags, struct pdb_json *json, const struct row *rows, size_t count,
                                        pdb_sum total)
{
    pdb_json_object(json, NULL);
    pdb_json_str(json, "key", rows->label->key);
    pdb_report_json_value(&tags->report, json, "total", total);
    pdb_json_array(json, "values");
    for (size_t i = 0; i < count; i++) {
        pdb_json_object(json, NULL);
        PDB_TRY(pdb_label_write_json(&tags->units, rows[i].label, json));
        pdb_report_json_value(&tags->report, json, "total", rows[i].cost);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
    return NULL;
}

static struct pdb_error *write_keys(struct tags *tags, struct pdb_json *json)
{
    const struct row *rows = tags->rows.items;
    for (size_t first = 0, end = 0; first < tags->rows.len; first = end) {
        pdb_sum total = 0;
        while (end < tags->rows.len && pdb_str_equal(rows[end].label->key, rows[first].label->key))
            total += rows[end++].cost;
        if (tags->is_json)
            PDB_TRY(write_json_key(tags, json, &rows[first], end - first, total));
        else
            write_text_key(&tags->report, &rows[first], end - first, total);
    }
    return NULL;
}

/* Stacks matter only if a key has several units: the order of the samples then decides. */
static struct pdb_error *load(struct pdb_context *context, const pdb_strs *sources, struct tags *tags)
{
    static const struct pdb_reducer no_frames = {.needs_positives = true};
    struct pdb_needs needs = {.all_metrics = true, .all_labels = true, .reducer = &no_frames};
    PDB_TRY(pdb_report_load(context, sources, &needs, &tags->report));
    struct pdb_label_units units = {.profile = tags->report.loaded.profile};
    struct pdb_str ignored;
    PDB_TRY(pdb_label_units_find(&units, PDB_STR(""), &ignored));
    if (tags->report.loaded.is_reduced && units.are_mixed) {
        PDB_SCOPED(pdb_mute_end) struct pdb_mute mute = {0};
        pdb_mute_begin(&mute, context);
        PDB_TRY(pdb_samples_load(context, sources, &tags->report));
    }
    return pdb_samples_order(&tags->report);
}

struct pdb_error *pdb_report_tags(struct pdb_context *context, const pdb_strs *sources)
{
    struct tags tags = {.is_json = pdb_request_format_is(context->request, "json")};
    PDB_TRY(load(context, sources, &tags));
    tags.units.profile = tags.report.loaded.profile;
    PDB_TRY(collect_rows(&tags));
    merge_and_sort_rows(&tags);

    if (!tags.is_json) {
        if (!tags.rows.len && !tags.report.as_pprof_does)
            pdb_note(context, "the samples have no labels");
        return write_keys(&tags, NULL);
    }
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_report_json_header(&tags.report, &json);
    pdb_json_array(&json, "tags");
    PDB_TRY(write_keys(&tags, &json));
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    return NULL;
}
