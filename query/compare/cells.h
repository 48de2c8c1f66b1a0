/* Loads a source and keeps its cost apart by time and by series. A cell is the profiles that are added up.
 *
 * Cells follow from the profiles alone, never from the rollups that happen to exist, so a result is repeatable. Their
 * steps of time are counted from the epoch, as those of rollups are, so most rollups still fit. */
#pragma once

#include "query/compare/per.h"
#include "query/load.h"

struct pdb_cell {
    struct pdb_labels labels; /* Of its first profile's series. */
    pdb_id run;               /* Numbers that series; for files, their folder. */
    int64_t series;           /* Its id in the store; 0 for files. */
    const struct pdb_header *header;
    int64_t first_time, last_time;
    struct pdb_coverage coverage; /* Its total is from before the filters. */
};

/** What a source holds. */
struct pdb_extent {
    struct pdb_metric metric;
    bool is_stored;
    struct pdb_cell whole;
    PDB_VEC(struct pdb_cell) runs;
};

enum { PDB_EACH_PROFILE = -1 };

/** What keeps profiles apart. */
struct pdb_grid {
    int64_t step; /* A duration, PDB_EACH_PROFILE, or 0 if time does not matter. */
    bool by_run;  /* Otherwise series are apart only if they differ in one of the spec's labels. */
};

struct pdb_cell_spec {
    struct pdb_error *(*plan)(void *argument, const struct pdb_extent *extent, struct pdb_grid *out);
    void *argument;
    bool only_nodes;         /* As in pdb_needs. Otherwise the lines of the nodes are kept too. */
    pdb_strs labels;         /* The samples will carry these, be they their own or their series'. */
    bool with_sample_labels; /* And all others of their own except ids. */
};

struct pdb_cells {
    struct pdb_loaded loaded; /* Levels are summed. */
    struct pdb_extent extent;
    PDB_VEC(struct pdb_cell) list;
    pdb_id *of_label_set; /* The cell of the samples that have a label set of the loaded profile. */
    pdb_strs label_keys;  /* Those of the samples, except ids. */
    pdb_sum smallest;     /* Above 0, of the samples before any were joined by reducing; 0 if none were. */
};

struct pdb_error *pdb_cells_load(struct pdb_context *context, struct pdb_str source,
                                 const struct pdb_select_options *select, const struct pdb_cell_spec *spec,
                                 struct pdb_cells *out);

/** The shortest round step that cuts these spans of time into no more than `limit` parts in all. */
int64_t pdb_step_for(const struct pdb_cell *spans, size_t count, int64_t limit);
