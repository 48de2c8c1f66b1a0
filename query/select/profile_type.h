/* How Pyroscope's viewers narrow a selection: by a profile type, and by the functions that a stack starts with.
 * The id of a type is "kind:metric:unit:period type:period unit". */
#pragma once

#include "query/select/piece.h"

enum { PDB_TYPE_PARTS = 5 };

struct pdb_profile_type {
    struct pdb_str parts[PDB_TYPE_PARTS];
};

struct pdb_profile_type pdb_profile_type_of(const struct pdb_header *header, size_t metric);
/** The header's metric that has this id, or PDB_NOWHERE. A sixth part of the id is ignored. */
size_t pdb_profile_type_find(const struct pdb_header *header, struct pdb_str id);
/** Leaves out the pieces that lack the type. PDB_NOT_FOUND if none is left. */
struct pdb_error *pdb_pieces_keep_type(pdb_pieces *pieces, struct pdb_str id);

/** Tells for each scope whether its stack starts, from the root, with functions of these names. */
struct pdb_error *pdb_call_site_mark(struct pdb_arena *arena, const struct pdb_catalog *catalog, const pdb_strs *names,
                                     bool **out);
/** Removes the samples of all other stacks. */
struct pdb_error *pdb_call_site_keep(struct pdb_profile *profile, const pdb_strs *names);
