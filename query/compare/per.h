/* Denominators, which make the costs of unequal sets of profiles comparable, and the printing of the quotients. */
#pragma once

#include "query/context.h"

enum pdb_per { PDB_PER_AUTO, PDB_PER_TOTAL, PDB_PER_SECOND, PDB_PER_PROFILE, PDB_PER_WORK, PDB_PER_ABSOLUTE };

extern const struct pdb_option_group pdb_per_group; /* enum pdb_per */

/** What some profiles cover. */
struct pdb_coverage {
    int64_t profiles;
    pdb_sum total, duration;
    pdb_sum work; /* 0 unless every profile has one. */
};

void pdb_coverage_add(struct pdb_coverage *sum, struct pdb_coverage part);
/** 0 if the profiles do not state it. */
double pdb_denominator(enum pdb_per per, struct pdb_coverage coverage);
/** Fails if the profiles of this source do not state the denominator. */
struct pdb_error *pdb_per_check(enum pdb_per per, struct pdb_coverage coverage, struct pdb_str source);

/** How values over a denominator are meant and printed. */
struct pdb_scale {
    struct pdb_metric metric;
    enum pdb_per per;    /* Never PDB_PER_AUTO. */
    struct pdb_str unit; /* As --unit gives it. */
};

/** Follows the request's --per and --unit. */
struct pdb_scale pdb_scale_choose(struct pdb_context *context, const struct pdb_metric *metric, bool all_have_work);
/** Says what shares cannot show, unless the user asked for them. */
void pdb_scale_note(struct pdb_context *context, const struct pdb_scale *scale);
/** "per second". */
const char *pdb_scale_meaning(const struct pdb_scale *scale);
/** A quotient as a fraction of the total, or else in the metric's unit and free of its exponent. */
double pdb_scale_value(const struct pdb_scale *scale, double quotient);

/* As printed: a measured amount, a quotient, and the difference of two quotients with its sign. */
struct pdb_short_text pdb_scale_amount_text(const struct pdb_scale *scale, double amount);
struct pdb_short_text pdb_scale_text(const struct pdb_scale *scale, double quotient);
struct pdb_short_text pdb_scale_change_text(const struct pdb_scale *scale, double change);
/** The members "metric", "unit" and "per". */
void pdb_scale_write_json(const struct pdb_scale *scale, struct pdb_json *json);
