/* A finding: a cause in the user's terms, with its line, the label values that hold it, and its source text. */
#pragma once

#include "query/compare/align.h"
#include "query/listing/finder.h"
#include "query/regress/detect.h"
#include "query/regress/gather.h"

struct pdb_where {
    struct pdb_str key;
    pdb_strs values;
};

struct pdb_excerpt_line {
    struct pdb_aligned_line line;
    struct pdb_pair cost;
};

struct pdb_finding {
    enum pdb_verdict verdict;
    struct pdb_str name, file;
    int64_t line; /* On the new side, unless the cost is gone from it; 0 if unknown. */
    struct pdb_pair cost;
    double margin, p;
    struct pdb_str at; /* In a history: the label value or the time at which it starts. */
    int64_t time;      /* Of that point. */
    bool is_past;      /* That is not the newest point. */
    PDB_VEC(struct pdb_where) where;
    pdb_strs related;
    PDB_VEC(struct pdb_excerpt_line) excerpt; /* Empty unless the source of both sides is stored. */
};
typedef PDB_VEC(struct pdb_finding) pdb_findings;

/** Two sides that are compared, and the result. */
struct pdb_trial {
    struct pdb_context *context;
    struct pdb_finder *finder;
    const struct pdb_evidence *evidence;
    struct pdb_window_cells sides[PDB_SIDES];
    struct pdb_detection detection;
};

/** Sets the detection. */
struct pdb_error *pdb_trial_run(struct pdb_trial *trial, struct pdb_rules rules);
struct pdb_error *pdb_finding_describe(const struct pdb_trial *trial, const struct pdb_regress_cause *cause,
                                       struct pdb_finding *out);

/** Adds the label values that hold the change, given the function's cost on each side by label set. */
struct pdb_error *pdb_finding_place(const struct pdb_trial *trial, const struct pdb_regress_cause *cause,
                                    double *const costs[PDB_SIDES], struct pdb_finding *finding);
