/* What pprof's reports share: a loaded profile, the way that its values are printed, and the legend. */
#pragma once

#include "base/units.h"
#include "query/graph/frames.h"
#include "query/load.h"

struct pdb_report_options {
    double divide_by;
    bool mean, compact_labels;
};

extern const struct pdb_option_group pdb_report_group;

struct pdb_report {
    struct pdb_context *context;
    struct pdb_loaded loaded;
    struct pdb_report_options options;
    const struct pdb_metric *metric;
    struct pdb_str type; /* The metric's name, after "mean_" for a mean. */
    struct pdb_str unit; /* To print in. "minimum" picks one for each value, until pdb_report_choose_unit. */
    pdb_sum total;       /* For a mean, already divided. */
    bool as_pprof_does;  /* The command line was pprof's. */
};

/** pdb_load, with the first metric as well for a mean. The command need not take pdb_report_group. */
struct pdb_error *pdb_report_load(struct pdb_context *context, const pdb_strs *sources, const struct pdb_needs *needs,
                                  struct pdb_report *out);
/** The frame tree of the report's metric, with divisors for a mean. */
struct pdb_frames_spec pdb_report_frames_spec(const struct pdb_report *report, const struct pdb_node_options *options);

/** Unless the user named a unit, settles on one for all values, given the smallest size to be shown (or 0). With
 * `may_round` it is larger if that suits the total better and still leaves that size a digit. */
void pdb_report_choose_unit(struct pdb_report *report, pdb_sum smallest, bool may_round);

/** The value after --divide-by, still in the metric's unit and exponent. */
pdb_sum pdb_report_divide(const struct pdb_report *report, pdb_sum value);
/** The value as printed: "1.20s". Safe in any kind of output. */
struct pdb_short_text pdb_report_value(const struct pdb_report *report, pdb_sum value);
/** Its share of the total, in six characters; and the same without leading spaces. */
struct pdb_short_text pdb_report_percent(const struct pdb_report *report, pdb_sum value);
struct pdb_short_text pdb_report_bare_percent(const struct pdb_report *report, pdb_sum value);

/** The value as an exact JSON number in the metric's own unit, after --divide-by. */
void pdb_report_json_value(const struct pdb_report *report, struct pdb_json *json, const char *key, pdb_sum value);
/** The members "metric", "unit", "total" and "profiles". */
void pdb_report_json_header(const struct pdb_report *report, struct pdb_json *json);

/** The base name of the main program; may be empty. */
struct pdb_str pdb_report_program(const struct pdb_report *report);
/** Appends the lines from "File:" to "Duration:". They are not escaped. */
struct pdb_error *pdb_report_legend(const struct pdb_report *report, pdb_strs *lines);
/** Appends "Active filters:" and a line for each, if there are any. */
struct pdb_error *pdb_report_filters(const struct pdb_report *report, pdb_strs *lines);
/** Writes lines as plain text. */
void pdb_report_write_lines(const struct pdb_report *report, const pdb_strs *lines);
/** Writes the legend as plain text, whatever --compact-labels says. */
struct pdb_error *pdb_report_write_legend(const struct pdb_report *report);
