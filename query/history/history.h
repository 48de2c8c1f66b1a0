/* One function's cost at each point of an axis. */
#pragma once

#include "query/graph/frames.h"
#include "query/history/axis.h"

extern const struct pdb_option_group pdb_split_group; /* struct pdb_str */

struct pdb_point {
    int64_t time;                /* The start of its step, or of its label value's first profile. */
    struct pdb_str label, split; /* The values of --by and --split. */
    struct pdb_cost cost;
    struct pdb_coverage coverage; /* Of whole profiles, even if a sample label splits them. */
    double value;                 /* The cum over the denominator. */
};

struct pdb_history {
    /* Set these, then load. */
    struct pdb_str function; /* A name, a pattern or "."; afterwards the name. */
    struct pdb_axis axis;
    struct pdb_str split; /* May be empty. */

    struct pdb_scale scale;
    PDB_VEC(struct pdb_point) points; /* Along the axis, then by split. A step without profiles has none. */
};

struct pdb_error *pdb_history_load(struct pdb_context *context, struct pdb_str source, struct pdb_history *history);

/** "main.f: cpu, per second, by version". Not escaped. */
struct pdb_error *pdb_history_title(struct pdb_arena *arena, const struct pdb_history *history, struct pdb_str *out);
/** The point's label value, or else its time in *buffer. Not escaped. */
struct pdb_str pdb_point_name(const struct pdb_history *history, const struct pdb_point *point,
                              struct pdb_short_text *buffer);
/** The greatest value, and 0 at least. */
double pdb_history_peak(const struct pdb_history *history);

struct pdb_error *pdb_history_write_text(struct pdb_context *context, const struct pdb_history *history);
struct pdb_error *pdb_history_write_svg(struct pdb_context *context, const struct pdb_history *history);
void pdb_history_write_csv(struct pdb_out *out, const struct pdb_history *history);
void pdb_history_write_json(struct pdb_out *out, const struct pdb_history *history);
