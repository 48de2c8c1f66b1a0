/* From SOURCE arguments to the pieces that they name. No samples of stored profiles are read here. */
#pragma once

#include "query/context.h"
#include "query/select/options.h"
#include "query/select/piece.h"

/** Start it as {.context, .window} and whatever else applies. It lives in the context's arena. */
struct pdb_selection {
    struct pdb_context *context;
    struct pdb_window window;
    bool by_function; /* Lines and addresses may be left out. pdb_select clears it where that could change an answer. */
    bool allow_rollups;
    int64_t step;          /* Unless it is 0, no rollup may reach across a multiple of it. */
    bool needs_all_labels; /* Rollups must then hold every sample label; otherwise only these: */
    pdb_strs needed_labels;

    PDB_VEC(struct pdb_source) sources;
    struct pdb_store *store; /* NULL if every source is a path. */
    pdb_series_list series;  /* All that are stored. */
    pdb_pieces pieces;       /* The stored ones, oldest first; then files, as given. */
};

/** Finds the pieces within the window's times, each stored profile once. No sources stand for all that is stored, which
 * may be nothing; any other source that matches no piece is an error. */
struct pdb_error *pdb_select(struct pdb_selection *selection, const pdb_strs *sources);
/** Applies the window's `last`. It is a step of its own so that pieces without the metric can go first. */
struct pdb_error *pdb_selection_keep_last(struct pdb_selection *selection);
/** Once pdb_piece_admits has seen the samples: fails if a source matched none of them. */
struct pdb_error *pdb_selection_check_samples(struct pdb_selection *selection);
