/* The two forms of `regress`, and their report. */
#pragma once

#include "query/history/axis.h"
#include "query/regress/finding.h"

struct pdb_regress_options {
    struct pdb_rules rules;
    bool strict;
};

extern const struct pdb_option_group pdb_regress_group;

struct pdb_regress_report {
    struct pdb_rules rules;
    struct pdb_comparison comparison; /* Of a history, only the scale and NEW's source. */
    struct pdb_axis axis;             /* Of a history. */
    size_t points;                    /* 0 unless it is a history. */
    const char *doubt;                /* Why there is no verdict; NULL if there is one. */
    size_t tested;                    /* Functions. */
    pdb_findings findings;            /* By verdict; in a history, the newest first within each. */
};

/** Runs the request of a `regress` command, in either form. */
struct pdb_error *pdb_regress(struct pdb_context *context, struct pdb_finder *finder, struct pdb_regress_report *out);
/** The form with one source. The report must have its rules and its axis as given. */
struct pdb_error *pdb_regress_history(struct pdb_context *context, struct pdb_finder *finder, struct pdb_str source,
                                      struct pdb_regress_report *report);
/** Whether there is a finding that should fail a build. */
bool pdb_regress_alarms(const struct pdb_regress_report *report);

struct pdb_error *pdb_regress_write_text(struct pdb_context *context, const struct pdb_regress_report *report);
struct pdb_error *pdb_regress_write_markdown(struct pdb_context *context, const struct pdb_regress_report *report);
void pdb_regress_write_json(struct pdb_out *out, const struct pdb_regress_report *report);
/** As members of the open object. */
void pdb_finding_write_json(struct pdb_json *json, const struct pdb_scale *scale, const struct pdb_finding *finding);
/** "main.f is slower at 1.2.0: 1.76% -> 2.74% (+56%)". Not escaped. */
struct pdb_error *pdb_finding_summarise(struct pdb_arena *arena, const struct pdb_scale *scale,
                                        const struct pdb_finding *finding, struct pdb_str *out);
