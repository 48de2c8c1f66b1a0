/* The totals of a query, which may be gathered from several profiles. */
#pragma once

#include "query/load.h"

/** Start it as {.arena}. */
struct pdb_totals {
    struct pdb_arena *arena;
    bool has_groups;           /* Every piece has one. Otherwise a file may have brought the group label along. */
    PDB_VEC(pdb_sum) sizes[2]; /* Of the sources and of the base, by column. */
    pdb_sum divisors[2];
    PDB_VEC(pdb_sum) group_sizes; /* Of the column that is shown. */
};

struct pdb_error *pdb_totals_add(struct pdb_totals *totals, const struct pdb_loaded *part);
/** Sets the totals of *loaded, which then shares their memory. */
void pdb_totals_finish(struct pdb_totals *totals, struct pdb_loaded *loaded);
