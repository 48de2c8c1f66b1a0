/* The edges of a call graph. Each function leaves the edges sorted, and the vertices' lists up to date. */
#pragma once

#include "query/graph/graph.h"

/** Makes the edges anew, passing over skipped vertices. */
struct pdb_error *pdb_edges_build(struct pdb_graph *graph);
/** Removes the edges into listed vertices whose size is below the cutoff, and counts them. */
struct pdb_error *pdb_edges_cut(struct pdb_graph *graph, pdb_sum cutoff, size_t *count);
/** Removes the light residual edges whose callee can be reached without them. */
struct pdb_error *pdb_edges_remove_redundant(struct pdb_graph *graph);
