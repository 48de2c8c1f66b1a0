/* The call graph in Graphviz's language, laid out as pprof's is. */
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "query/graph/names.h"
#include "query/graph/tags.h"
#include "query/render/graph.h"

/* Graphviz refuses a string of 16 KiB, and a node wider than 65,535 points. */
enum { MAX_LABEL_BYTES = 2000, MAX_TOOLTIP_BYTES = 8000 };

struct painter {
    const struct pdb_report *report;
    const struct pdb_graph *graph;
    struct pdb_out *out;
    pdb_sum largest_flat;
    bool *shows_tags; /* By vertex number. */
};

static void write_text(struct pdb_out *out, struct pdb_str text, size_t limit)
{
    pdb_escape_dot(out, pdb_str_slice(text, 0, limit));
    if (text.len > limit)
        pdb_out_text(out, "…");
}

static void write_share(const struct painter *painter, pdb_sum value)
{
    pdb_out_printf(painter->out, "%s (%s)", pdb_report_value(painter->report, value).text,
                   pdb_report_bare_percent(painter->report, value).text);
}

struct shade {
    const char *attribute;
    double saturation, lightness;
};
static const struct shade line_shade = {"color", 1, 0.7};
static const struct shade fill_shade = {"fillcolor", 0.1, 0.93};

/* Red for cost and green for savings, fading to grey as they near 0. */
static void write_colour(const struct painter *painter, struct shade shade, pdb_sum value)
{
    const double grey_below = 0.2;
    const double steepness = 0.3;
    double total = fabs((double)painter->report->total);
    double share = total > 0 ? fmin(fabs((double)value) / total, 1) : 0;
    double saturation = shade.saturation * (share < grey_below ? share / grey_below : 1);
    double strong = shade.lightness;
    double weak = shade.lightness * (1 - saturation * pow(share, steepness));
    double blue = shade.lightness * (1 - saturation);
    pdb_out_printf(painter->out, " %s=\"#%02x%02x%02x\"", shade.attribute,
                   (unsigned)(255 * (value < 0 ? weak : strong)), (unsigned)(255 * (value < 0 ? strong : weak)),
                   (unsigned)(255 * blue));
}

static struct pdb_error *write_legend(const struct pdb_graph_report *view, struct pdb_out *out)
{
    struct pdb_str program = pdb_report_program(&view->report);
    pdb_strs lines = {0};
    PDB_TRY(pdb_graph_report_heading(view, &lines));
    pdb_out_text(out, "digraph \"");
    write_text(out, program.len ? program : PDB_STR("unnamed"), MAX_LABEL_BYTES);
    pdb_out_text(out, "\" {\nnode [style=filled fillcolor=\"#f8f8f8\"]\nsubgraph cluster_L { \"");
    write_text(out, lines.items[0], MAX_LABEL_BYTES);
    pdb_out_text(out, "\" [shape=box fontsize=16 label=\"");
    for (size_t i = 0; i < lines.len; i++) {
        write_text(out, lines.items[i], MAX_LABEL_BYTES);
        pdb_out_text(out, "\\l");
    }
    pdb_out_text(out, "\\lSee https://git.io/JfYMW for how to read the graph\\l\"");
    if (program.len) {
        pdb_out_text(out, " tooltip=\"");
        write_text(out, program, MAX_LABEL_BYTES);
        pdb_out_char(out, '"');
    }
    pdb_out_text(out, "] }\n");
    return NULL;
}

/* One line for each part of the name, which keeps the boxes narrow. */
static void write_function(struct pdb_out *out, struct pdb_str name)
{
    static const struct {
        const char *from, *to;
    } replacements[] = {{"::", "\\n"}, {"[...]", "[…]"}, {".", "\\n"}};
    struct pdb_str shown = pdb_str_slice(name, 0, MAX_LABEL_BYTES);
    size_t written = 0;
    for (size_t at = 0; at < shown.len; at = PDB_MAX(at + 1, written)) {
        for (size_t i = 0; i < PDB_COUNT_OF(replacements) && at >= written; i++) {
            if (!pdb_str_starts_with(pdb_str_slice(shown, at, shown.len), pdb_str_of(replacements[i].from)))
                continue;
            pdb_escape_dot(out, pdb_str_slice(shown, written, at));
            pdb_out_text(out, replacements[i].to);
            written = at + strlen(replacements[i].from);
        }
    }
    write_text(out, pdb_str_slice(name, written, name.len), MAX_LABEL_BYTES - written);
    pdb_out_text(out, "\\n");
}

static struct pdb_error *write_name(const struct painter *painter, const struct pdb_node *node)
{
    if (node->address)
        pdb_out_printf(painter->out, "%016llx\\n", (unsigned long long)node->address);
    struct pdb_str name;
    PDB_TRY(pdb_name_shorten(painter->graph->arena, node->name, &name));
    if (name.len)
        write_function(painter->out, name);
    if (name.len && !node->line && !node->file.len)
        return NULL;
    struct pdb_node place = {.object = node->object, .line = node->line, .column = node->column};
    if (node->file.len)
        place.file = pdb_str_base_name(node->file);
    PDB_TRY(pdb_node_set_label(painter->graph->arena, &place));
    write_text(painter->out, place.label, MAX_LABEL_BYTES);
    pdb_out_text(painter->out, "\\n");
    return NULL;
}

static struct pdb_error *write_vertex(const struct painter *painter, const struct pdb_vertex *vertex)
{
    struct pdb_out *out = painter->out;
    pdb_sum flat = pdb_weight_shown(vertex->flat);
    pdb_sum cum = pdb_weight_shown(vertex->cum);
    pdb_out_printf(out, "N%u [label=\"", vertex->number);
    PDB_TRY(write_name(painter, vertex->node));
    if (flat)
        write_share(painter, flat);
    else
        pdb_out_char(out, '0');
    if (cum != flat) {
        pdb_out_text(out, flat ? "\\nof " : " of ");
        write_share(painter, cum);
    }
    double growth = flat ? ceil(16 * sqrt((double)pdb_sum_abs(flat) / (double)painter->largest_flat)) : 0;
    pdb_out_printf(out, "\" id=\"node%u\" fontsize=%d shape=box tooltip=\"", vertex->number, 8 + (int)growth);
    write_text(out, vertex->node->label, MAX_TOOLTIP_BYTES);
    pdb_out_printf(out, " (%s)\"", pdb_report_value(painter->report, cum).text);
    write_colour(painter, line_shade, cum);
    write_colour(painter, fill_shade, cum);
    pdb_out_text(out, "]\n");
    return NULL;
}

/* Writes nothing, and returns false, for a tag whose value is 0. */
static bool write_tag(const struct painter *painter, const struct pdb_vertex *vertex, const struct pdb_tag *tag,
                      const char *parent_id, const char *id)
{
    struct pdb_out *out = painter->out;
    pdb_sum value = pdb_weight_shown(vertex->out.len ? tag->flat : tag->cum);
    if (value == 0)
        return false;
    pdb_out_printf(out, "%s [label = \"", id);
    for (size_t i = 0; i < tag->lines.len; i++) {
        pdb_out_text(out, i ? "\\n" : "");
        write_text(out, tag->lines.items[i], MAX_LABEL_BYTES);
    }
    if (!tag->lines.len)
        write_text(out, tag->name, MAX_LABEL_BYTES);
    struct pdb_short_text weight = pdb_report_value(painter->report, value);
    pdb_out_printf(out, "\" id=\"%s\" fontsize=8 shape=box3d tooltip=\"%s\"]\n", id, weight.text);
    pdb_out_printf(out, "%s -> %s [label=\" %s\" weight=100 tooltip=\"%s\" labeltooltip=\"%s\"", parent_id, id,
                   weight.text, weight.text, weight.text);
    pdb_out_text(out, !tag->lines.len && value != pdb_weight_shown(tag->flat) ? " style=\"dotted\"]\n" : "]\n");
    painter->shows_tags[vertex->number] = true;
    return true;
}

static struct pdb_error *write_size_tags(const struct painter *painter, const struct pdb_vertex *vertex,
                                         pdb_id label_id, const char *parent_id)
{
    pdb_tags tags;
    PDB_TRY(pdb_tags_top_sizes(painter->graph, vertex, label_id, &tags));
    for (size_t i = 0; i < tags.len; i++) {
        char id[80];
        snprintf(id, sizeof id, "N%s_%zu", parent_id, i);
        write_tag(painter, vertex, &tags.items[i], parent_id, id);
    }
    return NULL;
}

static struct pdb_error *write_tags(const struct painter *painter, const struct pdb_vertex *vertex)
{
    char vertex_id[16];
    snprintf(vertex_id, sizeof vertex_id, "N%u", vertex->number);
    pdb_tags tags;
    PDB_TRY(pdb_tags_top_labels(painter->graph, vertex, &tags));
    for (size_t i = 0; i < tags.len; i++) {
        char id[48];
        snprintf(id, sizeof id, "%s_%zu", vertex_id, i);
        if (write_tag(painter, vertex, &tags.items[i], vertex_id, id))
            PDB_TRY(write_size_tags(painter, vertex, tags.items[i].label_id, id));
    }
    return write_size_tags(painter, vertex, 0, vertex_id);
}

/* An attribute from 1, which is the default, to 1 + steps. */
static void write_grade(const struct painter *painter, const char *attribute, pdb_sum value, int steps)
{
    pdb_sum grade = pdb_sum_abs(value * steps / painter->report->total);
    if (grade)
        pdb_out_printf(painter->out, " %s=%d", attribute, 1 + (int)PDB_MIN(grade, steps));
}

static void write_edge_tooltip(const struct painter *painter, const char *attribute, const struct pdb_edge *edge)
{
    pdb_out_printf(painter->out, " %s=\"", attribute);
    write_text(painter->out, edge->caller->node->label, MAX_TOOLTIP_BYTES);
    pdb_out_text(painter->out, edge->is_residual ? " ... " : " -> ");
    write_text(painter->out, edge->callee->node->label, MAX_TOOLTIP_BYTES);
    pdb_out_printf(painter->out, " (%s)\"", pdb_report_value(painter->report, pdb_weight_shown(edge->weight)).text);
}

static void write_edge(const struct painter *painter, const struct pdb_edge *edge)
{
    pdb_sum weight = pdb_weight_shown(edge->weight);
    pdb_out_printf(painter->out, "N%u -> N%u [label=\" %s%s\"", edge->caller->number, edge->callee->number,
                   pdb_report_value(painter->report, weight).text, edge->is_inline ? "\\n (inline)" : "");
    if (painter->report->total) {
        write_grade(painter, "weight", weight, 100);
        write_grade(painter, "penwidth", weight, 5);
        write_colour(painter, line_shade, weight);
    }
    write_edge_tooltip(painter, "tooltip", edge);
    write_edge_tooltip(painter, "labeltooltip", edge);
    pdb_out_text(painter->out, edge->is_residual ? " style=\"dotted\"" : "");
    pdb_out_text(painter->out, painter->shows_tags[edge->caller->number] ? " minlen=2]\n" : "]\n");
}

struct pdb_error *pdb_graph_write_dot(const struct pdb_graph_report *view, struct pdb_out *out)
{
    const struct pdb_graph *graph = &view->graph;
    struct painter painter = {.report = &view->report, .graph = graph, .out = out};
    PDB_TRY(PDB_NEW(graph->arena, graph->listed.len + 1, &painter.shows_tags));
    for (size_t i = 0; i < graph->listed.len; i++) {
        pdb_sum flat = pdb_sum_abs(pdb_weight_shown(graph->listed.items[i]->flat));
        painter.largest_flat = PDB_MAX(painter.largest_flat, flat);
    }
    PDB_TRY(write_legend(view, out));
    for (size_t i = 0; i < graph->listed.len && !pdb_out_failed(out); i++) {
        PDB_TRY(write_vertex(&painter, graph->listed.items[i]));
        PDB_TRY(write_tags(&painter, graph->listed.items[i]));
    }
    for (size_t i = 0; i < graph->edges.len && !pdb_out_failed(out); i++)
        if (graph->edges.items[i].caller->number)
            write_edge(&painter, &graph->edges.items[i]);
    pdb_out_text(out, "}\n");
    return NULL;
}
