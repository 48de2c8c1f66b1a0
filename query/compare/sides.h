/* The two sides of a comparison: loaded with one metric, in one unit, and each with its denominator. */
#pragma once

#include "query/load.h"

enum pdb_per { PDB_PER_AUTO, PDB_PER_TOTAL, PDB_PER_SECOND, PDB_PER_PROFILE, PDB_PER_WORK, PDB_PER_ABSOLUTE };
extern const char *const pdb_per_names[];

extern const struct pdb_option_group pdb_compare_group;
#define PDB_COMPARE_GROUPS \
    &pdb_compare_group, &pdb_select_group, &pdb_filter_group, &pdb_flatten_group, &pdb_symbolize_group
#define PDB_COMPARE_ARGUMENTS                                                                \
    {.name = "BASE", .parameter = "base", .kind = PDB_ARGUMENT_SOURCE, .is_optional = true}, \
    {                                                                                        \
        .name = "NEW", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE                    \
    }

struct pdb_side {
    struct pdb_str source;
    struct pdb_loaded loaded; /* Its shown column and total are in the comparison's unit. */
    double denominator;       /* For `per total`, in that unit and exponent too. */
};

struct pdb_comparison {
    struct pdb_side base, new;
    struct pdb_metric metric;
    enum pdb_per per; /* Never PDB_PER_AUTO. */
};

/** Loads the request's PDB_COMPARE_ARGUMENTS with its PDB_COMPARE_GROUPS. */
struct pdb_error *pdb_comparison_load(struct pdb_context *context, struct pdb_comparison *out);
