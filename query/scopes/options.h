/* The options of `profdb scopes`. */
#pragma once

#include "query/scopes/filter.h"
#include "query/scopes/formula.h"
#include "query/scopes/view.h"

struct pdb_derivation {
    struct pdb_str name;
    struct pdb_formula formula;
};

struct pdb_scopes_options {
    enum pdb_view_kind view;
    pdb_scope_filters filters;

    bool all_metrics;
    PDB_VEC(struct pdb_derivation) derivations;
    pdb_strs stats; /* Label keys. */
    double base_scale;

    bool hot_path;
    int64_t depth;  /* Levels; 0 for the default. */
    unsigned kinds; /* A bit for each pdb_place_kind; 0 for all. */
    struct pdb_str sort;
    bool cum, flat;
    int64_t node_count;
    double node_fraction;
    bool trim;
};

extern const struct pdb_option_group pdb_scopes_group;
