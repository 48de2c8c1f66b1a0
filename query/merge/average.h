/* The average of one selection: weighs its pieces, and turns the weighted sums into whole values.
 *
 * Each remainder is carried on to the next sample, so that the total stays and rare stacks are not all rounded away.
 * Samples go program by program, in the order in which the pieces bring programs, and those of none go last. So a load
 * that takes spaces one by one can round as it goes, and still get the same values. Within a program the order is the
 * canonical one, in which every scope and every subtree is within 1 of its true value, however labels divide it. */
#pragma once

#include "query/merge/columns.h"

struct pdb_average {
    bool is_needed; /* If not, the rest is unset. */
    bool *of_column;
    pdb_sum *carries;            /* By column. */
    struct pdb_catalog programs; /* Its mappings from 1 up to no_program are the first of each piece. */
    pdb_id no_program;
};

/** Whether this metric is averaged over time, and not added up. */
bool pdb_is_averaged(const struct pdb_selection *selection, enum pdb_aggregate aggregate,
                     const struct pdb_metric *metric);

/** Sets the level_weight of the pieces, if some column is averaged. */
struct pdb_error *pdb_average_begin(struct pdb_arena *arena, struct pdb_selection *selection,
                                    enum pdb_aggregate aggregate, const struct pdb_columns *columns,
                                    struct pdb_average *out);
/** By scope: the outermost of the programs on its stack, or no_program. Lives in the catalog's arena. */
struct pdb_error *pdb_average_find_programs(struct pdb_average *average, const struct pdb_catalog *catalog,
                                            pdb_id **out);
/** The profile must have all samples of its programs, and these must follow those of any earlier call. */
struct pdb_error *pdb_average_round(struct pdb_average *average, struct pdb_profile *profile);
