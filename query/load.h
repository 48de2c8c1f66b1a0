/* From SOURCE arguments to the one profile that a report shows: select, merge, subtract the base, symbolise, flatten,
 * filter. Every report starts here, and none learns which format its data came from. */
#pragma once

#include "query/context.h"
#include "query/filter/filter.h"
#include "query/filter/flatten.h"
#include "query/idle_options.h"
#include "query/merge/reduce.h"
#include "query/select/options.h"
#include "query/select/piece.h"
#include "query/symbols/symbolize.h"

/** The option groups that pdb_load reads. A command may leave out any but the first. */
#define PDB_LOAD_GROUPS &pdb_select_group, &pdb_base_group, &pdb_filter_group, &pdb_flatten_group, &pdb_symbolize_group

/** What a report needs. Asking for less is faster. */
struct pdb_needs {
    bool all_metrics;   /* Every metric that the inputs share. Otherwise only those chosen with --metric. */
    bool first_metric;  /* The inputs' first metric as well, as column 0: the divisor of a mean. */
    bool all_labels;    /* Every sample label. Otherwise labels may be missing, except for: */
    pdb_strs labels;    /* These keys. Where one is a series label, it is copied to the samples and the roster. */
    bool structure;     /* Loops, lines, blocks, entries and summaries. Otherwise there are frames only. */
    bool only_nodes;    /* It reads locations only as nodes, by the request's options: lines and addresses may go. */
    bool ignore_base;   /* The report loads the base of --base or --diff-base by itself. */
    bool as_pprof_does; /* A lone file is not merged: its order, duplicates and all-zero samples stay. */

    /** Optional: sees the pieces of the sources, and the metric to show, before any is classified. */
    struct pdb_error *(*preview)(void *argument, const pdb_pieces *pieces, const struct pdb_metric *metric);
    /** Optional: sees each piece before it is merged. A *group of 0 merges it as usual, PDB_NO_ID leaves it out, and
     * any other becomes the number in its samples' PDB_GROUP_LABEL. */
    struct pdb_error *(*classify)(void *argument, const struct pdb_piece *piece, pdb_id *group);
    void *argument;
    int64_t step; /* Unless it is 0, no piece reaches across a multiple of this duration. */

    /** Optional: lets a load of several spaces keep less of them. With only_nodes, the default keeps the nodes. */
    const struct pdb_reducer *reducer;
};

/** The profiles of one series that went into a result. Files count as one series without labels. */
struct pdb_contributor {
    struct pdb_labels labels;
    int64_t profiles;
    int64_t first_time, last_time;
    pdb_sum duration, work;
};

struct pdb_loaded {
    struct pdb_profile *profile;   /* The report's to change. After filters, equal scopes and samples may repeat. */
    size_t metric;                 /* The column to show. */
    PDB_VEC(size_t) metrics;       /* The column of each --metric, in order; or just the default. */
    pdb_sum total;                 /* Of `metric`, as pprof defines it: absolute values, before filters. */
    pdb_sum *totals;               /* The same for every column. */
    pdb_sum total_divisor;         /* Column 0, signed, over the samples that `total` counts. */
    PDB_VEC(pdb_sum) group_totals; /* Like `total`, by the group that `classify` gave. The last may be missing. */
    int64_t profiles;              /* Not counting the base; nor do the next three. */
    pdb_sum duration;
    pdb_sum work; /* 0 unless every profile has one. */
    PDB_VEC(struct pdb_contributor) contributors;
    bool is_averaged;   /* `metric` is an average over time, not a sum. */
    bool is_reduced;    /* It was loaded space by space. Members of the roster may then repeat. */
    bool in_file_order; /* as_pprof_does was asked for and every source is a path, so the samples' order is to be kept.
                         */
};

/** Loads the sources with the request's options. The result lives in the context's arena. */
struct pdb_error *pdb_load(struct pdb_context *context, const pdb_strs *sources, const struct pdb_needs *needs,
                           struct pdb_loaded *out);
/** The same with other select options than the request's, as for the two sides of a comparison. */
struct pdb_error *pdb_load_with(struct pdb_context *context, const pdb_strs *sources,
                                const struct pdb_select_options *options, const struct pdb_needs *needs,
                                struct pdb_loaded *out);

static inline const struct pdb_metric *pdb_loaded_metric(const struct pdb_loaded *loaded)
{
    return &loaded->profile->header.metrics.items[loaded->metric];
}
