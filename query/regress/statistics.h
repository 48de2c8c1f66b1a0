/* The general statistics that detection needs. */
#pragma once

#include <stddef.h>

/** The chance that Student's t is at least this far from 0. */
double pdb_student_tail(double t, double freedom);
/** The reverse. */
double pdb_student_bound(double tail, double freedom);
/** Sorts the values; 0 if there are none. */
double pdb_median(double *values, size_t count);

/** A mean square that is expected to be offset + a x terms[0] + b x terms[1]. */
struct pdb_square {
    double value, freedom;
    double offset, terms[2];
};

static inline double pdb_square_expected(const struct pdb_square *square, const double weights[2])
{
    return square->offset + weights[0] * square->terms[0] + weights[1] * square->terms[1];
}

/** Fits a and b, which are never negative, starting from `weights`. A few outliers hardly move them. */
void pdb_squares_fit(const struct pdb_square *squares, size_t count, double weights[2]);
