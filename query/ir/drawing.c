#include "query/ir/drawing.h"

#include <inttypes.h>

#include "base/escape.h"
#include "query/ir/phase.h"
#include "query/ir/roles.h"
#include "query/render/graphviz.h"

#include "schema/term_text.h"

enum {
    MAX_LABEL = 48,
    MAX_TITLE = 200,
    MAX_TOOLTIP = 2000,
    MAX_NODES_WITH_TOOLTIPS = 2000,
    MAX_EDGES_WITH_FULL_EFFORT = 200
};
#define MAX_TIMEOUT (10 * PDB_MINUTE)

const char *const pdb_drawing_formats[] = {"text", "json", "dot", "svg", "png", NULL};

static const struct {
    const char *shape, *fill;
} node_styles[] = {
    [PDB_ROLE_VALUE] = {"style=\"filled,rounded\"", "#dcebfa"},
    [PDB_ROLE_CONSTANT] = {"style=\"filled,rounded\" fontsize=10", "#ffffff"},
    [PDB_ROLE_STATE] = {"shape=note style=filled fontsize=9 fontcolor=\"#555555\"", "#eeeeee"},
    [PDB_ROLE_FLOW] = {"style=filled", "#fbd9d3"},
    [PDB_ROLE_EFFECT] = {"style=filled", "#fdeec4"},
};

/* Kinds of edges differ in line as well as in colour. */
static const struct {
    const char *line, *color;
} edge_styles[] = {
    [PDB_EDGE_DATA] = {"", "#2b6cb0"},
    [PDB_EDGE_CONTROL] = {" penwidth=2.2 weight=8", "#c0392b"},
    [PDB_EDGE_LOOP] = {" penwidth=2.2 style=dashed dir=back", "#c0392b"},
    [PDB_EDGE_MEMORY] = {" style=dashed", "#7d3c98"},
    [PDB_EDGE_STATE] = {" style=dotted arrowhead=empty", "#888888"},
    [PDB_EDGE_OTHER] = {" style=dashed arrowhead=empty", "#888888"},
};

static const struct {
    const char *sign, *fill, *color;
} mark_styles[] = {
    [PDB_MARK_NONE] = {"", "#ffffff", "#999999"},     [PDB_MARK_CHOSEN] = {"", NULL, "#000000"},
    [PDB_MARK_ADDED] = {"+", "#fbdfc2", "#c55a00"},   [PDB_MARK_REMOVED] = {"\xe2\x88\x92", "#cbe0f1", "#2b7bba"},
    [PDB_MARK_CHANGED] = {"~", "#f3d1e6", "#8e2f6b"},
};

struct pen {
    struct pdb_out *out;
    const struct pdb_drawing *drawing;
    struct pdb_ir_texts texts;
};

/** Graphviz then gets fewer rounds, and places the labels of edges last: that turns minutes into seconds. */
static bool is_large(const struct pdb_drawing *drawing)
{
    return drawing->edges.len > MAX_EDGES_WITH_FULL_EFFORT;
}

/** Cuts a long text between two characters. */
static void write_clipped(struct pdb_out *out, struct pdb_str text, size_t limit)
{
    size_t length = PDB_MIN(text.len, limit);
    while (length && length < text.len && ((uint8_t)text.data[length] & 0xc0) == 0x80)
        length--;
    pdb_escape_dot(out, pdb_str_slice(text, 0, length));
    pdb_out_text(out, length < text.len ? "..." : "");
}

static void write_tooltip(struct pen *pen, const struct pdb_term *node)
{
    const struct pdb_terms *terms = pen->texts.terms;
    const struct pdb_term *properties = pdb_term_part(terms, node, PDB_NODE_PROPERTIES);
    struct pdb_out *text = &pen->texts.buffer;
    pdb_out_str(text, pdb_node_class_name(terms, node));
    for (size_t i = 0; i < properties->part_count && text->buffer.len < MAX_TOOLTIP; i += 2) {
        pdb_out_char(text, '\n');
        pdb_out_str(text, pdb_term_part(terms, properties, i)->text);
        pdb_out_text(text, " = ");
        pdb_term_write(text, terms, pdb_term_part(terms, properties, i + 1), PDB_DETAIL_SHORT);
    }
    pdb_out_text(pen->out, " tooltip=\"");
    write_clipped(pen->out, pdb_ir_take(&pen->texts), MAX_TOOLTIP);
    pdb_out_char(pen->out, '"');
}

/** A node's name in DOT. Ids are unique only within a graph. */
static void write_name(struct pen *pen, pdb_id drawn)
{
    const struct pdb_drawn_node *node = &pen->drawing->nodes.items[drawn];
    int64_t id = pdb_ir_node_id(node->graph, node->index);
    pdb_out_text(pen->out, node->graph == pen->drawing->graph ? "n" : "old");
    pdb_out_int(pen->out, (uint32_t)id);
}

static void write_node(struct pen *pen, pdb_id drawn)
{
    const struct pdb_drawn_node *node = &pen->drawing->nodes.items[drawn];
    const struct pdb_term *term = pdb_ir_node(node->graph, node->index);
    enum pdb_node_role role = pdb_node_role(pen->texts.terms, term);
    bool is_filled_by_mark = pen->drawing->is_diff && mark_styles[node->mark].fill;
    pdb_out_text(pen->out, "  ");
    write_name(pen, drawn);
    pdb_out_printf(pen->out, " [label=\"%s%" PRId64 " ", mark_styles[node->mark].sign, term->numbers[PDB_NODE_ID]);
    write_clipped(pen->out, pdb_ir_label(&pen->texts, term), MAX_LABEL);
    pdb_out_printf(pen->out, "\" %s fillcolor=\"%s\" color=\"%s\"%s", node_styles[role].shape,
                   is_filled_by_mark ? mark_styles[node->mark].fill : node_styles[role].fill,
                   mark_styles[node->mark].color, node->mark == PDB_MARK_NONE ? "" : " penwidth=2");
    if (pen->drawing->nodes.len <= MAX_NODES_WITH_TOOLTIPS)
        write_tooltip(pen, term);
    pdb_out_text(pen->out, "]\n");
}

/** Names that say no more than the line does are left out. */
static bool needs_label(enum pdb_edge_role role, struct pdb_str name)
{
    if (role == PDB_EDGE_CONTROL)
        return !pdb_str_is(name, "next") && !pdb_str_is(name, "ends");
    return role == PDB_EDGE_DATA && !pdb_str_is(name, "value");
}

static void write_edge(struct pen *pen, const struct pdb_drawn_edge *drawn)
{
    enum pdb_edge_role role = pdb_edge_role(drawn->graph, drawn->edge);
    const char *color = pen->drawing->is_diff ? mark_styles[drawn->mark].color : edge_styles[role].color;
    struct pdb_str name = pdb_edge_name(pen->texts.terms, drawn->edge);
    pdb_out_text(pen->out, "  ");
    write_name(pen, drawn->from);
    pdb_out_text(pen->out, " -> ");
    write_name(pen, drawn->to);
    pdb_out_printf(pen->out, " [color=\"%s\" fontcolor=\"%s\"%s %s=\" ", color, color, edge_styles[role].line,
                   !needs_label(role, name) ? "tooltip"
                   : is_large(pen->drawing) ? "xlabel"
                                            : "label");
    if (pdb_str_ends_with(name, PDB_STR("Successor")) && name.len > strlen("Successor"))
        name.len -= strlen("Successor");
    if (role != PDB_EDGE_DATA || !pdb_str_is(name, "values"))
        write_clipped(pen->out, name, MAX_LABEL);
    if (drawn->edge->index != PDB_NO_ID)
        pdb_out_printf(pen->out, "[%" PRIu32 "]", drawn->edge->index);
    pdb_out_text(pen->out, "\"]\n");
}

static pdb_id block_of(const struct pdb_drawing *drawing, pdb_id drawn)
{
    const struct pdb_drawn_node *node = &drawing->nodes.items[drawn];
    return node->graph == drawing->graph ? node->graph->block_of[node->index] : PDB_NO_ID;
}

static int compare_by_block(const void *left, const void *right, void *drawing)
{
    pdb_id a = *(const pdb_id *)left, b = *(const pdb_id *)right;
    int order = PDB_COMPARE(block_of(drawing, a), block_of(drawing, b));
    return order ? order : PDB_COMPARE(a, b);
}

static struct pdb_error *write_nodes(struct pen *pen, struct pdb_arena *arena, bool with_blocks)
{
    const struct pdb_drawing *drawing = pen->drawing;
    pdb_id *order;
    PDB_TRY(PDB_NEW(arena, drawing->nodes.len, &order));
    for (pdb_id i = 0; i < drawing->nodes.len; i++)
        order[i] = i;
    if (with_blocks)
        PDB_SORT(order, drawing->nodes.len, compare_by_block, drawing);
    pdb_id open = PDB_NO_ID;
    for (size_t i = 0; i < drawing->nodes.len; i++) {
        pdb_id block = with_blocks ? block_of(drawing, order[i]) : PDB_NO_ID;
        pdb_out_text(pen->out, block != open && open != PDB_NO_ID ? "}\n" : "");
        if (block != open && block != PDB_NO_ID)
            pdb_out_printf(pen->out,
                           "subgraph cluster_%" PRIu32 " {\n  label=\"B%" PRId64 "\" labeljust=l fontsize=10 "
                           "fontcolor=\"#666666\" style=\"filled,rounded\" fillcolor=\"#f7f7f4\" color=\"#cccccc\"\n",
                           block, pdb_ir_block_id(drawing->graph, block));
        open = block;
        write_node(pen, order[i]);
    }
    pdb_out_text(pen->out, open != PDB_NO_ID ? "}\n" : "");
    return NULL;
}

static struct pdb_error *write_dot(struct pdb_arena *arena, const struct pdb_drawing *drawing,
                                   const struct pdb_ir_view_options *options, struct pdb_out *out)
{
    struct pen pen = {out, drawing, {.terms = drawing->graph->terms, .buffer.arena = arena}};
    pdb_out_text(out, "digraph ir {\n  label=\"");
    write_clipped(out, drawing->title, MAX_TITLE);
    pdb_out_text(out, "\" labelloc=t fontname=Helvetica fontsize=12 nodesep=0.25 ranksep=0.25 pad=0.1 \n"
                      "  node [shape=box fontname=Helvetica fontsize=11 height=0.28 width=0.4 margin=\"0.09,0.03\"]\n"
                      "  edge [fontname=Helvetica fontsize=9 arrowsize=0.6]\n");
    pdb_out_text(out, "  newrank=true\n"); /* The old ranking fails on some graphs with clusters. */
    if (is_large(drawing))
        pdb_out_text(out, "  nslimit=2 mclimit=0.5 ranksep=0.45\n");
    PDB_TRY(write_nodes(&pen, arena, !options->hide_blocks));
    for (size_t i = 0; i < drawing->edges.len; i++)
        write_edge(&pen, &drawing->edges.items[i]);
    pdb_out_text(out, "}\n");
    return pen.texts.error;
}

bool pdb_drawing_is_wanted(const struct pdb_context *context)
{
    return !pdb_request_format_is(context->request, "text") && !pdb_request_format_is(context->request, "json");
}

struct pdb_error *pdb_drawing_write(struct pdb_context *context, const struct pdb_drawing *drawing, const char *advice)
{
    const struct pdb_ir_view_options *options = pdb_request_options(context->request, &pdb_ir_view_group);
    if (options->timeout <= 0 || options->timeout > MAX_TIMEOUT)
        return pdb_error_new(PDB_USAGE, "--timeout must be above 0 and at most 10m");
    if (pdb_request_format_is(context->request, "dot"))
        return write_dot(context->arena, drawing, options, context->out);

    struct pdb_out collected = {.arena = context->arena};
    struct pdb_str dot;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = write_dot(context->arena, drawing, options, &collected);
    PDB_TRY(pdb_out_take(&collected, &dot));
    if (!err)
        err = pdb_graphviz_render(context->arena, dot, context->request->format, options->timeout, context->out);
    if (!err)
        return NULL;
    return pdb_error_new(pdb_error_code(err), "cannot draw %zu nodes: %s%s%s", drawing->nodes.len,
                         pdb_error_message(err), pdb_error_code(err) == PDB_TOO_LARGE ? "; " : "",
                         pdb_error_code(err) == PDB_TOO_LARGE ? advice : "");
}
