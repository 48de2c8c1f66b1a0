/* What the two generations of HPCToolkit databases share: a run under construction, with its scopes, its threads and
 * its costs. Costs arrive as doubles and become integers at the end, when each metric's total is known. */
#pragma once

#include "store/ingest/format.h"

struct pdb_hpc_cost {
    struct pdb_sample key;
    size_t metric;
    double value;
};

struct pdb_hpc_scope_state {
    pdb_id frame;  /* The location of the frame or entry that it is, or lies in. */
    pdb_id copies; /* How many of its parent's children are at its place. */
};

struct pdb_hpc_run {
    struct pdb_reading *reading;
    struct pdb_profile *profile;
    struct pdb_arena *scratch;
    struct pdb_str title;
    PDB_VEC(struct pdb_hpc_scope_state) scopes; /* Beside those of the catalog. */
    PDB_VEC(struct pdb_hpc_cost) costs;
};

/** A loop or a line takes its name and module from the frame around it, and so needs neither. */
struct pdb_hpc_scope {
    enum pdb_location_kind kind;
    struct pdb_str name, module, file;
    int64_t line, last_line;
    uint64_t offset;
    bool is_inlined;
};

enum { PDB_HPC_MAX_COLUMNS = 8192 };

/** Less than this share of a stored value is rounding: version 2 writes six digits. */
#define PDB_HPC_ROUNDING 2e-5

/** Siblings at one place in the source, such as two calls on one line, stay apart as they do in hpcviewer. */
struct pdb_error *pdb_hpc_add_scope(struct pdb_hpc_run *run, pdb_id parent, const struct pdb_hpc_scope *scope,
                                    pdb_id *out);
/** Hands the copies in the folder's src/ to the profile, under their original paths. */
struct pdb_error *pdb_hpc_keep_sources(struct pdb_hpc_run *run);
/** Gives the index of the metric with this name, adding it if it is new. The name tells its kind and unit. */
struct pdb_error *pdb_hpc_add_metric(struct pdb_hpc_run *run, struct pdb_str name, size_t *out);
/** Gives the label set of a thread, and enters it in the roster once. Reorders the labels. */
struct pdb_error *pdb_hpc_add_thread(struct pdb_hpc_run *run, struct pdb_label *labels, size_t count, pdb_id *out);
/** The same for version 2, whose threads have two numbers. */
struct pdb_error *pdb_hpc_add_numbered_thread(struct pdb_hpc_run *run, uint64_t rank, uint64_t thread, pdb_id *out);
/** Refuses a value that is not finite or is absurdly large. */
struct pdb_error *pdb_hpc_check_value(double value);
struct pdb_error *pdb_hpc_add_cost(struct pdb_hpc_run *run, struct pdb_hpc_cost cost);
/** Turns the costs into samples, and chooses the default metric and the main program. */
struct pdb_error *pdb_hpc_finish(struct pdb_hpc_run *run);

struct pdb_error *pdb_hpc_read_version_2(struct pdb_hpc_run *run, struct pdb_str xml);
struct pdb_error *pdb_hpc_read_version_4(struct pdb_hpc_run *run, struct pdb_str meta, struct pdb_str profiles);
