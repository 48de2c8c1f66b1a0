#include "query/ir/roles.h"

#include "schema/term_text.h"

static bool has_class(const struct pdb_terms *terms, const struct pdb_term *node, const char *const *names)
{
    struct pdb_str name = pdb_simple_class_name(pdb_node_class_name(terms, node));
    while (*names && !pdb_str_is(name, *names))
        names++;
    return *names;
}

static const char *const states[] = {"FrameState", "VirtualObjectState", "MaterializedObjectState", NULL};
static const char *const constants[] = {"ConstantNode", "LogicConstantNode", NULL};
static const char *const beginnings[] = {"StartNode",    "BeginNode", "KillingBeginNode", "MergeNode", "LoopBeginNode",
                                         "LoopExitNode", NULL};
static const char *const calls[] = {"InvokeWithExceptionNode", NULL};

enum pdb_node_role pdb_node_role(const struct pdb_terms *terms, const struct pdb_term *node)
{
    size_t successors = 0;
    struct pdb_ports ports = {.terms = terms, .node = node};
    while (pdb_ports_next(&ports))
        successors += ports.is_input ? 0 : ports.slot_count;
    if (successors == 1)
        return has_class(terms, node, beginnings) ? PDB_ROLE_FLOW : PDB_ROLE_EFFECT;
    if (successors || node->numbers[PDB_NODE_HAS_PREDECESSOR])
        return has_class(terms, node, calls) ? PDB_ROLE_EFFECT : PDB_ROLE_FLOW;
    if (has_class(terms, node, states))
        return PDB_ROLE_STATE;
    return has_class(terms, node, constants) ? PDB_ROLE_CONSTANT : PDB_ROLE_VALUE;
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
    if (pdb_str_is(type, "State") || has_class(graph->terms, pdb_ir_node(graph, edge->to), states))
        return PDB_EDGE_STATE;
    bool is_other = pdb_str_is(type, "Association") || pdb_str_is(type, "Guard") || pdb_str_is(type, "Anchor");
    return is_other && !pdb_str_is(name, "address") ? PDB_EDGE_OTHER : PDB_EDGE_DATA;
}
