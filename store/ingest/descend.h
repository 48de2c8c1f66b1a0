/* Builds a catalog's scopes from whole stacks, faster than interning each frame. A first child is nearly always added
 * right after its parent, and is found there, so only the places where stacks branch need hashing. */
#pragma once

#include "schema/catalog.h"

/** Moves *scope to its child at this location. `branches` starts as {0}, and must see every scope that is added. */
static inline struct pdb_error *pdb_descend(struct pdb_catalog *catalog, struct pdb_index *branches, pdb_id location,
                                            pdb_id *scope)
{
    const struct pdb_scope key = {*scope, location}, *scopes = catalog->scopes.items;
    pdb_id added = (pdb_id)catalog->scopes.len;
    if (++*scope != added) {
        if (scopes[*scope].parent == key.parent && scopes[*scope].location == location)
            return NULL;
        struct pdb_probe probe;
        PDB_TRY(pdb_index_probe(catalog->arena, branches, pdb_hash_int(0, pdb_id_pair(key.parent, location)), &probe));
        while (pdb_probe_next(&probe, scope))
            if (scopes[*scope].parent == key.parent && scopes[*scope].location == location)
                return NULL;
        pdb_probe_insert(&probe, added);
    }
    *scope = added;
    return PDB_VEC_PUSH(catalog->arena, &catalog->scopes, key);
}
