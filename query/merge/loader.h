/* The state of one load, which load.c shares with by_space.c. */
#pragma once

#include "query/merge/merge.h"
#include "query/merge/totals.h"

enum pdb_load_side { PDB_SOURCES_SIDE, PDB_BASE_SIDE };

struct pdb_loader {
    struct pdb_context *context;
    const struct pdb_select_options *options;
    const struct pdb_base_options *base;
    const struct pdb_filter_options *filter; /* May be NULL. */
    struct pdb_needs needs;

    struct pdb_selection sides[2];
    size_t side_count;
    struct pdb_columns columns;
    struct pdb_totals totals;
    int64_t step_start;
};

struct pdb_merge_spec pdb_loader_merge_spec(const struct pdb_loader *loader, enum pdb_load_side side);
/** The steps after the merge. The second adds to the totals. */
struct pdb_error *pdb_loader_symbolize(const struct pdb_loader *loader, struct pdb_profile *profile);
struct pdb_error *pdb_loader_filter(struct pdb_loader *loader, struct pdb_loaded *loaded);

/** Whether the load spans several spaces, and the report's answer is the same if they are taken one by one. */
bool pdb_loader_may_go_by_space(const struct pdb_loader *loader);
/** Merges, symbolises, filters and reduces each space in turn. Sets the profile. */
struct pdb_error *pdb_loader_go_by_space(struct pdb_loader *loader, struct pdb_loaded *loaded);
