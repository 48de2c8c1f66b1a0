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

/* path[d] is the vertex at depth d, from 1. */
static struct pdb_error *add_vertex_for_each_path(struct pdb_graph *graph, struct pdb_arena *scratch, pdb_id *path)
{
    struct pdb_int_interner paths = {0};
    struct pdb_step *step = graph->tour.steps.items;
    path[0] = PDB_NO_ID;
    for (size_t i = 0; i < graph->tour.legs.len; i++) {
        struct pdb_leg leg = graph->tour.legs.items[i];
        for (size_t depth = leg.kept; depth < leg.kept + leg.added; depth++, step++) {
            PDB_TRY(find_child(graph, scratch, &paths, path[depth], step->node, &path[depth + 1]));
            *step = pdb_step_of(path[depth + 1], step->is_inline);
        }
    }
    return NULL;
}

/* A vertex counts once in a stack, however often it recurs: only its outermost frames add to its cum. */
static void weigh(struct pdb_graph *graph, pdb_id *path, uint32_t *on_path)
{
    struct pdb_vertex *vertices = graph->vertices.items;
    const struct pdb_step *step = graph->tour.steps.items;
    struct pdb_weight passed = {0};
    size_t depth = 0;
    for (size_t i = 0; i <= graph->tour.legs.len; i++) {
        struct pdb_leg leg = pdb_tour_leg(&graph->tour, i);
        for (; depth > leg.kept; depth--)
            if (--on_path[path[depth]] == 0)
                pdb_weight_add(&vertices[path[depth]].cum, passed);
        for (; depth < leg.kept + leg.added; step++) {
            path[++depth] = step->node;
            if (on_path[step->node]++ == 0)
                pdb_weight_subtract(&vertices[step->node].cum, passed);
        }
        if (depth == 0)
            continue;
        struct pdb_weight weight = pdb_graph_sample_weight(graph, leg.sample);
        pdb_weight_add(&vertices[path[depth]].flat, weight);
        pdb_weight_add(&passed, weight);
    }
}

struct pdb_error *pdb_vertices_build(struct pdb_graph *graph)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = graph->arena->limit};
    pdb_id *path;
    uint32_t *on_path;
    PDB_TRY(PDB_NEW(&scratch, graph->tour.max_depth + 1, &path));
    PDB_TRY(graph->spec.call_tree ? add_vertex_for_each_path(graph, &scratch, path) : add_vertex_for_each_node(graph));
    PDB_TRY(PDB_NEW(&scratch, graph->vertices.len, &on_path));
    weigh(graph, path, on_path);
    return NULL;
}
