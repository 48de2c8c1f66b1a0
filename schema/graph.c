#include "schema/graph.h"

#include <inttypes.h>

bool pdb_ports_next(struct pdb_ports *ports)
{
    const struct pdb_term *node_class = pdb_term_part(ports->terms, ports->node, PDB_NODE_CLASS);
    if (PDB_NODE_CLASS_PORTS + ports->ports_done == node_class->part_count)
        return false;
    ports->port = node_class->parts[PDB_NODE_CLASS_PORTS + ports->ports_done++];
    const struct pdb_term *port = pdb_term_at(ports->terms, ports->port);
    const int64_t *slots = ports->node->numbers + PDB_NODE_SLOTS;
    ports->name = pdb_term_part(ports->terms, port, PDB_PORT_NAME)->text;
    ports->is_input = port->numbers[PDB_PORT_IS_INPUT];
    ports->is_list = port->numbers[PDB_PORT_IS_LIST];
    ports->slot_count = ports->is_list ? (size_t)slots[ports->slots_done++] : 1;
    ports->slots = slots + ports->slots_done;
    ports->slots_done += ports->slot_count;
    return true;
}

static struct pdb_error *index_nodes(struct pdb_arena *arena, struct pdb_ir_graph *graph)
{
    PDB_TRY(PDB_VEC_RESERVE(arena, &graph->node_ids.keys, graph->node_count));
    PDB_TRY(pdb_index_reserve(arena, &graph->node_ids.index, graph->node_count));
    PDB_TRY(PDB_NEW(arena, graph->node_count, &graph->block_of));
    for (size_t i = 0; i < graph->node_count; i++) {
        int64_t id = pdb_ir_node(graph, i)->numbers[PDB_NODE_ID];
        pdb_id index;
        graph->fault = i;
        PDB_TRY(pdb_intern_int(arena, &graph->node_ids, (uint64_t)id, &index));
        if (index != i)
            return pdb_error_new(PDB_MALFORMED, "node %" PRId64 ": an earlier node has the same id", id);
        graph->block_of[i] = PDB_NO_ID;
    }
    return NULL;
}

static struct pdb_error *add_edges(struct pdb_arena *arena, struct pdb_ir_graph *graph, pdb_id owner)
{
    struct pdb_ports ports = {.terms = graph->terms, .node = pdb_ir_node(graph, owner)};
    while (pdb_ports_next(&ports)) {
        for (pdb_id i = 0; i < ports.slot_count; i++) {
            if (!pdb_slot_is_used(ports.slots[i]))
                continue;
            pdb_id other = pdb_ir_find_node(graph, ports.slots[i]);
            if (other == PDB_NO_ID)
                return pdb_error_new(PDB_MALFORMED,
                                     "node %" PRId64 ": its edge \"%.*s\" names node %" PRId64 ", which does not exist",
                                     pdb_ir_node_id(graph, owner), PDB_STR_ARG(ports.name), ports.slots[i]);
            struct pdb_ir_edge edge = {.from = ports.is_input ? other : owner,
                                       .to = ports.is_input ? owner : other,
                                       .port = ports.port,
                                       .index = ports.is_list ? i : PDB_NO_ID};
            PDB_TRY(PDB_VEC_PUSH(arena, &graph->edges, edge));
        }
    }
    return NULL;
}

static struct pdb_error *place_members(struct pdb_ir_graph *graph, pdb_id index)
{
    const int64_t *block = pdb_term_at(graph->terms, graph->blocks[index])->numbers;
    for (int64_t i = 0; i < block[PDB_BLOCK_MEMBER_COUNT]; i++) {
        int64_t id = block[PDB_BLOCK_IDS + i];
        if (!pdb_slot_is_used(id))
            continue;
        pdb_id member = pdb_ir_find_node(graph, id);
        if (member == PDB_NO_ID)
            return pdb_error_new(PDB_MALFORMED, "block %" PRId64 ": it names node %" PRId64 ", which does not exist",
                                 block[PDB_BLOCK_ID], id);
        graph->block_of[member] = PDB_MIN(graph->block_of[member], index);
    }
    return NULL;
}

struct pdb_error *pdb_ir_graph_open(struct pdb_arena *arena, const struct pdb_terms *terms, pdb_id term,
                                    struct pdb_ir_graph *out)
{
    const struct pdb_term *graph = pdb_term_at(terms, term);
    const struct pdb_term *nodes = pdb_term_part(terms, graph, PDB_GRAPH_NODES);
    const struct pdb_term *blocks = pdb_term_part(terms, graph, PDB_GRAPH_BLOCKS);
    *out = (struct pdb_ir_graph){.terms = terms,
                                 .properties = graph->parts[PDB_GRAPH_PROPERTIES],
                                 .nodes = nodes->parts,
                                 .node_count = nodes->part_count,
                                 .blocks = blocks->parts,
                                 .block_count = blocks->part_count};
    PDB_TRY(index_nodes(arena, out));
    PDB_TRY(PDB_VEC_RESERVE(arena, &out->edges, 2 * out->node_count));
    for (pdb_id i = 0; i < out->node_count; i++) {
        out->fault = i;
        PDB_TRY(add_edges(arena, out, i));
    }
    for (pdb_id i = 0; i < out->block_count; i++) {
        out->fault = out->node_count + i;
        PDB_TRY(place_members(out, i));
    }
    return NULL;
}

const struct pdb_term *pdb_node_property(const struct pdb_terms *terms, const struct pdb_term *node, const char *key)
{
    return pdb_term_at(terms, pdb_term_property(terms, node->parts[PDB_NODE_PROPERTIES], pdb_str_of(key)));
}

struct pdb_str pdb_node_class_name(const struct pdb_terms *terms, const struct pdb_term *node)
{
    return pdb_term_part(terms, pdb_term_part(terms, node, PDB_NODE_CLASS), PDB_NODE_CLASS_CLASS)->text;
}

struct pdb_str pdb_edge_name(const struct pdb_terms *terms, const struct pdb_ir_edge *edge)
{
    return pdb_term_part(terms, pdb_term_at(terms, edge->port), PDB_PORT_NAME)->text;
}

bool pdb_edge_is_control(const struct pdb_terms *terms, const struct pdb_ir_edge *edge)
{
    return !pdb_term_at(terms, edge->port)->numbers[PDB_PORT_IS_INPUT];
}

struct pdb_str pdb_edge_type(const struct pdb_terms *terms, const struct pdb_ir_edge *edge)
{
    if (pdb_edge_is_control(terms, edge))
        return PDB_STR("Successor");
    const struct pdb_term *type = pdb_term_part(terms, pdb_term_at(terms, edge->port), PDB_PORT_TYPE);
    return type->kind == PDB_TERM_ENUM ? pdb_term_part(terms, type, PDB_MEMBER_NAME)->text : type->text;
}
