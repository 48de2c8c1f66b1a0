/* Adds up the samples of a selection. */
#pragma once

#include "query/merge/columns.h"

struct pdb_merge_spec {
    const struct pdb_columns *columns;
    enum pdb_aggregate aggregate;
    bool all_labels;        /* Keep every sample label. Otherwise only: */
    const pdb_strs *labels; /* These keys, which are also copied from the series. */
    bool summaries;         /* Keep them, if the selection is one whole profile. */
    bool keeps_duplicates;  /* Append the samples, and do not add up equal ones. */
    bool mark_as_base;      /* Add PDB_BASE_LABEL. */
};

/** The result has samples, metrics, a roster and the main mapping; pdb_merge_headers fills in the rest. */
struct pdb_error *pdb_merge(struct pdb_selection *selection, const struct pdb_merge_spec *spec,
                            struct pdb_profile **out);
/** The same for the pieces of one space, if any, and in another arena. It may not average, and checks no source. */
struct pdb_error *pdb_merge_space(struct pdb_selection *selection, const struct pdb_merge_spec *spec, int64_t space,
                                  struct pdb_arena *arena, struct pdb_profile **out);
/** Lists the pieces as a merge visits them: space by space. */
struct pdb_error *pdb_merge_order(struct pdb_arena *arena, const pdb_pieces *pieces, const struct pdb_piece ***out);
/** Whether the merge averages this metric over time, and does not add it up. */
bool pdb_merge_averages(const struct pdb_selection *selection, enum pdb_aggregate aggregate,
                        const struct pdb_metric *metric);
/** Whether a profile gives the same reports by itself as it would after a merge with nothing. */
bool pdb_merge_changes_nothing(const struct pdb_header *header);
