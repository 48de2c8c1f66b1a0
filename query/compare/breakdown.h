/* The cost of each combination of some labels' values. */
#pragma once

#include "query/report/report.h"

struct pdb_breakdown_row {
    struct pdb_str *values; /* One for each key; empty where the label is missing. */
    pdb_sum value;
    /* Of the profiles that could hold such samples: all that have the row's series labels. */
    int64_t profiles;
    pdb_sum duration;
};

struct pdb_breakdown {
    struct pdb_report report;
    pdb_strs keys;
    PDB_VEC(struct pdb_breakdown_row) rows; /* Largest first. A series or thread without cost has a row too. */
};

/** out->keys must be set. */
struct pdb_error *pdb_breakdown_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_breakdown *out);
