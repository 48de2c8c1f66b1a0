#include "query/ir/view.h"

#include "query/ir/roles.h"

#define FIELD(name) offsetof(struct pdb_ir_view_options, name)

static const struct pdb_option view_options[] = {
    {.name = "depth",
     .value_name = "N",
     .fallback = "1",
     .parse = pdb_parse_count,
     .field = FIELD(depth),
     .help = "How many edges a neighbourhood reaches"},
    {.name = "hide-states", .parse = pdb_parse_switch, .field = FIELD(hide_states), .help = "Leave out frame states"},
    {.name = "hide-constants",
     .parse = pdb_parse_switch,
     .field = FIELD(hide_constants),
     .help = "Leave out floating constants"},
    {.name = "hide-blocks",
     .parse = pdb_parse_switch,
     .field = FIELD(hide_blocks),
     .help = "Do not draw basic blocks as boxes"},
    {.name = "timeout",
     .value_name = "D",
     .fallback = "30s",
     .parse = pdb_parse_duration,
     .field = FIELD(timeout),
     .help = "How long Graphviz may take; at most 10m"},
};

const struct pdb_option_group pdb_ir_view_group = PDB_OPTION_GROUP("Drawing", view_options, struct pdb_ir_view_options);

bool pdb_ir_view_hides(const struct pdb_ir_view_options *options, const struct pdb_ir_graph *graph, size_t node)
{
    if (!options->hide_states && !options->hide_constants)
        return false;
    enum pdb_node_role role = pdb_node_role(graph->terms, pdb_ir_node(graph, node));
    return (role == PDB_ROLE_STATE && options->hide_states) || (role == PDB_ROLE_CONSTANT && options->hide_constants);
}

struct pdb_error *pdb_ir_links_build(struct pdb_arena *arena, const struct pdb_ir_graph *graph,
                                     struct pdb_ir_links *out)
{
    PDB_TRY(PDB_NEW(arena, graph->node_count + 1, &out->starts));
    PDB_TRY(PDB_NEW(arena, 2 * graph->edges.len, &out->edges));
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        out->starts[edge->from]++;
        out->starts[edge->to] += edge->to != edge->from;
    }
    for (size_t i = 0; i < graph->node_count; i++)
        out->starts[i + 1] += out->starts[i];
    for (size_t i = graph->edges.len; i-- > 0;) {
        const struct pdb_ir_edge *edge = &graph->edges.items[i];
        out->edges[--out->starts[edge->from]] = (pdb_id)i;
        if (edge->to != edge->from)
            out->edges[--out->starts[edge->to]] = (pdb_id)i;
    }
    return NULL;
}

struct pdb_error *pdb_ir_view_around(struct pdb_arena *arena, const struct pdb_ir_graph *graph,
                                     const struct pdb_ir_view_options *options, enum pdb_visibility *visibility)
{
    struct pdb_ir_links links;
    pdb_id *queue;
    size_t done = 0, count = 0;
    PDB_TRY(pdb_ir_links_build(arena, graph, &links));
    PDB_TRY(PDB_NEW(arena, graph->node_count, &queue));
    for (pdb_id i = 0; i < graph->node_count; i++)
        if (visibility[i] == PDB_CHOSEN)
            queue[count++] = i;
    for (int64_t depth = 0; depth < options->depth && done < count; depth++) {
        for (size_t end = count; done < end; done++) {
            pdb_id node = queue[done];
            for (pdb_id i = links.starts[node]; i < links.starts[node + 1]; i++) {
                const struct pdb_ir_edge *edge = &graph->edges.items[links.edges[i]];
                pdb_id other = edge->from == node ? edge->to : edge->from;
                if (visibility[other] == PDB_HIDDEN && !pdb_ir_view_hides(options, graph, other)) {
                    visibility[other] = PDB_SHOWN;
                    queue[count++] = other;
                }
            }
        }
    }
    return NULL;
}
