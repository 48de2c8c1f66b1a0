/* The source lines of a graph, method by method, each with the nodes that came from it. */
#pragma once

#include "query/graph/frames.h"
#include "query/ir/places.h"
#include "query/listing/text.h"

/** A stack of inlined calls: a line, and the stack that led to it. */
struct pdb_ir_stack {
    pdb_id line, caller; /* PDB_NO_ID for the outermost. */
    pdb_ids nodes;       /* Those that came from this very stack, as indexes. */
};

struct pdb_ir_line {
    pdb_id routine;
    int64_t number; /* 0 if unknown. */
    pdb_ids stacks; /* Those that end here and have nodes. */
    size_t inlined; /* Nodes that came from the calls that were inlined here. */
    struct pdb_cost cost;
};

/** A method, or a whole file of a guest language. */
struct pdb_ir_routine {
    struct pdb_str name, file, path;
    pdb_ids lines; /* By number. */
    struct pdb_cost cost;
    const struct pdb_source_text *text; /* May be NULL. */
};

/** Costs and texts are left for the caller to fill in. */
struct pdb_ir_lines {
    PDB_VEC(struct pdb_ir_routine) routines; /* A caller before what it calls. */
    PDB_VEC(struct pdb_ir_line) lines;
    PDB_VEC(struct pdb_ir_stack) stacks;
    size_t unplaced;     /* Nodes. */
    bool is_from_states; /* The graph has no positions, so its frame states are all that is placed. */
};

/** `interpreter` is as for pdb_ir_places_of_node. */
struct pdb_error *pdb_ir_lines_build(struct pdb_arena *arena, const struct pdb_ir_graph *graph, bool interpreter,
                                     struct pdb_ir_lines *out);
