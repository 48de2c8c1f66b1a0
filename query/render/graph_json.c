/* top, tree and graph as JSON. */
#include "query/render/graph.h"

static struct pdb_json begin(const struct pdb_graph_report *view, const char *list_key)
{
    struct pdb_json json = {.out = view->report.context->out};
    pdb_json_object(&json, NULL);
    pdb_report_json_header(&view->report, &json);
    pdb_json_int(&json, "omitted", view->graph.dropped_vertices + view->graph.candidates - view->graph.listed.len);
    pdb_json_array(&json, list_key);
    return json;
}

static void end(struct pdb_json *json)
{
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_vertex(const struct pdb_report *report, struct pdb_json *json, const struct pdb_vertex *vertex)
{
    pdb_json_str(json, "name", vertex->node->label);
    pdb_report_json_value(report, json, "flat", pdb_weight_shown(vertex->flat));
    pdb_report_json_value(report, json, "cum", pdb_weight_shown(vertex->cum));
    if (vertex->node->file.len)
        pdb_json_str(json, "file", vertex->node->file);
    if (vertex->node->line)
        pdb_json_int(json, "line", vertex->node->line);
    enum pdb_inlining inlining = pdb_vertex_inlining(vertex);
    if (inlining != PDB_NEVER_INLINED)
        pdb_json_text(json, "inlined", inlining == PDB_ALWAYS_INLINED ? "always" : "sometimes");
}

static void write_edge(const struct pdb_report *report, struct pdb_json *json, const struct pdb_edge *edge)
{
    pdb_report_json_value(report, json, "weight", pdb_weight_shown(edge->weight));
    pdb_json_bool(json, "residual", edge->is_residual);
    pdb_json_bool(json, "inline", edge->is_inline);
}

struct pdb_error *pdb_top_write_json(const struct pdb_graph_report *view)
{
    struct pdb_json json = begin(view, "rows");
    for (size_t i = 0; i < view->graph.listed.len; i++) {
        pdb_json_object(&json, NULL);
        write_vertex(&view->report, &json, view->graph.listed.items[i]);
        pdb_json_end_object(&json);
    }
    end(&json);
    return NULL;
}

static void write_neighbours(const struct pdb_report *report, struct pdb_json *json, const char *key,
                             const struct pdb_vertex *vertex, struct pdb_edge_list edges)
{
    pdb_json_array(json, key);
    for (size_t i = 0; i < edges.len; i++) {
        const struct pdb_edge *edge = edges.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "name", (edge->caller == vertex ? edge->callee : edge->caller)->node->label);
        write_edge(report, json, edge);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

struct pdb_error *pdb_tree_write_json(const struct pdb_graph_report *view, struct pdb_regex *pattern)
{
    bool *is_shown;
    PDB_TRY(pdb_graph_report_match(view, pattern, &is_shown));
    struct pdb_json json = begin(view, "rows");
    for (size_t i = 0; i < view->graph.listed.len; i++) {
        const struct pdb_vertex *vertex = view->graph.listed.items[i];
        if (!is_shown[i])
            continue;
        pdb_json_object(&json, NULL);
        write_vertex(&view->report, &json, vertex);
        write_neighbours(&view->report, &json, "callers", vertex, vertex->in);
        write_neighbours(&view->report, &json, "callees", vertex, vertex->out);
        pdb_json_end_object(&json);
    }
    end(&json);
    return NULL;
}

struct pdb_error *pdb_graph_write_json(const struct pdb_graph_report *view)
{
    struct pdb_json json = begin(view, "nodes");
    for (size_t i = 0; i < view->graph.listed.len; i++) {
        pdb_json_object(&json, NULL);
        pdb_json_int(&json, "id", view->graph.listed.items[i]->number);
        write_vertex(&view->report, &json, view->graph.listed.items[i]);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_array(&json, "edges");
    for (size_t i = 0; i < view->graph.edges.len; i++) {
        const struct pdb_edge *edge = &view->graph.edges.items[i];
        if (!edge->caller->number || !edge->callee->number)
            continue;
        pdb_json_object(&json, NULL);
        pdb_json_int(&json, "from", edge->caller->number);
        pdb_json_int(&json, "to", edge->callee->number);
        write_edge(&view->report, &json, edge);
        pdb_json_end_object(&json);
    }
    end(&json);
    return NULL;
}
