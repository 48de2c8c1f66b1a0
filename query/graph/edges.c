/* A pair of vertices counts once in a stack, however often it recurs. So a frame adds its cum to an edge only if the
 * tour is not already below that edge, which it tells for each edge as for a vertex. */
#include "query/graph/edges.h"

#include "base/interner.h"

/* What a frame passes on to its children. */
struct level {
    pdb_id caller : 30; /* The nearest vertex that is not skipped, plus one; 0 for none. */
    bool has_skipped : 1, skipped_a_real_call : 1;
};

/* What is needed of a vertex. It is far smaller than that. */
struct role {
    bool is_skipped, is_detached, wants_edges;
};

struct linker {
    struct pdb_graph *graph;
    struct pdb_arena *scratch;
    struct pdb_int_interner pairs;
    pdb_ids untils;     /* By edge. */
    struct role *roles; /* By vertex. */
};

static struct pdb_error *find_edge(struct linker *linker, pdb_id caller, pdb_id callee, pdb_id *out)
{
    struct pdb_graph *graph = linker->graph;
    PDB_TRY(pdb_intern_int(linker->scratch, &linker->pairs, pdb_id_pair(caller, callee), out));
    if (*out < graph->edges.len)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(linker->scratch, &linker->untils, 0));
    struct pdb_vertex *vertices = graph->vertices.items;
    return PDB_VEC_PUSH(graph->arena, &graph->edges,
                        (struct pdb_edge){.caller = &vertices[caller], .callee = &vertices[callee], .is_inline = true});
}

static struct pdb_error *add_call(struct linker *linker, pdb_id at, struct level above, bool is_real_call)
{
    const struct pdb_tour *tour = &linker->graph->tour;
    pdb_id id;
    PDB_TRY(find_edge(linker, above.caller - 1U, tour->stops[at].step.node, &id));
    if (pdb_tour_enters(tour, at, &linker->untils.items[id])) {
        struct pdb_edge *edge = &linker->graph->edges.items[id];
        pdb_tour_add(tour, at, tour->stops[at].end, &edge->weight);
        edge->is_residual |= above.has_skipped;
        edge->is_inline &= !is_real_call;
    }
    return NULL;
}

static struct pdb_error *link_frames(struct linker *linker)
{
    const struct pdb_tour *tour = &linker->graph->tour;
    bool call_tree = linker->graph->spec.call_tree;
    struct level *levels;
    PDB_TRY(PDB_NEW(linker->scratch, tour->stop_count, &levels));
    for (pdb_id at = 1; at < tour->stop_count; at++) {
        struct pdb_step step = tour->stops[at].step;
        struct role role = linker->roles[step.node];
        struct level above = levels[tour->stops[at].parent], own = {.caller = (step.node + 1U) & (PDB_MAX_STOPS - 1)};
        bool is_real_call = !step.is_inline || (call_tree && above.skipped_a_real_call);
        if (role.is_detached)
            above.caller = 0;
        levels[at] = role.is_skipped ? (struct level){above.caller, true, is_real_call} : own;
        if (role.wants_edges && above.caller && above.caller != own.caller)
            PDB_TRY(add_call(linker, at, above, is_real_call));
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
    PDB_TRY(PDB_NEW(&scratch, graph->vertices.len, &linker.roles));
    for (size_t i = 0; i < graph->vertices.len; i++) {
        const struct pdb_vertex *vertex = &graph->vertices.items[i];
        bool wants_edges = !vertex->is_skipped && (vertex->may_be_inlined || !graph->spec.only_inlining);
        linker.roles[i] = (struct role){vertex->is_skipped, vertex->is_detached, wants_edges};
    }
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
