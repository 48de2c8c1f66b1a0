#include "query/ir/roles.h"

#include "schema/term_text.h"

static const struct {
    const char *name;
    enum pdb_node_role role;
} known_classes[] = {
    {"ConstantNode", PDB_ROLE_CONSTANT},
    {"LogicConstantNode", PDB_ROLE_CONSTANT},
    {"FrameState", PDB_ROLE_STATE},
    {"VirtualObjectState", PDB_ROLE_STATE},
    {"MaterializedObjectState", PDB_ROLE_STATE},
    {"StartNode", PDB_ROLE_FLOW},
    {"BeginNode", PDB_ROLE_FLOW},
    {"KillingBeginNode", PDB_ROLE_FLOW},
    {"MergeNode", PDB_ROLE_FLOW},
    {"LoopBeginNode", PDB_ROLE_FLOW},
    {"LoopExitNode", PDB_ROLE_FLOW},
};

enum pdb_node_role pdb_node_role(const struct pdb_terms *terms, const struct pdb_term *node)
{
    struct pdb_str name = pdb_simple_class_name(pdb_node_class_name(terms, node));
    for (size_t i = 0; i < PDB_COUNT_OF(known_classes); i++)
        if (pdb_str_is(name, known_classes[i].name))
            return known_classes[i].role;
    size_t successors = 0;
    struct pdb_ports ports = {.terms = terms, .node = node};
    while (pdb_ports_next(&ports))
        successors += ports.is_input ? 0 : ports.slot_count;
    if (successors == 1 || pdb_str_starts_with(name, PDB_STR("Invoke")))
        return PDB_ROLE_EFFECT;
    return successors || node->numbers[PDB_NODE_HAS_PREDECESSOR] ? PDB_ROLE_FLOW : PDB_ROLE_VALUE;
}

enum pdb_edge_role pdb_edge_role(const struct pdb_ir_graph *graph, const struct pdb_ir_edge *edge)
{
    struct pdb_str name = pdb_edge_name(graph->terms, edge), type = pdb_edge_type(graph->terms, edge);
    if (pdb_edge_is_control(graph->terms, edge) || pdb_str_is(name, "ends"))
        return PDB_EDGE_CONTROL;
    if (pdb_str_is(name, "loopBegin") &&
        pdb_str_ends_with(pdb_node_class_name(graph->terms, pdb_ir_node(graph, edge->to)), PDB_STR("LoopEndNode")))
        return PDB_EDGE_LOOP;
    if (pdb_str_is(type, "Memory"))
        return PDB_EDGE_MEMORY;
    if (pdb_str_is(type, "State"))
        return PDB_EDGE_STATE;
    bool is_other = pdb_str_is(type, "Association") || pdb_str_is(type, "Guard") || pdb_str_is(type, "Anchor");
    return is_other ? PDB_EDGE_OTHER : PDB_EDGE_DATA;
}
