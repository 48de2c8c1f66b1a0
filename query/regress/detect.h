/* From observations of two sides to the causes of what changed between them. docs/regressions.md explains the method.
 */
#pragma once

#include "query/regress/workings.h"

enum pdb_verdict { PDB_SLOWER, PDB_FASTER, PDB_MOVED };
extern const char *const pdb_verdict_names[];

struct pdb_regress_cause {
    enum pdb_verdict verdict;
    pdb_id function;
    pdb_id witness; /* Where the change shows most clearly: the function itself, or one that follows it. */
    pdb_id callee;  /* That holds most of the change, or the function itself for its flat; 0 for a move. */
    struct pdb_pair cost;
    double score, p;
    double margin;          /* Half the width of the interval around the change. */
    struct pdb_noise noise; /* Of the function. */
    pdb_ids related;
};
typedef PDB_VEC(struct pdb_regress_cause) pdb_causes;

struct pdb_detection {
    const char *doubt; /* Why there can be no verdict; NULL if there is one. */
    size_t tested;     /* Functions. */
    size_t runs[PDB_SIDES];
    pdb_causes causes; /* By verdict, then the largest first. */
    pdb_id *new_names; /* By function: itself, or the function that it has become. */
};

/** Observations need a denominator above 0, and no negative cost. */
struct pdb_error *pdb_detect(struct pdb_arena *arena, const struct pdb_evidence *evidence,
                             const pdb_observations sides[PDB_SIDES], struct pdb_rules rules,
                             struct pdb_detection *out);

/* Its two steps. */

/** Finds cost that only changed its name, and rewrites the tree so that both sides have it under one. */
struct pdb_error *pdb_moves_find(struct pdb_workings *workings, pdb_id *new_names, pdb_causes *out);
/** Finds the causes of growth (1) or of shrinking (-1), if an unchanged cost is multiplied by `scale` from BASE to NEW.
 * Sets is_explained for the calls at or below them, and leaves the workings as they were. */
struct pdb_error *pdb_causes_find(struct pdb_workings *workings, int direction, double scale, bool *is_explained,
                                  pdb_causes *out);
