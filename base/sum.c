#include "base/sum.h"

#include <assert.h>
#include <stdlib.h>

struct pdb_short_text pdb_sum_text(pdb_sum value, int exponent)
{
    assert(abs(exponent) <= PDB_MAX_EXPONENT);
    unsigned __int128 rest = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    if (rest == 0)
        exponent = 0;
    for (; exponent < 0 && rest % 10 == 0; exponent++)
        rest /= 10;

    /* The digits arrive last first. */
    struct pdb_short_text result = {0};
    char *end = result.text + sizeof result.text - 1, *at = end;
    for (; exponent > 0; exponent--)
        *--at = '0';
    for (int place = exponent; rest || place <= 0; place++, rest /= 10) {
        if (place == 0 && exponent < 0)
            *--at = '.';
        *--at = (char)('0' + (int)(rest % 10));
    }
    if (value < 0)
        *--at = '-';
    memmove(result.text, at, (size_t)(end - at) + 1);
    return result;
}

double pdb_sum_to_double(pdb_sum value, int exponent)
{
    if (exponent == 0)
        return (double)value;
    long double scale = (long double)pdb_power_of_ten(abs(exponent));
    return (double)(exponent < 0 ? (long double)value / scale : (long double)value * scale);
}

pdb_sum pdb_power_of_ten(int exponent)
{
    pdb_sum power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

pdb_sum pdb_sum_gcd(pdb_sum a, pdb_sum b)
{
    while (b) {
        pdb_sum remainder = a % b;
        a = b;
        b = remainder;
    }
    return pdb_sum_abs(a);
}
