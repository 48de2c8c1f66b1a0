/* profdb findings */
#include <inttypes.h>

#include "query/regress/rule.h"
#include "query/render/table.h"
#include "query/select/source.h"

static const char *delivery_name(enum pdb_delivery delivery)
{
    return delivery == PDB_DELIVERY_PENDING ? "pending" : delivery == PDB_DELIVERY_DONE ? "posted" : "none";
}

/** Whether the finding's rule covers one of these series; along a label, one of the point at which it starts. */
static struct pdb_error *concerns(struct pdb_arena *arena, const struct pdb_stored_finding *finding,
                                  const pdb_series_list *series, bool *out)
{
    pdb_selector selector = {0};
    PDB_TRY(pdb_selector_parse(arena, finding->source, &selector));
    *out = false;
    for (size_t i = 0; i < series->len && !*out; i++) {
        struct pdb_labels labels = series->items[i].labels;
        *out = !finding->axis.len || pdb_str_equal(pdb_labels_text(labels, finding->axis), finding->point);
        /* A label that the series lacks may be on its samples. */
        for (size_t k = 0; k < selector.len && *out; k++)
            if (pdb_labels_find(labels, selector.items[k].key))
                PDB_TRY(pdb_matcher_test(&selector.items[k], labels, out));
    }
    return NULL;
}

static struct pdb_error *find_series(struct pdb_arena *arena, struct pdb_store *store, struct pdb_str source,
                                     pdb_series_list *out)
{
    struct pdb_source parsed;
    size_t kept = 0;
    PDB_TRY(pdb_source_parse(arena, (struct pdb_origin){0}, source, &parsed));
    if (parsed.kind != PDB_SOURCE_SERIES)
        return pdb_error_new(PDB_USAGE, "%s is %s; findings belong to stored series, so give a selector",
                             parsed.text.data, parsed.kind == PDB_SOURCE_PATH ? "a path" : "one profile");
    PDB_TRY(pdb_store_series(store, arena, out));
    for (size_t i = 0; i < out->len; i++) {
        bool passes;
        PDB_TRY(pdb_selector_test(&parsed.selector, out->items[i].labels, &passes));
        if (passes)
            out->items[kept++] = out->items[i];
    }
    out->len = kept;
    return kept ? NULL
                : pdb_error_new(PDB_NOT_FOUND, "no series matches %.*s; see `profdb labels`", PDB_STR_ARG(source));
}

static struct pdb_error *select_findings(struct pdb_context *context, pdb_stored_findings *out)
{
    const pdb_strs *sources = &context->request->arguments[0];
    const struct pdb_window *window = pdb_request_options(context->request, &pdb_window_group);
    struct pdb_range range = pdb_window_range(window);
    struct pdb_store *store;
    pdb_series_list series = {0};
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_findings_list(store, context->arena, out));
    if (sources->len)
        PDB_TRY(find_series(context->arena, store, sources->items[0], &series));
    size_t kept = 0;
    for (size_t i = 0; i < out->len && (!window->last || kept < (size_t)window->last); i++) {
        bool is_wanted = out->items[i].time >= range.from && out->items[i].time < range.to;
        if (is_wanted && sources->len)
            PDB_TRY(concerns(context->arena, &out->items[i], &series, &is_wanted));
        if (is_wanted)
            out->items[kept++] = out->items[i];
    }
    out->len = kept;
    return NULL;
}

static void write_json(struct pdb_out *out, const pdb_stored_findings *findings)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "findings");
    for (size_t i = 0; i < findings->len; i++) {
        pdb_json_object(&json, NULL);
        pdb_stored_finding_write_json(&json, &findings->items[i]);
        pdb_json_text(&json, "webhook", delivery_name(findings->items[i].delivery));
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *run(struct pdb_context *context)
{
    pdb_stored_findings findings;
    PDB_TRY(select_findings(context, &findings));
    if (pdb_request_format_is(context->request, "json")) {
        write_json(context->out, &findings);
        return NULL;
    }
    if (findings.len == 0) {
        pdb_out_text(context->out, "No findings. They come from the rules of `profdb serve --watch`.\n");
        return NULL;
    }
    const struct pdb_column columns[] = {
        {PDB_STR("id"), PDB_ALIGN_RIGHT},    {PDB_STR("found"), PDB_ALIGN_LEFT},   {PDB_STR("webhook"), PDB_ALIGN_LEFT},
        {PDB_STR("source"), PDB_ALIGN_LEFT}, {PDB_STR("finding"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (const struct pdb_stored_finding *row = findings.items; row < findings.items + findings.len; row++) {
        pdb_table_printf(&table, "%" PRId64, row->id);
        pdb_table_printf(&table, "%s", pdb_time_text_in_seconds(row->found).text);
        pdb_table_printf(&table, "%s", delivery_name(row->delivery));
        pdb_table_add(&table, row->source);
        pdb_table_add(&table, row->summary);
    }
    return pdb_table_write(&table, context->out);
}

const struct pdb_command pdb_findings_command = {
    .name = "findings",
    .topic = PDB_TOPIC_COMPARE,
    .summary = "List what the daemon's rules have found, the newest first",
    .description = "SOURCE is a selector of series. A range applies to the time at which a change starts, and --last "
                   "counts findings.",
    .examples = {"profdb findings", "profdb findings 'shop{version=\"1.2.0\"}' --json"},
    .arguments = {{.name = "SOURCE", .parameter = "source", .is_optional = true}},
    .groups = {&pdb_window_group},
    .run = run,
};
