/* Carries entries from one catalog into another, each at most once and only when asked for: what no sample uses stays
 * behind. Storing a profile and merging several are both imports. */
#pragma once

#include "schema/profile.h"

struct pdb_import {
    const struct pdb_catalog *from;
    struct pdb_catalog *to;
    /* Set it if `from` repeats no entry and `to` has no scope yet. Scopes and locations then need no look-up. */
    bool scopes_are_new;
    /* Set it to leave mappings, addresses and line numbers behind, wherever names alone tell frames apart. */
    bool by_function;

    struct pdb_arena *scratch;
    pdb_id *mappings, *functions, *locations, *scopes, *label_sets; /* New id by old id; 0 until imported. */
    pdb_ids path;
    PDB_VEC(struct pdb_line) lines;
};

/** `from` must not change while the import, which lives in scratch, is in use. */
struct pdb_error *pdb_import_init(struct pdb_import *import, struct pdb_arena *scratch, const struct pdb_catalog *from,
                                  struct pdb_catalog *to);

/** Optional, and first: finds the entries that `to` already has, in bulk. It adds nothing but mappings, and pays when
 * most of `from` is wanted and known. */
struct pdb_error *pdb_import_known(struct pdb_import *import);

/* Each takes an id of `from` and gives the id in `to`. */
struct pdb_error *pdb_import_mapping(struct pdb_import *import, pdb_id mapping, pdb_id *out);
struct pdb_error *pdb_import_location(struct pdb_import *import, pdb_id location, pdb_id *out);
struct pdb_error *pdb_import_label_set(struct pdb_import *import, pdb_id label_set, pdb_id *out);
struct pdb_error *pdb_import_new_scope(struct pdb_import *import, pdb_id scope);
/** Imports many scopes in two passes over all, which is faster than one by one. import->scopes then has their ids. */
struct pdb_error *pdb_import_scopes(struct pdb_import *import, const pdb_id *scopes, size_t count);

/** Called for every sample, and most often for a scope that is already there. */
static inline struct pdb_error *pdb_import_scope(struct pdb_import *import, pdb_id scope, pdb_id *out)
{
    if (!import->scopes[scope])
        PDB_TRY(pdb_import_new_scope(import, scope));
    *out = import->scopes[scope];
    return NULL;
}

/** Changes both ids of a sample. */
static inline struct pdb_error *pdb_import_sample(struct pdb_import *import, struct pdb_sample *sample)
{
    PDB_TRY(pdb_import_scope(import, sample->scope, &sample->scope));
    return pdb_import_label_set(import, sample->label_set, &sample->label_set);
}

/** Whether it is a frame that no report calls by its address or its binary. */
bool pdb_location_is_known_by_names(const struct pdb_catalog *catalog, const struct pdb_location *location);
