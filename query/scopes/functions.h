/* The operators and functions of formulas. */
#pragma once

#include "base/str.h"

struct pdb_formula_function {
    const char *name;
    size_t fewest, most;     /* Arguments. */
    double (*unary)(double); /* One of these three is set. */
    double (*binary)(double, double);
    double (*variadic)(const double *arguments, size_t count);
};

/** By name, whatever its case, or by symbol, where "neg" is the sign. NULL if there is none. */
const struct pdb_formula_function *pdb_formula_function_find(struct pdb_str name);
