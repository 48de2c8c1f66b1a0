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
    unsigned kinds; /* A bit for each pdb_place_kind; 0 for all. */
    int64_t depth;  /* Levels; 0 for the default. */
    pdb_scope_filters filters;
    PDB_VEC(pdb_ids) open; /* Paths of rows: the position of each among its siblings, from 0. */

    PDB_VEC(struct pdb_derivation) derivations;
    pdb_strs stats; /* Label keys. */
    double base_scale;

    struct pdb_str sort;
    int64_t node_count;
    double node_fraction;
    bool hot_path, all_metrics, cum, flat, trim;
};

extern const struct pdb_option_group pdb_scopes_group;
