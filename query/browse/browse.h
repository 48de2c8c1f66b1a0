/* What ls, labels, metrics and rm share: they select profiles, and merge nothing. */
#pragma once

#include "query/select/selection.h"

#define PDB_OPTIONAL_SOURCES_ARGUMENT                                                                              \
    {                                                                                                              \
        .name = "SOURCE", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE, .is_optional = true, .repeats = true \
    }

/** Selects within the request's pdb_window_group. *selection must have its context and its wishes about rollups. */
struct pdb_error *pdb_browse(struct pdb_selection *selection, const pdb_strs *sources);

/** Reads the samples of a piece that pass its selectors, with all its metrics. */
struct pdb_error *pdb_browse_samples(const struct pdb_selection *selection, const struct pdb_piece *piece,
                                     struct pdb_arena *arena, const struct pdb_catalog **catalog,
                                     struct pdb_samples *out);
