/* Places in source code, and the stack of them that a node came from. */
#pragma once

#include "schema/graph.h"
#include "schema/inlining.h"

struct pdb_ir_place {
    struct pdb_ir_frame frame; /* In a guest language, only its file and line are known. */
    bool is_guest;
};
typedef PDB_VEC(struct pdb_ir_place) pdb_ir_places;

/** Replaces *out with a node's stack, innermost first. In an interpreter's code, that is the stack of the program that
 * it runs, unless `interpreter` is set. */
struct pdb_error *pdb_ir_places_of_node(struct pdb_arena *arena, const struct pdb_ir_graph *graph, size_t node,
                                        bool interpreter, pdb_ir_places *out);
/** Tells whether any node has a stack. */
bool pdb_ir_places_are_known(const struct pdb_ir_graph *graph);
/** The one place that a frame state names, for a graph in which none has. False for other nodes. */
bool pdb_ir_place_of_state(const struct pdb_terms *terms, const struct pdb_term *state, struct pdb_ir_place *out);

/** The path of a place's file, as far as it is known: "com/shop/Cart.java" for "Cart.java" of com.shop.Cart. */
void pdb_ir_place_write_path(struct pdb_out *out, const struct pdb_ir_place *place);
