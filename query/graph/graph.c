/* Lists, orders and trims the vertices of a call graph. */
#include "query/graph/graph.h"

#include <math.h>

#include "query/graph/edges.h"
#include "query/graph/tags.h"
#include "query/graph/vertices.h"

static struct pdb_error *list_vertices(struct pdb_graph *graph)
{
    for (size_t i = 0; i < graph->vertices.len; i++) {
        struct pdb_vertex *vertex = &graph->vertices.items[i];
        pdb_sum size = vertex->flat.value ? vertex->flat.value : vertex->cum.value;
        if (size > 0 || (size < 0 && !graph->spec.drop_negative))
            PDB_TRY(PDB_VEC_PUSH(graph->arena, &graph->listed, vertex));
    }
    return NULL;
}

/* Keeps the first `count` listed vertices. Those that were never listed go too, except from a call tree. */
static void keep_first(struct pdb_graph *graph, size_t count)
{
    for (size_t i = 0; i < graph->vertices.len && !graph->spec.call_tree; i++)
        graph->vertices.items[i].is_skipped = true;
    for (size_t i = 0; i < graph->listed.len; i++) {
        graph->listed.items[i]->is_skipped = i >= count;
        graph->listed.items[i]->number = 0;
    }
    graph->listed.len = count;
}

static void drop_small_vertices(struct pdb_graph *graph, pdb_sum cutoff)
{
    struct pdb_vertex **listed = graph->listed.items;
    size_t count = 0;
    for (size_t i = 0; i < graph->listed.len; i++) {
        struct pdb_vertex *vertex = listed[i];
        if (pdb_sum_abs(vertex->cum.value) >= cutoff) {
            listed[i] = listed[count];
            listed[count++] = vertex;
        }
    }
    graph->dropped_vertices = graph->listed.len - count;
    if (graph->dropped_vertices)
        keep_first(graph, count);
}

static double entropy_term(pdb_sum part, pdb_sum whole)
{
    double share = fabs((double)part / (double)whole);
    return part ? -share * log2(share) : 0;
}

/* How evenly the weight is spread over the edges and the vertex itself, in bits. pprof leaves negative weights out of
 * the whole, which gives shares above 1 and lets small savings crowd every growth out of a comparison. */
static double entropy(struct pdb_edge_list edges, pdb_sum self)
{
    if (edges.len == 0)
        return 1;
    pdb_sum whole = pdb_sum_abs(self);
    for (size_t i = 0; i < edges.len; i++)
        whole += pdb_sum_abs(edges.items[i]->weight.value);
    if (whole == 0)
        return 0;
    double bits = 0;
    for (size_t i = 0; i < edges.len; i++)
        bits += entropy_term(edges.items[i]->weight.value, whole);
    return bits + entropy_term(self, whole);
}

static pdb_sum score(const struct pdb_graph_spec *spec, const struct pdb_vertex *vertex)
{
    if (!spec->is_drawn)
        return spec->by_cum ? vertex->cum.value : vertex->flat.value;
    double bits = entropy(vertex->in, 0) + entropy(vertex->out, vertex->flat.value);
    return pdb_sum_truncate(bits * (double)vertex->cum.value) + vertex->flat.value;
}

int pdb_vertex_compare(const struct pdb_vertex *a, const struct pdb_vertex *b)
{
    int order = pdb_node_compare(a->node, b->node);
    return order ? order : PDB_COMPARE(a->path_digest, b->path_digest);
}

static int compare_scores(const void *left, const void *right, void *context PDB_UNUSED)
{
    const struct pdb_vertex *a = *(struct pdb_vertex *const *)left;
    const struct pdb_vertex *b = *(struct pdb_vertex *const *)right;
    int order = PDB_COMPARE(b->score, a->score);
    order = order ? order : pdb_str_compare(a->node->label, b->node->label);
    order = order ? order : PDB_COMPARE(pdb_sum_abs(b->flat.value), pdb_sum_abs(a->flat.value));
    order = order ? order : PDB_COMPARE(pdb_sum_abs(b->cum.value), pdb_sum_abs(a->cum.value));
    return order ? order : pdb_vertex_compare(a, b);
}

static void sort_vertices(struct pdb_graph *graph)
{
    for (size_t i = 0; i < graph->listed.len; i++)
        graph->listed.items[i]->score = pdb_sum_abs(score(&graph->spec, graph->listed.items[i]));
    PDB_SORT(graph->listed.items, graph->listed.len, compare_scores, NULL);
    for (size_t i = 0; i < graph->listed.len; i++)
        graph->listed.items[i]->number = (pdb_id)i + 1;
}

/* How many vertices fit in node_count, where a tag takes as much room as a vertex. */
static size_t count_fitting(const struct pdb_graph *graph)
{
    size_t count = 0;
    for (size_t room = 0; count < graph->listed.len; count++) {
        if (graph->spec.node_count && room >= (size_t)graph->spec.node_count)
            break;
        const pdb_tags *tags = &graph->listed.items[count]->tags;
        size_t shown = 0;
        for (size_t i = 0; i < tags->len; i++)
            shown += tags->items[i].flat.value != 0;
        room += 1 + PDB_MIN(shown, PDB_MAX_TAGS_SHOWN);
    }
    return count;
}

static struct pdb_error *trim_for_text(struct pdb_graph *graph, pdb_sum edge_cutoff)
{
    sort_vertices(graph);
    size_t count = count_fitting(graph);
    if (count < graph->listed.len) {
        keep_first(graph, count);
        sort_vertices(graph);
    }
    PDB_TRY(pdb_edges_build(graph));
    return pdb_edges_cut(graph, edge_cutoff, &graph->dropped_edges);
}

/* Here the order depends on the edges, so they are needed both before and after vertices are chosen. */
static struct pdb_error *trim_for_picture(struct pdb_graph *graph, pdb_sum node_cutoff, pdb_sum edge_cutoff)
{
    PDB_TRY(pdb_edges_build(graph));
    sort_vertices(graph);
    PDB_TRY(pdb_tags_build(graph, count_fitting(graph), node_cutoff));
    size_t uncounted;
    if (graph->spec.node_count)
        PDB_TRY(pdb_edges_cut(graph, edge_cutoff, &uncounted));
    size_t count = count_fitting(graph);
    if (count < graph->listed.len) {
        keep_first(graph, count);
        PDB_TRY(pdb_edges_build(graph));
        sort_vertices(graph);
    }
    PDB_TRY(pdb_edges_cut(graph, edge_cutoff, &graph->dropped_edges));
    return pdb_edges_remove_redundant(graph);
}

struct pdb_error *pdb_graph_build(const struct pdb_context *context, const struct pdb_profile *profile,
                                  const struct pdb_graph_spec *spec, struct pdb_graph *out)
{
    struct pdb_arena *arena = context->arena;
    *out = (struct pdb_graph){.context = context, .arena = arena, .profile = profile, .spec = *spec};
    PDB_TRY(pdb_tour_build(arena, profile, &spec->frames, &out->tour));
    PDB_TRY(pdb_vertices_build(out));
    PDB_TRY(list_vertices(out));

    pdb_sum flat = 0;
    for (size_t i = 0; i < out->listed.len; i++)
        flat += out->listed.items[i]->flat.value;
    pdb_sum node_cutoff = pdb_graph_cutoff(flat, spec->node_fraction);
    pdb_sum edge_cutoff = pdb_graph_cutoff(flat, spec->edge_fraction);
    drop_small_vertices(out, node_cutoff);
    out->candidates = out->listed.len;
    return spec->is_drawn ? trim_for_picture(out, node_cutoff, edge_cutoff) : trim_for_text(out, edge_cutoff);
}

pdb_sum pdb_graph_smallest(const struct pdb_graph *graph)
{
    pdb_sum smallest = 0;
    for (size_t i = 0; i < graph->listed.len; i++) {
        pdb_sum flat = pdb_weight_shown(graph->listed.items[i]->flat);
        pdb_sum size = pdb_sum_abs(flat ? flat : pdb_weight_shown(graph->listed.items[i]->cum));
        if (size && (!smallest || size < smallest))
            smallest = size;
    }
    return smallest;
}

enum pdb_inlining pdb_vertex_inlining(const struct pdb_vertex *vertex)
{
    size_t inlined = 0;
    for (size_t i = 0; i < vertex->in.len; i++)
        inlined += vertex->in.items[i]->is_inline;
    return inlined == 0 ? PDB_NEVER_INLINED : inlined < vertex->in.len ? PDB_SOMETIMES_INLINED : PDB_ALWAYS_INLINED;
}
