/* `ir show`: chooses the nodes, then hands them to a writer. */
#include "query/ir/show.h"

#include <inttypes.h>

#include "query/ir/drawing.h"
#include "query/ir/places.h"
#include "query/ir/reports.h"

struct show_options {
    pdb_strs nodes, lines, subgraphs;
    bool summary;
};

#define FIELD(name) offsetof(struct show_options, name)

static const struct pdb_option show_options[] = {
    {.name = "node",
     .value_name = "N",
     .parse = pdb_parse_list,
     .field = FIELD(nodes),
     .flags = PDB_OPTION_REPEATS,
     .help = "Show the neighbourhood of the nodes with these ids"},
    {.name = "line",
     .value_name = "FILE:N",
     .parse = pdb_parse_texts,
     .field = FIELD(lines),
     .flags = PDB_OPTION_REPEATS,
     .help = "Show the neighbourhood of the nodes of this source line, and of the calls inlined there"},
    {.name = "subgraph",
     .value_name = "N",
     .parse = pdb_parse_list,
     .field = FIELD(subgraphs),
     .flags = PDB_OPTION_REPEATS,
     .help = "Show the graph that this node holds as a property; repeat it to go deeper"},
    {.name = "summary",
     .parse = pdb_parse_switch,
     .field = FIELD(summary),
     .help = "Only count the nodes of each class"},
};

const struct pdb_option_group pdb_ir_show_group = PDB_OPTION_GROUP("Choosing nodes", show_options, struct show_options);

static struct pdb_error *find_node(const struct pdb_ir_graph *graph, struct pdb_str text, pdb_id *out)
{
    int64_t id;
    if (!pdb_str_to_int(text, &id))
        return pdb_error_new(PDB_USAGE, "\"%.*s\" is not the id of a node", PDB_STR_ARG(text));
    *out = pdb_ir_find_node(graph, id);
    if (*out == PDB_NO_ID)
        return pdb_error_new(PDB_NOT_FOUND,
                             "this graph has no node %" PRId64 ": `profdb ir ls --node %" PRId64 "` tells which do", id,
                             id);
    return NULL;
}

static struct pdb_error *enter_subgraph(struct pdb_arena *arena, struct pdb_str text, struct pdb_ir_graph *graph)
{
    pdb_id node;
    PDB_TRY(find_node(graph, text, &node));
    const struct pdb_term *properties = pdb_term_part(graph->terms, pdb_ir_node(graph, node), PDB_NODE_PROPERTIES);
    for (size_t i = 1; i < properties->part_count; i += 2)
        if (pdb_term_part(graph->terms, properties, i)->kind == PDB_TERM_GRAPH)
            return pdb_ir_graph_open(arena, graph->terms, properties->parts[i], graph);
    return pdb_error_new(PDB_NOT_FOUND, "node %.*s holds no graph", PDB_STR_ARG(text));
}

struct wanted_line {
    struct pdb_str file;
    int64_t line;
    struct pdb_ir_texts texts;
    pdb_ir_places places;
    bool by_states;
};

/** The user may give more of the file's path than the dump does, or less. */
static bool is_wanted(struct wanted_line *wanted, const struct pdb_ir_place *place)
{
    if (place->frame.line != wanted->line)
        return false;
    pdb_ir_place_write_path(&wanted->texts.buffer, place);
    struct pdb_str path = pdb_ir_take(&wanted->texts);
    struct pdb_str longer = path.len > wanted->file.len ? path : wanted->file;
    struct pdb_str shorter = path.len > wanted->file.len ? wanted->file : path;
    return shorter.len && pdb_str_ends_with(longer, shorter) &&
           (longer.len == shorter.len || longer.data[longer.len - shorter.len - 1] == '/' || shorter.data[0] == '/');
}

static struct pdb_error *comes_from(struct pdb_arena *arena, const struct pdb_ir_graph *graph, size_t node,
                                    struct wanted_line *wanted, bool *out)
{
    struct pdb_ir_place state;
    *out = false;
    for (int interpreter = 0; interpreter < 2; interpreter++) {
        PDB_TRY(pdb_ir_places_of_node(arena, graph, node, interpreter, &wanted->places));
        for (size_t i = 0; i < wanted->places.len && !*out; i++)
            *out = is_wanted(wanted, &wanted->places.items[i]);
    }
    if (wanted->by_states && pdb_ir_place_of_state(graph->terms, pdb_ir_node(graph, node), &state))
        *out = is_wanted(wanted, &state);
    return wanted->texts.error;
}

static struct pdb_error *choose_line(struct pdb_arena *arena, struct pdb_str text, struct pdb_ir_shown *shown)
{
    size_t colon = pdb_str_find_last(text, ':'), count = 0;
    struct wanted_line wanted = {.file = pdb_str_slice(text, 0, colon),
                                 .texts = {.terms = shown->graph->terms, .buffer.arena = arena},
                                 .by_states = !pdb_ir_places_are_known(shown->graph)};
    if (colon == PDB_NOWHERE || !pdb_str_to_int(pdb_str_slice(text, colon + 1, text.len), &wanted.line))
        return pdb_error_new(PDB_USAGE, "--line takes FILE:N, such as Shop.java:11, not \"%.*s\"", PDB_STR_ARG(text));
    for (size_t i = 0; i < shown->graph->node_count; i++) {
        bool is_chosen;
        PDB_TRY(comes_from(arena, shown->graph, i, &wanted, &is_chosen));
        if (is_chosen)
            shown->visibility[i] = PDB_CHOSEN;
        count += is_chosen;
    }
    if (count == 0)
        return pdb_error_new(
            PDB_NOT_FOUND,
            "no node of this graph comes from %.*s: `profdb ir source %.*s` lists the lines that have some",
            PDB_STR_ARG(text), PDB_STR_ARG(shown->heading->id));
    return NULL;
}

static struct pdb_error *choose_nodes(struct pdb_context *context, const struct show_options *options,
                                      struct pdb_ir_shown *shown)
{
    const struct pdb_ir_view_options *view = pdb_request_options(context->request, &pdb_ir_view_group);
    PDB_TRY(PDB_NEW(context->arena, shown->graph->node_count, &shown->visibility));
    for (size_t i = 0; i < options->nodes.len; i++) {
        pdb_id node;
        PDB_TRY(find_node(shown->graph, options->nodes.items[i], &node));
        shown->visibility[node] = PDB_CHOSEN;
    }
    for (size_t i = 0; i < options->lines.len; i++)
        PDB_TRY(choose_line(context->arena, options->lines.items[i], shown));
    if (options->nodes.len || options->lines.len)
        return pdb_ir_view_around(context->arena, shown->graph, view, shown->visibility);
    for (size_t i = 0; i < shown->graph->node_count; i++)
        shown->visibility[i] = pdb_ir_view_hides(view, shown->graph, i) ? PDB_HIDDEN : PDB_SHOWN;
    return NULL;
}

static int compare_counts(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_class_count *a = left, *b = right;
    return a->count != b->count ? PDB_COMPARE(b->count, a->count) : pdb_str_compare(a->name, b->name);
}

static struct pdb_error *count_classes(struct pdb_arena *arena, struct pdb_ir_shown *shown)
{
    struct pdb_str_interner names = {0};
    for (size_t i = 0; i < shown->graph->node_count; i++) {
        if (shown->visibility[i] == PDB_HIDDEN)
            continue;
        struct pdb_str name = pdb_node_class_name(shown->graph->terms, pdb_ir_node(shown->graph, i));
        pdb_id id;
        PDB_TRY(pdb_intern_str(arena, &names, name, &id));
        if (id == shown->classes.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &shown->classes, (struct pdb_class_count){.name = name}));
        shown->classes.items[id].count++;
        shown->node_count++;
    }
    PDB_SORT(shown->classes.items, shown->classes.len, compare_counts, NULL);
    return NULL;
}

static size_t count_deleted(const int64_t *ids, size_t count)
{
    size_t deleted = 0;
    for (size_t i = 0; i < count; i++)
        deleted += ids[i] != -1 && !pdb_slot_is_used(ids[i]);
    return deleted;
}

static size_t count_deleted_references(const struct pdb_ir_graph *graph)
{
    size_t deleted = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        for (struct pdb_ports ports = {.terms = graph->terms, .node = pdb_ir_node(graph, i)}; pdb_ports_next(&ports);)
            deleted += count_deleted(ports.slots, ports.slot_count);
    for (size_t i = 0; i < graph->block_count; i++) {
        const int64_t *block = pdb_term_at(graph->terms, graph->blocks[i])->numbers;
        deleted += count_deleted(block + PDB_BLOCK_IDS, (size_t)block[PDB_BLOCK_MEMBER_COUNT]);
    }
    return deleted;
}

static struct pdb_error *draw(struct pdb_context *context, const struct pdb_ir_shown *shown)
{
    const struct pdb_ir_graph *graph = shown->graph;
    struct pdb_drawing drawing = {.title = shown->heading->name, .graph = graph};
    pdb_id *drawn;
    PDB_TRY(PDB_NEW(context->arena, graph->node_count, &drawn));
    for (pdb_id i = 0; i < graph->node_count; i++) {
        struct pdb_drawn_node node = {graph, i, shown->visibility[i] == PDB_CHOSEN ? PDB_MARK_CHOSEN : PDB_MARK_NONE};
        drawn[i] = (pdb_id)drawing.nodes.len;
        if (shown->visibility[i] != PDB_HIDDEN)
            PDB_TRY(PDB_VEC_PUSH(context->arena, &drawing.nodes, node));
    }
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        if (pdb_ir_shows_edge(shown->visibility, edge))
            PDB_TRY(
                PDB_VEC_PUSH(context->arena, &drawing.edges,
                             (struct pdb_drawn_edge){graph, edge, drawn[edge->from], drawn[edge->to], PDB_MARK_NONE}));
    }
    return pdb_drawing_write(
        context, &drawing,
        "draw a neighbourhood with --node N or --line FILE:N, or add --hide-states or a longer --timeout");
}

static struct pdb_error *show(struct pdb_context *context, struct pdb_ir_phase *phase)
{
    const struct show_options *options = pdb_request_options(context->request, &pdb_ir_show_group);
    for (size_t i = 0; i < options->subgraphs.len; i++)
        PDB_TRY(enter_subgraph(context->arena, options->subgraphs.items[i], &phase->graph));
    struct pdb_ir_shown shown = {.heading = &phase->heading, .graph = &phase->graph, .is_summary = options->summary};
    PDB_TRY(choose_nodes(context, options, &shown));
    if (pdb_drawing_is_wanted(context))
        return draw(context, &shown);
    PDB_TRY(count_classes(context->arena, &shown));
    shown.deleted_references = count_deleted_references(shown.graph);
    return pdb_request_format_is(context->request, "json") ? pdb_ir_show_json(context, &shown)
                                                           : pdb_ir_show_text(context, &shown);
}

struct pdb_error *pdb_ir_show(struct pdb_context *context)
{
    const struct show_options *options = pdb_request_options(context->request, &pdb_ir_show_group);
    if (options->summary && pdb_drawing_is_wanted(context))
        return pdb_error_new(PDB_USAGE, "--summary is text or JSON, and cannot be drawn");
    return pdb_ir_borrow(context, context->request->arguments[0].items[0], show);
}
