/* The tree of calls with both sides' costs, which detection rewrites as it explains changes. */
#pragma once

#include "query/regress/noise.h"

struct pdb_rules {
    double alpha;      /* For all functions together, two-sided. */
    double min_change; /* Of a function's own cum, as a fraction. */
};

/** What surrounds one function. Arrays are by function. */
struct pdb_survey {
    struct pdb_pair *callers; /* Its cost, by the direct caller of its outermost call. */
    struct pdb_pair *above;   /* The part of its cost that lies below each function. */
    struct pdb_pair *callees; /* Its cost, by what its innermost call calls; under its own id, its flat. */
};

struct pdb_workings {
    struct pdb_arena *arena;
    const struct pdb_evidence *evidence;
    struct pdb_rules rules;
    struct pdb_noise_model noise;
    size_t function_count, call_count;

    /* By call. Costs are multiples of `grain`, so that sums are exact and do not depend on their order. */
    struct pdb_call *calls; /* A call of the function PDB_NO_ID counts as part of its caller. */
    struct pdb_pair *own;
    double grain;

    /* What follows from those. */
    pdb_id *callers;       /* By call: the function that makes it. */
    bool *is_outermost;    /* By call. */
    struct pdb_pair *cum;  /* By call. */
    struct pdb_pair *cost; /* By function: its cum. */
    uint32_t *depths;      /* By function: of its highest call. */

    struct pdb_survey survey;
    struct pdb_pair *scratch; /* By call. */
};

/** Unless workings->noise has doubts afterwards, all is ready. */
struct pdb_error *pdb_workings_init(struct pdb_workings *workings, struct pdb_arena *arena,
                                    const struct pdb_evidence *evidence, const pdb_observations sides[PDB_SIDES],
                                    struct pdb_rules rules);
/* Call these after changing the calls' functions, and their own costs. */
struct pdb_error *pdb_workings_relink(struct pdb_workings *workings);
void pdb_workings_resum(struct pdb_workings *workings);
/** Fills in workings->survey. */
void pdb_workings_survey(struct pdb_workings *workings, pdb_id function);

/** The score of some cost, under a function's noise. */
double pdb_workings_score(const struct pdb_workings *workings, pdb_id function, struct pdb_pair cost);
/** The p-value of a function's score, corrected for the number of functions. */
double pdb_workings_p(const struct pdb_workings *workings, pdb_id function, double score);
bool pdb_workings_is_significant(const struct pdb_workings *workings, pdb_id function, double score);
/** The function whose part has grown most in this direction, 1 or -1; 0 if none has. */
pdb_id pdb_workings_leader(const struct pdb_workings *workings, const struct pdb_pair *parts, int direction);
/** Outermost first, then by name. */
int pdb_workings_compare(const struct pdb_workings *workings, pdb_id a, pdb_id b);
