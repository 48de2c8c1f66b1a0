/* The error for a source that matches nothing. It says what does exist nearby: services, labels, the time span. */
#pragma once

#include "query/select/selection.h"

PDB_NEW_ERROR struct pdb_error *pdb_nothing_matches_stored(const struct pdb_selection *selection,
                                                           const struct pdb_source *source);
/** `files` are all that the source's path holds. */
PDB_NEW_ERROR struct pdb_error *pdb_nothing_matches_files(const struct pdb_selection *selection,
                                                          const struct pdb_source *source, const pdb_pieces *files);
/** `piece` is one of those that no sample passed the residue of. */
PDB_NEW_ERROR struct pdb_error *pdb_nothing_matches_samples(const struct pdb_selection *selection,
                                                            const struct pdb_piece *piece,
                                                            const struct pdb_residue *residue);

/** Sorts the names, and lists the first few distinct ones with commas between them. */
struct pdb_error *pdb_list_some(struct pdb_arena *arena, pdb_strs *names, struct pdb_str *out);
