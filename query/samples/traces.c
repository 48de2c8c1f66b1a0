/* The traces report: every sample with its labels, its value and its frames, leaf first. */
#include "base/escape.h"
#include "query/samples/reports.h"
#include "query/samples/samples.h"

enum { MARGIN = 10 };
static const char rule[] = "-----------+-------------------------------------------------------\n";

struct traces {
    struct pdb_report report;
    struct pdb_node_table table;
    struct pdb_label_units units;
    PDB_VEC(struct pdb_step) stack; /* Of the sample at hand, leaf first. */
    pdb_strs *label_lines;          /* By label set, once it has been printed. */
    pdb_strs names;                 /* By node, escaped. */
    struct pdb_out scratch;
};

static struct pdb_error *read_stack(struct traces *traces, pdb_id scope)
{
    const struct pdb_profile *profile = traces->report.loaded.profile;
    traces->stack.len = 0;
    for (; scope; scope = profile->catalog.scopes.items[scope].parent) {
        struct pdb_steps steps;
        PDB_TRY(pdb_node_table_steps(&traces->table, profile->catalog.scopes.items[scope].location, &steps));
        for (size_t i = steps.len; i-- > 0;)
            PDB_TRY(PDB_VEC_PUSH(profile->arena, &traces->stack, steps.items[i]));
    }
    return NULL;
}

static struct pdb_error *keep_scratch(struct traces *traces, pdb_strs *list)
{
    struct pdb_str text;
    PDB_TRY(pdb_out_borrow(&traces->scratch, &text));
    PDB_TRY(pdb_str_copy(traces->scratch.arena, text, &text));
    return PDB_VEC_PUSH(traces->scratch.arena, list, text);
}

/** Escapes the names of the nodes that are new. Each is then printed many times. */
static struct pdb_error *escape_names(struct traces *traces)
{
    while (traces->names.len < traces->table.nodes.len) {
        pdb_escape_text(&traces->scratch, traces->table.nodes.items[traces->names.len].label);
        PDB_TRY(keep_scratch(traces, &traces->names));
    }
    return NULL;
}

static void write_in_margin(struct pdb_out *out, struct pdb_str text)
{
    size_t width = pdb_text_width(text);
    pdb_out_repeat(out, ' ', width < MARGIN ? MARGIN - width : 0);
    pdb_escape_text(out, text);
}

static struct pdb_error *add_label_line(struct traces *traces, struct pdb_labels run, pdb_strs *lines)
{
    struct pdb_out *out = &traces->scratch;
    struct pdb_str unit = {0};
    if (pdb_label_is_number(run.items))
        PDB_TRY(pdb_label_units_find(&traces->units, run.items->key, &unit));
    write_in_margin(out, run.items->key);
    pdb_out_text(out, ": ");
    for (size_t i = 0; i < run.len; i++) {
        pdb_out_char(out, ' ');
        if (pdb_label_is_number(run.items))
            pdb_out_text(out, pdb_unit_text((double)run.items[i].number, unit, PDB_STR("auto")).text);
        else
            pdb_escape_text(out, run.items[i].text);
    }
    pdb_out_char(out, '\n');
    return keep_scratch(traces, lines);
}

/** Text comes before numbers. Within each, pprof sorts the padded lines, so shorter keys come first. */
static struct pdb_error *make_label_lines(struct traces *traces, struct pdb_labels labels, pdb_strs *out)
{
    pdb_strs numbers = {0};
    for (struct pdb_labels run; pdb_labels_next_run(&labels, &run);)
        PDB_TRY(add_label_line(traces, run, pdb_label_is_number(run.items) ? &numbers : out));
    pdb_strs_sort_unique(out);
    pdb_strs_sort_unique(&numbers);
    for (size_t i = 0; i < numbers.len; i++)
        PDB_TRY(PDB_VEC_PUSH(traces->scratch.arena, out, numbers.items[i]));
    return NULL;
}

static struct pdb_error *write_text_sample(struct traces *traces, pdb_id label_set, pdb_sum value)
{
    struct pdb_out *out = traces->report.context->out;
    pdb_strs *lines = &traces->label_lines[label_set];
    if (!lines->len)
        PDB_TRY(make_label_lines(traces, traces->report.loaded.profile->catalog.label_sets.items[label_set], lines));
    PDB_TRY(escape_names(traces));

    pdb_out_text(out, rule);
    for (size_t i = 0; i < lines->len; i++)
        pdb_out_str(out, lines->items[i]);
    write_in_margin(out, pdb_str_of(pdb_report_value(&traces->report, value).text));
    for (size_t i = 0; i < traces->stack.len; i++) {
        pdb_out_repeat(out, ' ', (i ? MARGIN : 0) + 3);
        pdb_out_str(out, traces->names.items[traces->stack.items[i].node]);
        pdb_out_text(out, traces->stack.items[i].is_inline ? " (inline)\n" : "\n");
    }
    return NULL;
}

static struct pdb_error *write_json_sample(struct traces *traces, struct pdb_json *json, pdb_id label_set,
                                           pdb_sum value)
{
    pdb_json_object(json, NULL);
    pdb_report_json_value(&traces->report, json, "value", value);

    struct pdb_labels labels = traces->report.loaded.profile->catalog.label_sets.items[label_set];
    pdb_json_array(json, "labels");
    for (size_t i = 0; i < labels.len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "key", labels.items[i].key);
        PDB_TRY(pdb_label_write_json(&traces->units, &labels.items[i], json));
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);

    pdb_json_array(json, "frames");
    for (size_t i = 0; i < traces->stack.len; i++) {
        pdb_json_object(json, NULL);
        pdb_json_str(json, "name", traces->table.nodes.items[traces->stack.items[i].node].label);
        pdb_json_bool(json, "inline", traces->stack.items[i].is_inline);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
    return NULL;
}

/** Writes text if json is NULL. Text, like pprof's, passes over samples without a stack. */
static struct pdb_error *write_samples(struct traces *traces, struct pdb_json *json)
{
    const struct pdb_samples *samples = &traces->report.loaded.profile->samples;
    struct pdb_frames_spec spec = pdb_report_frames_spec(&traces->report, traces->table.options);
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        pdb_sum value = pdb_weight_shown(pdb_sample_weight(samples, i, &spec));
        PDB_TRY(pdb_samples_check_output(traces->report.context, i));
        PDB_TRY(read_stack(traces, key.scope));
        if (json)
            PDB_TRY(write_json_sample(traces, json, key.label_set, value));
        else if (traces->stack.len)
            PDB_TRY(write_text_sample(traces, key.label_set, value));
    }
    return NULL;
}

struct pdb_error *pdb_report_traces(struct pdb_context *context, const pdb_strs *sources)
{
    struct traces traces = {.scratch.arena = context->arena};
    PDB_TRY(pdb_samples_load(context, sources, &traces.report));
    PDB_TRY(pdb_samples_order(&traces.report));
    const struct pdb_profile *profile = traces.units.profile = traces.report.loaded.profile;
    PDB_TRY(pdb_samples_check_stacks(profile));
    struct pdb_node_options *options = pdb_request_options(context->request, &pdb_node_group);
    options->keep_whole_paths = traces.report.as_pprof_does;
    PDB_TRY(pdb_node_table_init(&traces.table, context->arena, &profile->catalog, options));

    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_report_json_header(&traces.report, &json);
        pdb_json_array(&json, "traces");
        PDB_TRY(write_samples(&traces, &json));
        pdb_json_end_array(&json);
        pdb_json_end_object(&json);
        return NULL;
    }
    PDB_TRY(PDB_NEW(context->arena, profile->catalog.label_sets.len, &traces.label_lines));
    PDB_TRY(pdb_report_write_legend(&traces.report));
    PDB_TRY(write_samples(&traces, NULL));
    pdb_out_text(context->out, rule);
    return NULL;
}
