/* The options that choose profiles, metrics and a base. */
#pragma once

#include "query/option.h"

enum pdb_aggregate { PDB_AGGREGATE_AUTO, PDB_AGGREGATE_SUM, PDB_AGGREGATE_AVG, PDB_AGGREGATE_LAST };

struct pdb_window {
    struct pdb_time_option from, to;
    int64_t last; /* Only the newest so many profiles; 0 for all. */
};

struct pdb_select_options {
    struct pdb_window window;
    pdb_strs metrics; /* [KIND:]NAME, or an index as pprof's sample_index takes. */
    enum pdb_aggregate aggregate;
    bool no_rollups, explain;
    bool as_pprof; /* Sets as_pprof_does in the needs of every load. */

    /* Not options: see profile_type.h. A type takes the place of `metrics`, and is the only one that is loaded. */
    struct pdb_str profile_type;
    pdb_strs call_site;
};

struct pdb_base_options {
    pdb_strs base, diff_base; /* SOURCEs. */
    bool normalize;
};

extern const struct pdb_option_group pdb_window_group; /* struct pdb_window, for commands that merge nothing */
extern const struct pdb_option_group pdb_select_group; /* struct pdb_select_options */
extern const struct pdb_option_group pdb_base_group;   /* struct pdb_base_options */

struct pdb_range pdb_window_range(const struct pdb_window *window);
