/* The tags of a call graph: how a vertex's cost divides among sample labels and allocation sizes. */
#pragma once

#include "query/graph/graph.h"

/** Gives the first `count` listed vertices their tags, except those whose flat and cum are both below the cutoff. */
struct pdb_error *pdb_tags_build(struct pdb_graph *graph, size_t count, pdb_sum cutoff);

/** The vertex's largest label tags, in order. They are ranked by flat if it has callees, else by cum. */
struct pdb_error *pdb_tags_top_labels(const struct pdb_graph *graph, const struct pdb_vertex *vertex, pdb_tags *out);
/** Its size tags under one label tag, in the same order. If there are too many, they are gathered into ranges. */
struct pdb_error *pdb_tags_top_sizes(const struct pdb_graph *graph, const struct pdb_vertex *vertex, pdb_id label_id,
                                     pdb_tags *out);
