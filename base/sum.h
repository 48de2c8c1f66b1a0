/* Values and their sums. A fleet passes 2^63 ns of CPU in days, so they are 128 bits wide. */
#pragma once

#include "base/str.h"

typedef __int128 pdb_sum;

/** A short text returned by value, for use within one expression: pdb_sum_text(total, 0).text. */
struct pdb_short_text {
    char text[96];
};

/** The largest size of a decimal exponent. */
enum { PDB_MAX_EXPONENT = 30 };

static inline pdb_sum pdb_sum_abs(pdb_sum value)
{
    return value < 0 ? -value : value;
}

/** Rounds toward zero, and holds a size that is out of range at the limit. */
static inline pdb_sum pdb_sum_within(double value, double limit)
{
    return value > limit ? (pdb_sum)limit : value >= -limit ? (pdb_sum)value : value < 0 ? (pdb_sum)-limit : 0;
}

/** The same with a limit that leaves room for a little arithmetic. */
static inline pdb_sum pdb_sum_truncate(double value)
{
    return pdb_sum_within(value, 0x1p118);
}

/** value x 10^exponent, exactly, without trailing zeros after the point. */
struct pdb_short_text pdb_sum_text(pdb_sum value, int exponent);
/** value x 10^exponent, to the nearest double. */
double pdb_sum_to_double(pdb_sum value, int exponent);
/** 10^exponent for an exponent from 0 to 38. */
pdb_sum pdb_power_of_ten(int exponent);
/** The greatest common divisor of the two sizes; 0 only if both are 0. */
pdb_sum pdb_sum_gcd(pdb_sum a, pdb_sum b);
