/* What the nodes and edges of a Graal graph are for, as far as a reader of a drawing cares. */
#pragma once

#include "schema/graph.h"

enum pdb_node_role {
    PDB_ROLE_VALUE, /* Floats: it has no place in the flow of control. */
    PDB_ROLE_CONSTANT,
    PDB_ROLE_STATE,  /* Describes the interpreter's state, for deoptimisation. */
    PDB_ROLE_FLOW,   /* Starts, splits, joins or ends the flow of control. */
    PDB_ROLE_EFFECT, /* Any other node that is fixed in it: a call, a read, a write. */
};

enum pdb_edge_role {
    PDB_EDGE_DATA,
    PDB_EDGE_CONTROL,
    PDB_EDGE_LOOP, /* Control that goes back to a loop's head. Graal records it as an input of the loop's end. */
    PDB_EDGE_MEMORY,
    PDB_EDGE_STATE,
    PDB_EDGE_OTHER, /* Guards, anchors and associations. */
};

enum pdb_node_role pdb_node_role(const struct pdb_terms *terms, const struct pdb_term *node);
enum pdb_edge_role pdb_edge_role(const struct pdb_ir_graph *graph, const struct pdb_ir_edge *edge);
