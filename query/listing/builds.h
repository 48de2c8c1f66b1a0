/* The builds behind a listing. Line 125 of one release is not line 125 of the next, so a listing adds up only builds
 * whose source agrees with the newest. */
#pragma once

#include "base/interner.h"
#include "query/listing/finder.h"
#include "query/load.h"

/** Profiles that are taken to share their source. */
struct pdb_build {
    struct pdb_source_owner owner;
    pdb_label_list common_labels;
    struct pdb_str build_id;
    int64_t profiles, last_time;
    size_t file; /* Its place among the files, from 1; 0 if it is stored. */
    bool is_base;
    bool is_left_out;
};

struct pdb_series_sources {
    uint64_t sets; /* Equal for series that the same stored sets match. */
    bool has_own;
};

enum pdb_build_pass { PDB_COUNT_BUILDS, PDB_TELL_BUILDS_APART, PDB_KEEP_CHOSEN_BUILDS };

/** Start it as {.context, .finder}. */
struct pdb_builds {
    struct pdb_context *context;
    struct pdb_finder *finder;
    enum pdb_build_pass pass;
    struct pdb_str_interner keys;
    PDB_VEC(struct pdb_build) all;
    struct pdb_int_interner series_ids;
    PDB_VEC(struct pdb_series_sources) series;
    int64_t profiles, unnamed_profiles; /* The latter are stored and name no binary. */
    bool has_stored_own_sources;
    struct pdb_str_interner files; /* Once builds are chosen: the listed files, and the newest build of each. */
    pdb_ids file_builds;
};

/** Call it before each load that has pdb_builds_classify as its classifier. */
void pdb_builds_start_pass(struct pdb_builds *builds, enum pdb_build_pass pass);
struct pdb_error *pdb_builds_classify(void *argument, const struct pdb_piece *piece, pdb_id *group);

/** After the first pass: false if nothing hints at different source for the listed functions. */
struct pdb_error *pdb_builds_may_differ(struct pdb_builds *builds, const struct pdb_catalog *catalog,
                                        const bool *is_listed, bool *out);
/** After the second: marks the builds to leave out. */
struct pdb_error *pdb_builds_choose(struct pdb_builds *builds, const struct pdb_loaded *loaded, const bool *is_listed);
/** Tells whether any profile of the base is left to subtract. */
bool pdb_builds_keep_base(const struct pdb_builds *builds);
/** A sentence on what is shown and what is left out; empty if nothing is. */
struct pdb_error *pdb_builds_describe(const struct pdb_builds *builds, struct pdb_str *out);

const struct pdb_source_owner *pdb_builds_owner(const struct pdb_builds *builds, struct pdb_str file);
