/* `ir diff`: fetches two graphs, pairs their nodes, and marks what differs. */
#include "query/ir/diff.h"

#include "query/ir/reports.h"

struct diff_options {
    bool all_properties;
};

static const struct pdb_option diff_options[] = {
    {.name = "all-properties",
     .parse = pdb_parse_switch,
     .field = offsetof(struct diff_options, all_properties),
     .help = "Also count a node as changed if only its block or its frequency is"},
};

const struct pdb_option_group pdb_ir_diff_group = PDB_OPTION_GROUP("Comparing", diff_options, struct diff_options);

static struct pdb_error *fetch_phases(struct pdb_context *context, struct pdb_terms *terms, struct pdb_ir_phase *phases)
{
    /* Over HTTP, the earlier graph is `base`, or the first `graph` of two. */
    const pdb_strs *base = &context->request->arguments[0], *graphs = &context->request->arguments[1];
    struct pdb_ir_phase *after = &phases[PDB_AFTER];
    size_t count = base->len + graphs->len;
    if (count > PDB_SIDES)
        return pdb_error_new(PDB_USAGE, "ir diff compares two graphs, not %zu", count);
    PDB_TRY(pdb_ir_fetch_named(context, graphs->items[graphs->len - 1], terms, after));
    if (count == PDB_SIDES)
        return pdb_ir_fetch_named(context, (base->len ? base : graphs)->items[0], terms, &phases[PDB_BEFORE]);
    if (after->heading.record.previous == PDB_NO_RECORD)
        return pdb_error_new(PDB_NOT_FOUND,
                             "graph %s is the first phase of its group: name a second graph to compare it with",
                             after->heading.id.data);
    return pdb_ir_fetch(context, &after->dump, after->heading.record.previous, terms, &phases[PDB_BEFORE]);
}

static bool share_ids(const struct pdb_ir_phase *a, const struct pdb_ir_phase *b)
{
    return a->dump.stored.id == b->dump.stored.id && pdb_str_equal(a->dump.file.name, b->dump.file.name) &&
           a->unit == b->unit;
}

struct pdb_error *pdb_ir_difference_changes(struct pdb_ir_difference *difference, size_t node, pdb_ir_changes *out)
{
    const struct pdb_ir_pairing *pairing = &difference->pairing;
    out->len = 0;
    return pdb_ir_changes_find(&difference->texts, difference->rules,
                               pdb_ir_node(pairing->graphs[PDB_BEFORE], pairing->partners[PDB_AFTER][node]),
                               pdb_ir_node(pairing->graphs[PDB_AFTER], node), out);
}

static enum pdb_mark mark_of_unpaired(enum pdb_side_index side)
{
    return side == PDB_BEFORE ? PDB_MARK_REMOVED : PDB_MARK_ADDED;
}

static struct pdb_error *mark_nodes(struct pdb_arena *arena, struct pdb_ir_difference *difference,
                                    enum pdb_side_index side)
{
    size_t count = difference->pairing.graphs[side]->node_count;
    pdb_ir_changes changes = {0};
    PDB_TRY(PDB_NEW(arena, count, &difference->node_marks[side]));
    for (size_t i = 0; i < count; i++) {
        if (difference->pairing.partners[side][i] == PDB_NO_ID) {
            difference->node_marks[side][i] = mark_of_unpaired(side);
        } else if (side == PDB_AFTER) {
            PDB_TRY(pdb_ir_difference_changes(difference, i, &changes));
            difference->node_marks[side][i] = changes.len ? PDB_MARK_CHANGED : PDB_MARK_NONE;
        }
    }
    return NULL;
}

/** An edge with its ends as nodes of the later graph. */
struct edge_key {
    uint64_t ends;
    struct pdb_str name;
    pdb_id position, index;
};
typedef PDB_VEC(struct edge_key) edge_keys;

static int compare_edges(const struct edge_key *a, const struct edge_key *b)
{
    if (a->ends != b->ends)
        return PDB_COMPARE(a->ends, b->ends);
    return a->position != b->position ? PDB_COMPARE(a->position, b->position) : pdb_str_compare(a->name, b->name);
}

static int order_edges(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct edge_key *a = left, *b = right;
    int order = compare_edges(a, b);
    return order ? order : PDB_COMPARE(a->index, b->index);
}

static struct pdb_error *list_edges(struct pdb_arena *arena, struct pdb_ir_difference *difference,
                                    enum pdb_side_index side, edge_keys *keys)
{
    const struct pdb_ir_graph *graph = difference->pairing.graphs[side];
    const pdb_id *partners = difference->pairing.partners[side];
    PDB_TRY(PDB_NEW(arena, graph->edges.len, &difference->edge_marks[side]));
    for (pdb_id i = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        uint64_t ends = side == PDB_AFTER ? pdb_id_pair(edge->from, edge->to)
                                          : pdb_id_pair(partners[edge->from], partners[edge->to]);
        difference->edge_marks[side][i] = mark_of_unpaired(side);
        PDB_TRY(PDB_VEC_PUSH(arena, keys, (struct edge_key){ends, pdb_edge_name(graph->terms, edge), edge->index, i}));
    }
    PDB_SORT(keys->items, keys->len, order_edges, NULL);
    return NULL;
}

static struct pdb_error *mark_edges(struct pdb_arena *arena, struct pdb_ir_difference *difference)
{
    edge_keys before = {0}, after = {0};
    PDB_TRY(list_edges(arena, difference, PDB_BEFORE, &before));
    PDB_TRY(list_edges(arena, difference, PDB_AFTER, &after));
    for (size_t i = 0, j = 0; i < before.len && j < after.len;) {
        int order = compare_edges(&before.items[i], &after.items[j]);
        if (order == 0) {
            difference->edge_marks[PDB_BEFORE][before.items[i].index] = PDB_MARK_NONE;
            difference->edge_marks[PDB_AFTER][after.items[j].index] = PDB_MARK_NONE;
        }
        i += order <= 0;
        j += order >= 0;
    }
    return NULL;
}

/** Chooses, in the later graph, what is marked. The ends of marked edges count as its nearest neighbours. */
static struct pdb_error *choose_drawn(struct pdb_arena *arena, const struct pdb_ir_difference *difference,
                                      const struct pdb_ir_view_options *options, enum pdb_visibility **out)
{
    const struct pdb_ir_graph *after = difference->pairing.graphs[PDB_AFTER];
    struct pdb_ir_view_options further = *options;
    PDB_TRY(PDB_NEW(arena, after->node_count, out));
    for (size_t i = 0; i < after->node_count; i++)
        (*out)[i] = difference->node_marks[PDB_AFTER][i] == PDB_MARK_NONE ? PDB_HIDDEN : PDB_CHOSEN;
    for (enum pdb_side_index side = 0; side < PDB_SIDES && options->depth > 0; side++) {
        const struct pdb_ir_graph *graph = difference->pairing.graphs[side];
        for (size_t i = 0; i < graph->edges.len; i++) {
            pdb_id ends[] = {graph->edges.items[i].from, graph->edges.items[i].to};
            if (difference->edge_marks[side][i] == PDB_MARK_NONE || pdb_ir_view_hides(options, graph, ends[0]) ||
                pdb_ir_view_hides(options, graph, ends[1]))
                continue;
            for (size_t end = 0; end < PDB_COUNT_OF(ends); end++) {
                pdb_id node = side == PDB_AFTER ? ends[end] : difference->pairing.partners[side][ends[end]];
                if (node != PDB_NO_ID)
                    (*out)[node] = PDB_CHOSEN;
            }
        }
    }
    further.depth--;
    return pdb_ir_view_around(arena, after, &further, *out);
}

/** The later graph goes first, so that a node of the earlier one can stand as its partner. */
static struct pdb_error *draw_side(struct pdb_context *context, const struct pdb_ir_difference *difference,
                                   enum pdb_side_index side, pdb_id **drawn, struct pdb_drawing *drawing)
{
    const struct pdb_ir_view_options *options = pdb_request_options(context->request, &pdb_ir_view_group);
    const struct pdb_ir_graph *graph = difference->pairing.graphs[side];
    enum pdb_visibility *visibility = NULL;
    if (side == PDB_AFTER)
        PDB_TRY(choose_drawn(context->arena, difference, options, &visibility));
    PDB_TRY(PDB_NEW(context->arena, graph->node_count, &drawn[side]));
    for (pdb_id i = 0; i < graph->node_count; i++) {
        pdb_id partner = difference->pairing.partners[side][i];
        drawn[side][i] = side == PDB_BEFORE && partner != PDB_NO_ID ? drawn[PDB_AFTER][partner] : PDB_NO_ID;
        if ((visibility ? visibility[i] == PDB_HIDDEN : partner != PDB_NO_ID) || pdb_ir_view_hides(options, graph, i))
            continue;
        drawn[side][i] = (pdb_id)drawing->nodes.len;
        PDB_TRY(PDB_VEC_PUSH(context->arena, &drawing->nodes,
                             (struct pdb_drawn_node){graph, i, difference->node_marks[side][i]}));
    }
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        struct pdb_drawn_edge line = {graph, edge, drawn[side][edge->from], drawn[side][edge->to],
                                      difference->edge_marks[side][i]};
        if (line.from != PDB_NO_ID && line.to != PDB_NO_ID && (side == PDB_AFTER || line.mark != PDB_MARK_NONE))
            PDB_TRY(PDB_VEC_PUSH(context->arena, &drawing->edges, line));
    }
    return NULL;
}

static struct pdb_error *draw(struct pdb_context *context, const struct pdb_ir_difference *difference)
{
    const struct pdb_ir_phase *after = &difference->phases[PDB_AFTER];
    struct pdb_drawing drawing = {.title = after->heading.name, .graph = &after->graph, .is_diff = true};
    pdb_id *drawn[PDB_SIDES];
    PDB_TRY(draw_side(context, difference, PDB_AFTER, drawn, &drawing));
    PDB_TRY(draw_side(context, difference, PDB_BEFORE, drawn, &drawing));
    if (drawing.nodes.len == 0)
        pdb_note(context, "there is no difference to draw");
    return pdb_drawing_write(
        context, &drawing,
        "add --hide-states, --depth 0 or a longer --timeout, or draw a neighbourhood with `ir show --node N`");
}

static struct pdb_error *compare(struct pdb_context *context, struct pdb_ir_difference *difference)
{
    PDB_TRY(pdb_ir_pair(&difference->texts, difference->rules, &difference->pairing));
    PDB_TRY(mark_nodes(context->arena, difference, PDB_BEFORE));
    PDB_TRY(mark_nodes(context->arena, difference, PDB_AFTER));
    PDB_TRY(mark_edges(context->arena, difference));
    if (pdb_drawing_is_wanted(context))
        return draw(context, difference);
    return pdb_request_format_is(context->request, "json") ? pdb_ir_difference_write_json(difference, context->out)
                                                           : pdb_ir_difference_write_text(difference, context->out);
}

struct pdb_error *pdb_ir_diff(struct pdb_context *context)
{
    const struct diff_options *options = pdb_request_options(context->request, &pdb_ir_diff_group);
    struct pdb_terms terms;
    struct pdb_ir_difference difference = {.texts = {.terms = &terms, .buffer.arena = context->arena}};
    const struct pdb_ir_phase *before = &difference.phases[PDB_BEFORE], *after = &difference.phases[PDB_AFTER];
    PDB_TRY(pdb_terms_init(&terms, context->arena));
    PDB_TRY(fetch_phases(context, &terms, difference.phases));
    difference.pairing = (struct pdb_ir_pairing){.graphs = {&before->graph, &after->graph}};
    difference.rules.all_properties = options->all_properties;
    difference.rules.across_runs = !share_ids(before, after);
    return pdb_ir_texts_finish(&difference.texts, compare(context, &difference));
}
