/* From a request's options to a trimmed call graph, and the lines that say what was trimmed. */
#include "query/report/graph_report.h"

#include "query/no_match.h"

enum { DEFAULT_NODE_COUNT = 80 };

struct trim_options {
    bool cum, trim;
    int64_t node_count;
    double node_fraction, edge_fraction;
};

#define FIELD(name) offsetof(struct trim_options, name)
static const struct pdb_option trim_options[] = {
    {"cum", .help = "Sort by cum, not by flat", .parse = pdb_parse_switch, .field = FIELD(cum)},
    {"nodecount", "N", "Show at most this many nodes, or all for 0. The default is 80, and all in top",
     .parse = pdb_parse_count, .field = FIELD(node_count)},
    {"nodefraction", "F", "Hide nodes whose cum is below this part of the whole", "0.005", pdb_parse_number,
     .field = FIELD(node_fraction)},
    {"edgefraction", "F", "Hide edges below this part of the whole", "0.001", pdb_parse_number,
     .field = FIELD(edge_fraction)},
    {"trim", .help = "Apply the three limits above; --trim=false shows everything", .fallback = "true",
     .parse = pdb_parse_switch, .field = FIELD(trim)},
};

const struct pdb_option_group pdb_trim_group = PDB_OPTION_GROUP("Order and size", trim_options, struct trim_options);

struct shape_options {
    bool call_tree, drop_negative;
};

static const struct pdb_option shape_options[] = {
    {"call-tree", .help = "In a graph or in callgrind's format, give each call path nodes of its own",
     .parse = pdb_parse_switch, .field = offsetof(struct shape_options, call_tree)},
    {"drop-negative", .help = "Hide nodes that cost less than in the base", .parse = pdb_parse_switch,
     .field = offsetof(struct shape_options, drop_negative)},
};

const struct pdb_option_group pdb_shape_group = PDB_OPTION_GROUP("Call graph", shape_options, struct shape_options);

static void apply_options(const struct pdb_request *request, enum pdb_graph_use use, struct pdb_graph_spec *spec)
{
    const struct shape_options *shape = pdb_request_options(request, &pdb_shape_group);
    const struct trim_options *trim = pdb_request_options(request, &pdb_trim_group);
    spec->is_drawn = use == PDB_FOR_PICTURE;
    spec->only_inlining = use == PDB_FOR_TOP;
    spec->call_tree = shape && shape->call_tree && (use == PDB_FOR_PICTURE || use == PDB_FOR_CALLGRIND);
    spec->drop_negative = shape && shape->drop_negative;
    spec->by_cum = trim && trim->cum;
    if (!trim || !trim->trim || use == PDB_FOR_PEEK || use == PDB_FOR_CALLGRIND)
        return;
    spec->node_count =
        use == PDB_FOR_TOP || pdb_request_has(request, "nodecount") ? trim->node_count : DEFAULT_NODE_COUNT;
    spec->node_fraction = trim->node_fraction;
    spec->edge_fraction = trim->edge_fraction;
}

struct pdb_error *pdb_graph_report_load(struct pdb_context *context, const pdb_strs *sources, enum pdb_graph_use use,
                                        struct pdb_graph_report *out)
{
    struct pdb_needs needs = {.all_labels = use == PDB_FOR_PICTURE, .only_nodes = use != PDB_FOR_CALLGRIND};
    PDB_TRY(pdb_report_load(context, sources, &needs, &out->report));
    out->nodes = *(const struct pdb_node_options *)pdb_request_options(context->request, &pdb_node_group);
    if (use == PDB_FOR_CALLGRIND) {
        out->nodes.granularity = PDB_BY_ADDRESSES;
        out->nodes.keep_object = true;
    }
    struct pdb_graph_spec spec = {.frames = pdb_report_frames_spec(&out->report, &out->nodes),
                                  .tag_unit = out->report.unit};
    apply_options(context->request, use, &spec);
    PDB_TRY(pdb_graph_build(context, out->report.loaded.profile, &spec, &out->graph));
    if (out->graph.listed.len)
        pdb_report_choose_unit(&out->report, pdb_graph_smallest(&out->graph), use != PDB_FOR_CALLGRIND);
    return pdb_check_cancelled(context);
}

static struct pdb_error *add_dropped(const struct pdb_report *report, size_t count, const char *thing,
                                     const char *measure, double fraction, pdb_strs *lines)
{
    if (count == 0)
        return NULL;
    struct pdb_str line;
    PDB_TRY(pdb_str_format(report->context->arena, &line, "Dropped %zu %s%s (%s <= %s)", count, thing,
                           PDB_PLURAL(count), measure,
                           pdb_report_value(report, pdb_graph_cutoff(report->total, fraction)).text));
    return PDB_VEC_PUSH(report->context->arena, lines, line);
}

struct pdb_error *pdb_graph_report_heading(const struct pdb_graph_report *view, pdb_strs *lines)
{
    const struct pdb_report *report = &view->report;
    const struct pdb_graph *graph = &view->graph;
    if (graph->spec.is_drawn || !report->options.compact_labels)
        PDB_TRY(pdb_report_legend(report, lines));
    PDB_TRY(pdb_report_filters(report, lines));

    pdb_sum shown = 0;
    for (size_t i = 0; i < graph->listed.len; i++)
        shown += pdb_weight_shown(graph->listed.items[i]->flat);
    struct pdb_str line;
    PDB_TRY(pdb_str_format(graph->arena, &line, "Showing nodes accounting for %s, %s of %s total",
                           pdb_report_value(report, shown).text, pdb_report_bare_percent(report, shown).text,
                           pdb_report_value(report, report->total).text));
    PDB_TRY(PDB_VEC_PUSH(graph->arena, lines, line));
    if (report->total == 0)
        return NULL;

    PDB_TRY(add_dropped(report, graph->dropped_vertices, "node", "cum", graph->spec.node_fraction, lines));
    if (graph->spec.is_drawn)
        PDB_TRY(add_dropped(report, graph->dropped_edges, "edge", "freq", graph->spec.edge_fraction, lines));
    if (graph->listed.len == graph->candidates)
        return NULL;
    PDB_TRY(
        pdb_str_format(graph->arena, &line, "Showing top %zu nodes out of %zu", graph->listed.len, graph->candidates));
    return PDB_VEC_PUSH(graph->arena, lines, line);
}

struct pdb_error *pdb_graph_report_match(const struct pdb_graph_report *view, struct pdb_regex *pattern, bool **out)
{
    const struct pdb_graph *graph = &view->graph;
    bool has_match = !pattern;
    PDB_TRY(PDB_NEW(graph->arena, graph->listed.len, out));
    for (size_t i = 0; i < graph->listed.len; i++) {
        (*out)[i] = true;
        if (pattern)
            PDB_TRY(pdb_regex_match(pattern, graph->listed.items[i]->node->label, &(*out)[i]));
        has_match |= (*out)[i];
    }
    if (has_match)
        return NULL;
    return pdb_no_function_matches(pdb_regex_pattern(pattern));
}
