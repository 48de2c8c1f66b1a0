/* What became of each input of an ingest. The JSON holds all of it, so a CLI that uploads in batches adds the daemon's
 * answers up and prints what it would have printed alone. */
#pragma once

#include "query/context.h"

/** An error or a warning. */
struct pdb_remark {
    struct pdb_str path, message; /* The message starts with the path. */
    struct pdb_str code;          /* Of an error. */
};
typedef PDB_VEC(struct pdb_remark) pdb_remarks;

struct pdb_repeat {
    struct pdb_str path;
    int64_t id; /* Of the profile that it repeats. */
};

struct pdb_ingested_dump {
    struct pdb_str path;
    int64_t id, graphs;
    bool is_duplicate;
};

/** An input of a dry run. */
struct pdb_plan {
    struct pdb_str path, format;
    int64_t time;
    struct pdb_labels labels;
};

/** Start it as {.arena, .is_dry_run}. */
struct pdb_outcome {
    struct pdb_arena *arena;
    bool is_dry_run, is_interrupted;
    int64_t skipped;
    PDB_VEC(int64_t) ids;
    PDB_VEC(struct pdb_repeat) repeats;
    PDB_VEC(struct pdb_ingested_dump) dumps;
    PDB_VEC(struct pdb_plan) plans;
    pdb_remarks errors, warnings;
};

/* Both copy what they keep. */
struct pdb_error *pdb_outcome_fail(struct pdb_outcome *outcome, struct pdb_str path, const struct pdb_error *why);
struct pdb_error *pdb_outcome_warn(struct pdb_outcome *outcome, struct pdb_str path, const pdb_strs *warnings);

void pdb_outcome_write_json(const struct pdb_outcome *outcome, struct pdb_out *out);
/** Adds what pdb_outcome_write_json wrote of another outcome. */
struct pdb_error *pdb_outcome_add_json(struct pdb_outcome *outcome, struct pdb_str text);

/** Writes the answer and the notes, and sets the exit status. */
struct pdb_error *pdb_outcome_report(const struct pdb_outcome *outcome, struct pdb_context *context);

/* Profiles and dumps together. */
int64_t pdb_outcome_stored(const struct pdb_outcome *outcome);
int64_t pdb_outcome_duplicates(const struct pdb_outcome *outcome);
