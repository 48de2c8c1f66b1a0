#include "query/scopes/functions.h"

#include <math.h>

static double add(double a, double b)
{
    return a + b;
}

static double subtract(double a, double b)
{
    return a - b;
}

static double multiply(double a, double b)
{
    return a * b;
}

static double divide(double a, double b)
{
    return b == 0 ? 0 : a / b;
}

/** 0 stands for true, so that if(a == b, x, y) reads naturally. */
static double differs(double a, double b)
{
    return a != b;
}

static double negate(double x)
{
    return -x;
}

static double round_half_up(double x)
{
    return floor(x + 0.5);
}

static double sign(double x)
{
    return PDB_COMPARE(x, 0);
}

static double factorial(double x)
{
    return x < 0 ? NAN : round(tgamma(floor(x) + 1));
}

static double combinations(double n, double k)
{
    n = floor(n);
    k = fmin(floor(k), n - floor(k));
    double product = k < 0 ? 0 : 1;
    for (int i = 1; i <= k && isfinite(product); i++)
        product = product * (n - k + i) / i;
    return round(product);
}

static double sum(const double *arguments, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += arguments[i];
    return total;
}

static double average(const double *arguments, size_t count)
{
    return sum(arguments, count) / (double)count;
}

static double minimum(const double *arguments, size_t count)
{
    double least = arguments[0];
    for (size_t i = 1; i < count; i++)
        least = fmin(least, arguments[i]);
    return least;
}

static double maximum(const double *arguments, size_t count)
{
    double most = arguments[0];
    for (size_t i = 1; i < count; i++)
        most = fmax(most, arguments[i]);
    return most;
}

static double deviation(const double *arguments, size_t count)
{
    double mean = average(arguments, count), squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (arguments[i] - mean) * (arguments[i] - mean);
    return sqrt(squares / (double)count);
}

static double logarithm(const double *arguments, size_t count)
{
    return count == 1 ? log10(arguments[0]) : divide(log2(arguments[0]), log2(arguments[1]));
}

static double choose(const double *arguments, size_t count)
{
    if (arguments[0] == 0)
        return arguments[1];
    return count == 3 ? arguments[2] : 0;
}

static double euler(PDB_UNUSED const double *arguments, PDB_UNUSED size_t count)
{
    return M_E;
}

static const struct pdb_formula_function functions[] = {
    {"+", 2, 2, .binary = add},
    {"-", 2, 2, .binary = subtract},
    {"*", 2, 2, .binary = multiply},
    {"/", 2, 2, .binary = divide},
    {"^", 2, 2, .binary = pow},
    {"==", 2, 2, .binary = differs},
    {"neg", 1, 1, .unary = negate},
    {"abs", 1, 1, .unary = fabs},
    {"ceil", 1, 1, .unary = ceil},
    {"floor", 1, 1, .unary = floor},
    {"round", 1, 1, .unary = round_half_up},
    {"sign", 1, 1, .unary = sign},
    {"sqrt", 1, 1, .unary = sqrt},
    {"exp", 1, 1, .unary = exp},
    {"ln", 1, 1, .unary = log},
    {"lg", 1, 1, .unary = log2},
    {"fact", 1, 1, .unary = factorial},
    {"pow", 2, 2, .binary = pow},
    {"mod", 2, 2, .binary = fmod},
    {"combin", 2, 2, .binary = combinations},
    {"sum", 1, SIZE_MAX, .variadic = sum},
    {"avg", 1, SIZE_MAX, .variadic = average},
    {"min", 1, SIZE_MAX, .variadic = minimum},
    {"max", 1, SIZE_MAX, .variadic = maximum},
    {"stdev", 1, SIZE_MAX, .variadic = deviation},
    {"log", 1, 2, .variadic = logarithm},
    {"if", 2, 3, .variadic = choose},
    {"e", 0, 0, .variadic = euler},
};

const struct pdb_formula_function *pdb_formula_function_find(struct pdb_str name)
{
    for (size_t i = 0; i < PDB_COUNT_OF(functions); i++)
        if (pdb_str_is_any_case(name, functions[i].name))
            return &functions[i];
    return NULL;
}
