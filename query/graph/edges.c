/* A pair of vertices counts once in a stack, however often it recurs. So a frame adds its cum to an edge only if the
 * tour is not already below that edge, which a counter for each edge tells. */
#include "query/graph/edges.h"

#include "base/interner.h"

/* What a frame of the current stack passes on to its children. */
struct level {
    pdb_id caller; /* The nearest vertex that is not skipped, or PDB_NO_ID. */
    pdb_id edge;   /* The edge that this frame is counted on, or PDB_NO_ID. */
    bool has_skipped, skipped_a_real_call;
};

struct linker {
    struct pdb_graph *graph;
    struct pdb_arena *scratch;
    struct pdb_int_interner pairs;
    PDB_VEC(uint32_t) on_path; /* By edge. */
    bool *is_skipped;          /* By vertex. Most are, and this is far smaller than they. */
    struct pdb_weight passed;  /* The samples so far. */
};

static struct pdb_error *find_edge(struct linker *linker, pdb_id caller, pdb_id callee, pdb_id *out)
{
    struct pdb_graph *graph = linker->graph;
    PDB_TRY(pdb_intern_int(linker->scratch, &linker->pairs, pdb_id_pair(caller, callee), out));
    if (*out < graph->edges.len)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(linker->scratch, &linker->on_path, 0));
    struct pdb_vertex *vertices = graph->vertices.items;
    return PDB_VEC_PUSH(graph->arena, &graph->edges,
                        (struct pdb_edge){.caller = &vertices[caller], .callee = &vertices[callee], .is_inline = true});
}

static struct pdb_error *enter_frame(struct linker *linker, struct pdb_step step, struct level above, struct level *out)
{
    struct pdb_graph *graph = linker->graph;
    pdb_id callee = step.node;
    pdb_id caller = graph->spec.call_tree && graph->vertices.items[callee].is_detached ? PDB_NO_ID : above.caller;
    bool is_real_call = !step.is_inline || (graph->spec.call_tree && above.skipped_a_real_call);
    if (linker->is_skipped[callee]) {
        *out = (struct level){caller, PDB_NO_ID, true, is_real_call};
        return NULL;
    }
    *out = (struct level){.caller = callee, .edge = PDB_NO_ID};
    if (caller == PDB_NO_ID || caller == callee)
        return NULL;
    PDB_TRY(find_edge(linker, caller, callee, &out->edge));
    if (linker->on_path.items[out->edge]++ == 0) {
        struct pdb_edge *edge = &graph->edges.items[out->edge];
        pdb_weight_subtract(&edge->weight, linker->passed);
        edge->is_residual |= above.has_skipped;
        edge->is_inline &= !is_real_call;
    }
    return NULL;
}

static struct pdb_error *link_frames(struct linker *linker)
{
    struct pdb_graph *graph = linker->graph;
    const struct pdb_step *step = graph->tour.steps.items;
    struct level *path;
    size_t depth = 0;
    PDB_TRY(PDB_NEW(linker->scratch, graph->tour.max_depth + 1, &path));
    path[0].caller = PDB_NO_ID;
    for (size_t i = 0; i <= graph->tour.legs.len; i++) {
        struct pdb_leg leg = pdb_tour_leg(&graph->tour, i);
        for (; depth > leg.kept; depth--)
            if (path[depth].edge != PDB_NO_ID && --linker->on_path.items[path[depth].edge] == 0)
                pdb_weight_add(&graph->edges.items[path[depth].edge].weight, linker->passed);
        for (; depth < leg.kept + leg.added; depth++)
            PDB_TRY(enter_frame(linker, *step++, path[depth], &path[depth + 1]));
        if (depth)
            pdb_weight_add(&linker->passed, pdb_graph_sample_weight(graph, leg.sample));
    }
    return NULL;
}

static int compare_edges(const void *left, const void *right, void *context PDB_UNUSED)
{
    const struct pdb_edge *a = left;
    const struct pdb_edge *b = right;
    int order = PDB_COMPARE(pdb_sum_abs(b->weight.value), pdb_sum_abs(a->weight.value));
    order = order ? order : pdb_str_compare(a->caller->node->label, b->caller->node->label);
    order = order ? order : pdb_str_compare(a->callee->node->label, b->callee->node->label);
    order = order ? order : pdb_vertex_compare(a->caller, b->caller);
    return order ? order : pdb_vertex_compare(a->callee, b->callee);
}

/* Discards the edges that are cut, and shares the rest out among the vertices' lists, in order. */
static struct pdb_error *make_lists(struct pdb_graph *graph)
{
    struct pdb_vertex *vertices = graph->vertices.items;
    for (size_t i = 0; i < graph->vertices.len; i++)
        vertices[i].in.len = vertices[i].out.len = 0;
    size_t count = 0;
    for (size_t i = 0; i < graph->edges.len; i++) {
        struct pdb_edge edge = graph->edges.items[i];
        if (edge.is_cut)
            continue;
        graph->edges.items[count++] = edge;
        edge.caller->out.len++;
        edge.callee->in.len++;
    }
    graph->edges.len = count;

    struct pdb_edge **room;
    PDB_TRY(PDB_NEW(graph->arena, 2 * count, &room));
    for (size_t i = 0; i < graph->vertices.len; i++) {
        struct pdb_edge **rest = room + vertices[i].in.len + vertices[i].out.len;
        vertices[i].out = (struct pdb_edge_list){room + vertices[i].in.len, 0};
        vertices[i].in = (struct pdb_edge_list){room, 0};
        room = rest;
    }
    for (size_t i = 0; i < count; i++) {
        struct pdb_edge *edge = &graph->edges.items[i];
        edge->caller->out.items[edge->caller->out.len++] = edge;
        edge->callee->in.items[edge->callee->in.len++] = edge;
    }
    return NULL;
}

struct pdb_error *pdb_edges_build(struct pdb_graph *graph)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = graph->arena->limit};
    struct linker linker = {.graph = graph, .scratch = &scratch};
    graph->edges.len = 0;
    PDB_TRY(PDB_NEW(&scratch, graph->vertices.len, &linker.is_skipped));
    for (size_t i = 0; i < graph->vertices.len; i++)
        linker.is_skipped[i] = graph->vertices.items[i].is_skipped;
    PDB_TRY(link_frames(&linker));
    PDB_SORT(graph->edges.items, graph->edges.len, compare_edges, NULL);
    return make_lists(graph);
}

struct pdb_error *pdb_edges_cut(struct pdb_graph *graph, pdb_sum cutoff, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < graph->edges.len; i++) {
        struct pdb_edge *edge = &graph->edges.items[i];
        if (!edge->callee->number || pdb_sum_abs(edge->weight.value) >= cutoff)
            continue;
        edge->is_cut = true;
        edge->callee->is_detached = graph->spec.call_tree;
        ++*count;
    }
    return *count ? make_lists(graph) : NULL;
}

struct search {
    const struct pdb_vertex *vertices;
    const struct pdb_vertex **queue;
    const struct pdb_edge **seen_for; /* By vertex: the last edge whose search reached it. */
};

static bool has_detour(const struct search *search, const struct pdb_edge *edge)
{
    size_t len = 0;
    search->queue[len++] = edge->callee;
    search->seen_for[edge->callee - search->vertices] = edge;
    for (size_t next = 0; next < len; next++) {
        struct pdb_edge_list in = search->queue[next]->in;
        for (size_t i = 0; i < in.len; i++) {
            const struct pdb_vertex *caller = in.items[i]->caller;
            if (in.items[i] == edge || in.items[i]->is_cut || search->seen_for[caller - search->vertices] == edge)
                continue;
            if (caller == edge->caller)
                return true;
            search->seen_for[caller - search->vertices] = edge;
            search->queue[len++] = caller;
        }
    }
    return false;
}

struct pdb_error *pdb_edges_remove_redundant(struct pdb_graph *graph)
{
    struct search search = {.vertices = graph->vertices.items};
    PDB_TRY(PDB_NEW(graph->arena, graph->vertices.len, &search.queue));
    PDB_TRY(PDB_NEW(graph->arena, graph->vertices.len, &search.seen_for));
    for (size_t place = graph->listed.len; place-- > 0;) {
        struct pdb_edge_list in = graph->listed.items[place]->in;
        for (size_t i = in.len; i-- > 0 && in.items[i]->is_residual;) {
            PDB_TRY(pdb_check_cancelled(graph->context)); /* Each search may cross the whole graph. */
            in.items[i]->is_cut = in.items[i]->caller->out.len > 1 && has_detour(&search, in.items[i]);
        }
    }
    return make_lists(graph);
}
