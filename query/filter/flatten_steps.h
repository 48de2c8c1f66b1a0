/* The steps of pdb_flatten. Each is linear in the number of scopes and samples. */
#pragma once

#include "query/load.h"

/** A category that holds from a matching frame down, until another starts. */
struct pdb_category_mark {
    struct pdb_str name;
    struct pdb_regex *pattern;
};

/** The cost of a probe, in timer counts for each call, and the timer's counts in a second. */
struct pdb_calibration {
    struct pdb_str metric;
    double inner, outer, rate;
};

struct pdb_flatten_options {
    pdb_strs keep_classes, drop_classes, accepted_marks;
    PDB_VEC(struct pdb_category_mark) marks;
    PDB_VEC(struct pdb_calibration) calibrations;
};

/** The mark of frames that are under no other. */
#define PDB_DEFAULT_MARK "default"

/** Takes the scopes out of the catalog, so that a step can build the tree anew from them. */
struct pdb_error *pdb_flatten_take_scopes(struct pdb_profile *profile, const struct pdb_scope **scopes, size_t *count);
/** The column of invocation counts, or PDB_NOWHERE. */
size_t pdb_flatten_calls_metric(const struct pdb_header *header);

/** Removes the frames that the class filters or the marks reject. Their cost goes to the nearest kept caller, or is
 * dropped; their invocations go to *hidden, which has an item for each sample. Samples stay in their places. */
struct pdb_error *pdb_flatten_classes(struct pdb_context *context, const struct pdb_flatten_options *options,
                                      struct pdb_profile *profile, pdb_sum **hidden);
/** Takes the cost of the probes out of a metric. `hidden` may be NULL. */
struct pdb_error *pdb_flatten_calibrate(const struct pdb_calibration *calibration, const pdb_sum *hidden,
                                        struct pdb_profile *profile);
/** Turns loops, lines and blocks into the line numbers of frames, and removes entries. */
struct pdb_error *pdb_flatten_structure(struct pdb_profile *profile);
