/* A vertex for each node, or in a call tree for each path. */
#include "query/graph/vertices.h"

#include <xxhash.h>

#include "base/interner.h"

static struct pdb_error *add_vertex_for_each_node(struct pdb_graph *graph)
{
    PDB_TRY(PDB_VEC_RESERVE(graph->arena, &graph->vertices, graph->tour.nodes.len));
    for (size_t i = 0; i < graph->tour.nodes.len; i++)
        graph->vertices.items[graph->vertices.len++] = (struct pdb_vertex){.node = &graph->tour.nodes.items[i]};
    return NULL;
}

/* It has no seed, so it is the same in every run. */
static uint64_t digest_path(uint64_t above, const struct pdb_node *node)
{
    uint64_t digest = XXH3_64bits_withSeed(node->label.data, node->label.len, above + (uint64_t)node->start_line);
    return XXH3_64bits_withSeed(node->object.data, node->object.len, digest);
}

static struct pdb_error *find_child(struct pdb_graph *graph, struct pdb_arena *scratch, struct pdb_int_interner *paths,
                                    pdb_id parent, pdb_id node_id, pdb_id *out)
{
    const struct pdb_node *node = &graph->tour.nodes.items[node_id];
    bool merges_into_parent = pdb_granularity_is_class_or_package(graph->spec.frames.options->granularity);
    *out = parent;
    if (merges_into_parent && parent != PDB_NO_ID && graph->vertices.items[parent].node == node)
        return NULL;
    PDB_TRY(pdb_intern_int(scratch, paths, pdb_id_pair(parent, node_id), out));
    if (*out < graph->vertices.len)
        return NULL;
    uint64_t above = parent == PDB_NO_ID ? 0 : graph->vertices.items[parent].path_digest;
    struct pdb_vertex vertex = {.node = node, .path_digest = digest_path(above, node)};
    return PDB_VEC_PUSH(graph->arena, &graph->vertices, vertex);
}

static struct pdb_error *add_vertex_for_each_path(struct pdb_graph *graph, struct pdb_arena *scratch)
{
    struct pdb_int_interner paths = {0};
    struct pdb_stop *stops = graph->tour.stops;
    for (struct pdb_stop *stop = stops + 1; stop < stops + graph->tour.stop_count; stop++) {
        pdb_id vertex, parent = stop->parent ? stops[stop->parent].step.node : PDB_NO_ID;
        PDB_TRY(find_child(graph, scratch, &paths, parent, stop->step.node, &vertex));
        stop->step = pdb_step_of(vertex, stop->step.is_inline);
    }
    return NULL;
}

/* A vertex counts once in a stack, however often it recurs: only its outermost frames add to its cum. */
static void weigh(struct pdb_graph *graph, pdb_id *untils)
{
    const struct pdb_tour tour = graph->tour;
    struct pdb_vertex *vertices = graph->vertices.items;
    for (pdb_id at = 1; at < tour.stop_count; at++) {
        struct pdb_stop stop = tour.stops[at];
        struct pdb_vertex *vertex = &vertices[stop.step.node];
        pdb_tour_add(&tour, at, at + 1, &vertex->flat);
        pdb_tour_add(&tour, at, pdb_tour_enters(&tour, at, &untils[stop.step.node]) ? stop.end : at, &vertex->cum);
        vertex->may_be_inlined |= stop.step.is_inline;
    }
}

struct pdb_error *pdb_vertices_build(struct pdb_graph *graph)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = graph->arena->limit};
    pdb_id *untils;
    PDB_TRY(graph->spec.call_tree ? add_vertex_for_each_path(graph, &scratch) : add_vertex_for_each_node(graph));
    PDB_TRY(PDB_NEW(&scratch, graph->vertices.len, &untils));
    weigh(graph, untils);
    return NULL;
}
