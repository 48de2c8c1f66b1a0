/* Draws nodes and edges, of one graph or of two, as DOT or through Graphviz. */
#pragma once

#include "query/context.h"
#include "query/ir/view.h"

enum pdb_mark { PDB_MARK_NONE, PDB_MARK_CHOSEN, PDB_MARK_ADDED, PDB_MARK_REMOVED, PDB_MARK_CHANGED };

struct pdb_drawn_node {
    const struct pdb_ir_graph *graph;
    pdb_id index;
    enum pdb_mark mark;
};

struct pdb_drawn_edge {
    const struct pdb_ir_graph *graph;
    const struct pdb_ir_edge *edge;
    pdb_id from, to; /* Among the drawn nodes. */
    enum pdb_mark mark;
};

struct pdb_drawing {
    struct pdb_str title;
    bool is_diff;                     /* Colours then show marks, not kinds. */
    const struct pdb_ir_graph *graph; /* Whose blocks are drawn. Nodes of another graph stay outside them. */
    PDB_VEC(struct pdb_drawn_node) nodes;
    PDB_VEC(struct pdb_drawn_edge) edges;
};

/** The formats of a command that can draw. */
extern const char *const pdb_drawing_formats[];

bool pdb_drawing_is_wanted(const struct pdb_context *context);
/** Writes the drawing in the request's format. If Graphviz takes too long, the error ends with the advice. */
struct pdb_error *pdb_drawing_write(struct pdb_context *context, const struct pdb_drawing *drawing, const char *advice);
