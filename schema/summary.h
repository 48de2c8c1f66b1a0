/* Columns that cannot be computed from samples, such as the Min, Max and StdDev of an HPCToolkit run without its
 * per-rank data. They stay beside their profile's samples and do not survive a merge with another profile.
 * One without values that is named like a metric stands for that metric, so that formulas can refer to it. */
#pragma once

#include "base/hash.h"

struct pdb_summary_value {
    pdb_id scope; /* May repeat. */
    double value;
};

struct pdb_summary {
    struct pdb_str name;
    int64_t id, order, partner; /* How formulas refer to columns: $id, #order, and the id of the other of (I), (E). */
    struct pdb_str combine, finalize, view; /* Formulas; each may be empty. */
    bool is_inclusive, is_hidden, shows_percent;
    PDB_VEC(struct pdb_summary_value) values;
};
typedef PDB_VEC(struct pdb_summary) pdb_summaries;
