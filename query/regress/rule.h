/* The daemon's rules. A rule is the words of a `regress` or a `history` command, which is run again and again. */
#pragma once

#include "query/history/history.h"
#include "store/findings/findings.h"

enum pdb_rule_kind { PDB_RULE_WATCH, PDB_RULE_GAUGE };

/** Parses a rule into a request that has its arena and its `now`. */
struct pdb_error *pdb_rule_parse(enum pdb_rule_kind kind, struct pdb_str rule, struct pdb_request *request);

/** What a rule's source held when it was last checked. Start it as {0}. */
struct pdb_rule_progress {
    int64_t profiles, first_time, last_time;
};

/** Runs the context's request, a watch, unless its source is as before. Gives the findings that are not stored yet. */
struct pdb_error *pdb_rule_check(struct pdb_context *context, struct pdb_str rule, struct pdb_rule_progress *progress,
                                 pdb_stored_findings *out);
/** Runs the context's request, a gauge. It has a point for each value of --split, and none if nothing matches. */
struct pdb_error *pdb_rule_measure(struct pdb_context *context, struct pdb_history *out);

/** As members of the open object. */
void pdb_stored_finding_write_json(struct pdb_json *json, const struct pdb_stored_finding *finding);
