/* Works out the inclusive and exclusive values of a view's rows for some of the samples. It visits only the scopes that
 * those samples pass through, so doing so for each of ten thousand ranks costs no more than their samples do. */
#pragma once

#include "query/scopes/view.h"
#include "schema/profile.h"

enum pdb_cost_side { PDB_INCLUSIVE, PDB_EXCLUSIVE, PDB_COST_SIDES };

struct pdb_meter {
    /* The result of the last reading. Rows that it did not touch have 0. */
    pdb_ids touched_rows;
    pdb_sum *values[PDB_COST_SIDES]; /* By row. */

    const struct pdb_view *view;
    const struct pdb_samples *samples;
    struct pdb_node_cost *costs;
    pdb_ids touched_nodes; /* A parent precedes its children. */
    bool *is_node_touched, *is_row_touched;
};

struct pdb_error *pdb_meter_init(struct pdb_meter *meter, struct pdb_arena *arena, const struct pdb_view *view,
                                 const struct pdb_samples *samples);
/** Measures the samples of one group. Both values of row 0 are their total. */
void pdb_meter_read(struct pdb_meter *meter, size_t metric, const struct pdb_groups *samples, size_t group);
