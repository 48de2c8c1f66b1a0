/* The call graph of pprof's reports, read off the tour and trimmed.
 *
 * Leaving a vertex out changes no other vertex's flat, cum or tags, so these are summed once. Only the edges are made
 * again, each time in one pass. Every order ends in content, never in ids. */
#pragma once

#include "query/context.h"
#include "query/graph/tour.h"

enum { PDB_MAX_TAGS_SHOWN = 4 };

/** The part of a vertex's cost that has certain text labels, or those labels and a certain size. */
struct pdb_tag {
    struct pdb_weight flat, cum;
    pdb_id id;
    pdb_id label_id;     /* Equal in a label tag and the size tags under it; 0 for the vertex's own size tags. */
    struct pdb_str name; /* What identifies and orders it. */
    pdb_strs lines;      /* "key:value" for each label; empty in a size tag. */
    int64_t size;        /* In a size tag: the least of the sizes that are printed alike. */
};
typedef PDB_VEC(struct pdb_tag) pdb_tags;

struct pdb_edge {
    struct pdb_weight weight;
    struct pdb_vertex *caller, *callee;
    bool is_residual; /* It passes over vertices that were left out. */
    bool is_inline;
    bool is_cut;
};

/** Heaviest first. */
struct pdb_edge_list {
    struct pdb_edge **items;
    size_t len;
};

struct pdb_vertex {
    struct pdb_weight flat, cum;
    bool may_be_inlined; /* Some frame of it is. */
    pdb_sum score;       /* What it is sorted by. */
    const struct pdb_node *node;
    struct pdb_edge_list in, out;
    pdb_tags tags;
    uint64_t path_digest; /* In a call tree, orders the vertices of one node. */
    pdb_id number;        /* Its place in the list, from 1. An edge may lead to a vertex that is not listed: 0. */
    bool is_skipped;      /* Trimmed away: edges pass over it. */
    bool is_detached;     /* In a call tree, the edge into it was cut. */
};

struct pdb_graph_spec {
    struct pdb_frames_spec frames;
    bool call_tree; /* A vertex for each path, not for each node. */
    bool drop_negative;
    bool by_cum;
    bool only_inlining; /* Edges are needed for pdb_vertex_inlining alone, and others may be missing. */
    /* For a picture: vertices are chosen for what they tell, they have tags, and redundant edges go. */
    bool is_drawn;
    struct pdb_str tag_unit; /* In which size tags are named. */
    int64_t node_count;      /* 0 for no limit. */
    double node_fraction, edge_fraction;
};

struct pdb_graph {
    PDB_VEC(struct pdb_vertex *) listed; /* In order. */
    PDB_VEC(struct pdb_edge) edges;      /* Heaviest first. */
    size_t dropped_vertices, dropped_edges;
    size_t candidates;        /* The number listed before node_count applied. */
    struct pdb_str size_unit; /* Of the size tags. */

    const struct pdb_context *context;
    struct pdb_arena *arena;
    const struct pdb_profile *profile;
    struct pdb_graph_spec spec;
    struct pdb_tour tour;
    PDB_VEC(struct pdb_vertex) vertices; /* By node, or by path in a call tree. */
};

struct pdb_error *pdb_graph_build(const struct pdb_context *context, const struct pdb_profile *profile,
                                  const struct pdb_graph_spec *spec, struct pdb_graph *out);

/** By label, then by whatever else tells two vertices apart. */
int pdb_vertex_compare(const struct pdb_vertex *a, const struct pdb_vertex *b);
/** The smallest non-zero size among the listed vertices, taking flat or else cum; or 0. */
pdb_sum pdb_graph_smallest(const struct pdb_graph *graph);

enum pdb_inlining { PDB_NEVER_INLINED, PDB_SOMETIMES_INLINED, PDB_ALWAYS_INLINED };

/** Judged by the edges into it. */
enum pdb_inlining pdb_vertex_inlining(const struct pdb_vertex *vertex);

static inline struct pdb_weight pdb_graph_sample_weight(const struct pdb_graph *graph, size_t sample)
{
    return pdb_sample_weight(&graph->profile->samples, sample, &graph->spec.frames);
}

static inline pdb_sum pdb_graph_cutoff(pdb_sum whole, double fraction)
{
    return pdb_sum_abs(pdb_sum_truncate((double)whole * fraction));
}
