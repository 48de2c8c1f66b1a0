/* Totals over time, for each combination of some labels' values. */
#pragma once

#include "query/viewers/question.h"

struct pdb_timeline_point {
    int64_t step; /* Counted from the start of the question's range. */
    long double total;
    int64_t profiles;
};

struct pdb_timeline {
    struct pdb_labels labels;
    PDB_VEC(struct pdb_timeline_point) points; /* In order, and only where there is a profile. */
};
typedef PDB_VEC(struct pdb_timeline) pdb_timelines;

/** Reads no samples unless the question or the labels are about them. The timelines come in no order. */
struct pdb_error *pdb_timelines_load(struct pdb_context *context, const struct pdb_question *question, int64_t step,
                                     const pdb_strs *group_by, pdb_timelines *out);
