/* Stored source text: sets of files that a selector ties to series, and the files that came inside a profile. */
#pragma once

#include "store/artifacts/content.h"
#include "store/store.h"
#include "store/writer.h"

struct pdb_new_source {
    struct pdb_str path;
    struct pdb_content content;
};

struct pdb_new_source_set {
    struct pdb_str selector;
    int64_t time;
    PDB_VEC(struct pdb_new_source) files; /* In order of path. */

    /* Set by pdb_sources_add. */
    int64_t id;
    bool is_duplicate; /* The selector's newest set has these very files. */
};

struct pdb_error *pdb_sources_add(struct pdb_writer *writer, struct pdb_new_source_set *set);
/** All or none: an id that does not exist is PDB_NOT_FOUND. */
struct pdb_error *pdb_sources_remove(struct pdb_writer *writer, const int64_t *ids, size_t count);

struct pdb_source_set {
    int64_t id;
    struct pdb_str selector;
    int64_t added;
};
typedef PDB_VEC(struct pdb_source_set) pdb_source_sets;

/** Oldest first. */
struct pdb_error *pdb_sources_list(struct pdb_store *store, struct pdb_arena *arena, pdb_source_sets *out);
struct pdb_error *pdb_sources_measure(struct pdb_store *store, int64_t set, int64_t *files, int64_t *bytes);

struct pdb_stored_source {
    struct pdb_str path;
    int64_t content;
};
typedef PDB_VEC(struct pdb_stored_source) pdb_stored_sources;

/** Appends a set's files of this base name, in order of path. */
struct pdb_error *pdb_sources_named(struct pdb_store *store, struct pdb_arena *arena, int64_t set, struct pdb_str name,
                                    pdb_stored_sources *files);
/** The content of a file that came inside a profile, or 0. */
struct pdb_error *pdb_sources_of_profile(struct pdb_store *store, int64_t profile, struct pdb_str path,
                                         int64_t *content);
/** Tells whether any profile of a series came with source text. */
struct pdb_error *pdb_sources_in_series(struct pdb_store *store, int64_t series, bool *out);
