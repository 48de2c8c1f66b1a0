/* Formulas over columns, in hpcviewer's syntax. A formula is parsed once, into postfix steps; its caller then binds
 * each reference to an array of values and evaluates it row by row. */
#pragma once

#include "base/str.h"

/** $3, @3, #3, ${cpu} or @{cpu}. */
struct pdb_reference {
    char sigil;
    int64_t number; /* -1 if it has a name. */
    struct pdb_str name;
    size_t offset;        /* In the formula's text. */
    const double *values; /* By row, for the caller to set; NULL stands for zeros. @ reads row 0. */
};

struct pdb_formula {
    struct pdb_str text;
    PDB_VEC(struct pdb_reference) references;
    PDB_VEC(struct pdb_formula_step) steps;
    double *stack;
};

/** A bad formula is PDB_USAGE, with the cause and its position, counted from 1. */
struct pdb_error *pdb_formula_parse(struct pdb_arena *arena, struct pdb_str text, struct pdb_formula *out);
PDB_NEW_ERROR struct pdb_error *pdb_formula_error(const struct pdb_formula *formula, size_t offset,
                                                  const char *problem);
/** Division by zero gives 0. The result is not finite for such as sqrt(-1). */
double pdb_formula_evaluate(const struct pdb_formula *formula, size_t row);
/** Evaluates rows 0 to count - 1. */
struct pdb_error *pdb_formula_evaluate_all(struct pdb_arena *arena, const struct pdb_formula *formula, size_t count,
                                           double **out);
