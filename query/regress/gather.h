/* From loaded cells to evidence. Functions are matched by name, so addresses and line numbers may shift. */
#pragma once

#include "query/compare/cells.h"
#include "query/graph/node.h"
#include "query/regress/evidence.h"

/** One loaded source. */
struct pdb_gathered {
    struct pdb_cells cells;
    struct pdb_observation *observations; /* By cell. One whose denominator is 0 says nothing. */
    struct pdb_node_table nodes;
    pdb_ids functions; /* Of the evidence, by node. */
};

/** Profiles one by one while they are few; else in steps of time that leave several observations for each run. */
int64_t pdb_step_for_evidence(const struct pdb_extent *extent);

/** Fills in a source whose cells are loaded. Its samples must be in the scale's unit, and its totals times `factor`. */
struct pdb_error *pdb_gather(struct pdb_context *context, const struct pdb_scale *scale, pdb_sum factor,
                             struct pdb_evidence *evidence, struct pdb_gathered *source);

/** Some cells of a source: one side of a comparison. */
struct pdb_window_cells {
    const struct pdb_gathered *source;
    pdb_ids cells;
    pdb_ids showing_lines; /* Those of them from which lines and source text are taken. */
};

struct pdb_error *pdb_window_observations(struct pdb_arena *arena, const struct pdb_window_cells *window,
                                          pdb_observations *out);
