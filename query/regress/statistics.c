#include "query/regress/statistics.h"

#include <math.h>

#include "base/vector.h"

enum { MAX_TERMS = 500, BISECTIONS = 60, FIT_ROUNDS = 12 };

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/** The regularised incomplete beta function, by its continued fraction. That converges for x below the mean. */
static double incomplete_beta(double a, double b, double x)
{
    double numerators = 1, denominators = 0, fraction = 1;
    for (int i = 1; i < MAX_TERMS; i++) {
        double m = floor(i / 2.0);
        double term = x * (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + i - 1) * (a + i));
        denominators = 1 / (1 + term * denominators);
        numerators = 1 + term / numerators;
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-13)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) / (a * fraction);
}

double pdb_student_tail(double t, double freedom)
{
    double a = freedom / 2, x = freedom / (freedom + t * t);
    if (x >= 1 || x <= 0)
        return x >= 1;
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x) : 1 - incomplete_beta(0.5, a, 1 - x);
}

double pdb_student_bound(double tail, double freedom)
{
    double low = 1e-3, high = 1e12;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(low * high);
        *(pdb_student_tail(middle, freedom) > tail ? &low : &high) = middle;
    }
    return high;
}

static int compare_doubles(const void *a, const void *b, PDB_UNUSED void *context)
{
    return PDB_COMPARE(*(const double *)a, *(const double *)b);
}

double pdb_median(double *values, size_t count)
{
    PDB_SORT(values, count, compare_doubles, NULL);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/** The normal equations of a weighted least-squares fit. */
struct equations {
    double xx[2], xy[2], cross;
};

static void solve(const struct equations *sums, double weights[2])
{
    double determinant = sums->xx[0] * sums->xx[1] - sums->cross * sums->cross;
    if (determinant > 1e-9 * sums->xx[0] * sums->xx[1]) {
        weights[0] = (sums->xy[0] * sums->xx[1] - sums->xy[1] * sums->cross) / determinant;
        weights[1] = (sums->xy[1] * sums->xx[0] - sums->xy[0] * sums->cross) / determinant;
        if (weights[0] >= 0 && weights[1] >= 0)
            return;
    }
    /* The best fit has one term only: the one that explains more. */
    for (int i = 0; i < 2; i++)
        weights[i] = sums->xy[i] > 0 ? sums->xy[i] / sums->xx[i] : 0;
    weights[weights[0] * sums->xy[0] >= weights[1] * sums->xy[1]] = 0;
}

void pdb_squares_fit(const struct pdb_square *squares, size_t count, double weights[2])
{
    for (int round = 0; round < FIT_ROUNDS; round++) {
        struct equations sums = {0};
        for (const struct pdb_square *square = squares; square < squares + count; square++) {
            double expected = pdb_square_expected(square, weights);
            if (square->freedom <= 0 || expected <= 0)
                continue;
            /* Relative variance: that of a mean square, and some for real differences between the items. */
            double variance = 2 / square->freedom + 0.25;
            double y = (fmin(square->value, expected * (1 + 4 * sqrt(variance))) - square->offset) / expected;
            double x[2] = {square->terms[0] / expected, square->terms[1] / expected};
            for (int i = 0; i < 2; i++) {
                sums.xx[i] += x[i] * x[i] / variance;
                sums.xy[i] += x[i] * y / variance;
            }
            sums.cross += x[0] * x[1] / variance;
        }
        solve(&sums, weights);
    }
}
