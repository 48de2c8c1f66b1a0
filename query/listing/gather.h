/* Chooses and reads the files of a source tree that are worth storing. */
#pragma once

#include "query/context.h"
#include "store/artifacts/sources.h"

/** Appends a folder's files to the uploads, as "FOLDER/below". One that will be skipped is not read: a stand-in takes
 * its place, so that a daemon counts it all the same. */
struct pdb_error *pdb_gather_folder(struct pdb_context *context, struct pdb_str folder, pdb_files *uploads);
/** Fills a set from the uploads below a folder. Skips hidden, binary and oversized files. */
struct pdb_error *pdb_gather_set(struct pdb_context *context, struct pdb_str folder, const pdb_files *uploads,
                                 struct pdb_new_source_set *set, size_t *skipped);
