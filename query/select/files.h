/* Reads the paths among a query's sources. */
#pragma once

#include "query/select/selection.h"

/** Appends a piece, not yet narrowed, for each profile at or below the path. A file that cannot be read is an error;
 * one in no known format is skipped, with a note, if it lies in a folder.
 *
 * Unless is_alone is set and the path is one input, files are reduced to their samples as they are read, and share
 * *shared, which is created on demand: a folder then costs about 40 bytes of memory for each sample. */
struct pdb_error *pdb_select_files(struct pdb_context *context, struct pdb_str path, bool is_alone,
                                   struct pdb_catalog **shared, pdb_pieces *pieces);
