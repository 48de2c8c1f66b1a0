/* A compiler graph, opened up for walking: its nodes by id, its edges and its blocks. It borrows its terms. */
#pragma once

#include "base/interner.h"
#include "schema/terms.h"

/** The slots of one port of one node. Start it as {.terms, .node} and call pdb_ports_next. */
struct pdb_ports {
    const struct pdb_terms *terms;
    const struct pdb_term *node;
    size_t ports_done, slots_done;

    pdb_id port;
    struct pdb_str name;
    bool is_input, is_list;
    const int64_t *slots;
    size_t slot_count;
};

/** In a port or a block, -1 is an empty slot. So is a deleted node, whose id Graal moves to -1000000000 or below. */
static inline bool pdb_slot_is_used(int64_t id)
{
    return id != -1 && id > -1000000000;
}

bool pdb_ports_next(struct pdb_ports *ports);

/** Values flow from an input to its user, and control from a node to its successor. */
struct pdb_ir_edge {
    pdb_id from, to; /* Indexes of nodes. */
    pdb_id port;     /* A term. An input belongs to `to`, and a successor to `from`. */
    pdb_id index;    /* In a list port; else PDB_NO_ID. */
};

struct pdb_ir_graph {
    const struct pdb_terms *terms;
    pdb_id properties;
    const pdb_id *nodes, *blocks; /* Terms. */
    size_t node_count, block_count;
    PDB_VEC(struct pdb_ir_edge) edges; /* In the order of the nodes that own them. */
    pdb_id *block_of;                  /* By node: the index of its first block, or PDB_NO_ID. */
    struct pdb_int_interner node_ids;  /* The id of each node, and back. */
    /* After a failure: the node at fault, or node_count plus the block at fault. */
    size_t fault;
};

/** Opens a graph term. PDB_MALFORMED if a node id repeats, or an edge or a block names a node that is not there. */
struct pdb_error *pdb_ir_graph_open(struct pdb_arena *arena, const struct pdb_terms *terms, pdb_id term,
                                    struct pdb_ir_graph *out);

static inline const struct pdb_term *pdb_ir_node(const struct pdb_ir_graph *graph, size_t index)
{
    return pdb_term_at(graph->terms, graph->nodes[index]);
}

static inline int64_t pdb_ir_node_id(const struct pdb_ir_graph *graph, size_t index)
{
    return (int64_t)graph->node_ids.keys.items[index];
}

static inline int64_t pdb_ir_block_id(const struct pdb_ir_graph *graph, size_t index)
{
    return pdb_term_at(graph->terms, graph->blocks[index])->numbers[PDB_BLOCK_ID];
}

/** Where a block's members end among its numbers, and its successors start. */
static inline size_t pdb_block_members_end(const struct pdb_term *block)
{
    return PDB_BLOCK_IDS + (size_t)block->numbers[PDB_BLOCK_MEMBER_COUNT];
}

/** The index of the node with this id, or PDB_NO_ID. */
static inline pdb_id pdb_ir_find_node(const struct pdb_ir_graph *graph, int64_t id)
{
    return pdb_find_int(&graph->node_ids, (uint64_t)id);
}

/** The value of a node's property; the null term if it has none. */
const struct pdb_term *pdb_node_property(const struct pdb_terms *terms, const struct pdb_term *node, const char *key);
/** The name of a node's class, as the dump gives it. */
struct pdb_str pdb_node_class_name(const struct pdb_terms *terms, const struct pdb_term *node);

struct pdb_str pdb_edge_name(const struct pdb_terms *terms, const struct pdb_ir_edge *edge);
bool pdb_edge_is_control(const struct pdb_terms *terms, const struct pdb_ir_edge *edge);
/** "Successor", or the type of an input: "Value", "State", "Memory", "Guard"... */
struct pdb_str pdb_edge_type(const struct pdb_terms *terms, const struct pdb_ir_edge *edge);
