/* The axis of a history: steps of time, or the values of a label in the order of their first profiles. */
#pragma once

#include "query/compare/cells.h"

struct pdb_axis {
    int64_t step; /* 0 along a label. */
    struct pdb_str by;
};

extern const struct pdb_option_group pdb_axis_group; /* struct pdb_axis */

/** Checks the options and, if there are none, chooses a step that gives at most so many points. */
struct pdb_error *pdb_axis_settle(struct pdb_axis *axis, const struct pdb_extent *extent, int64_t points);
/** Where the step starts in which a time lies; along a label, the time itself. */
int64_t pdb_axis_time(const struct pdb_axis *axis, int64_t time);
/** "by version" or "in steps of 10m". Not escaped. */
struct pdb_error *pdb_axis_describe(struct pdb_arena *arena, const struct pdb_axis *axis, struct pdb_str *out);
/** The member "by", or "step" in nanoseconds. */
void pdb_axis_write_json(const struct pdb_axis *axis, struct pdb_json *json);
