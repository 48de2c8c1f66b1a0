/* The vertices of a call graph. */
#pragma once

#include "query/graph/graph.h"

/** Makes them, with their flat and cum. Afterwards the tour's steps name vertices, not nodes. */
struct pdb_error *pdb_vertices_build(struct pdb_graph *graph);
