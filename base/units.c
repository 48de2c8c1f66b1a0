#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/time.h"

#define KIB(power) ((pdb_sum)1 << (10 * (power)))
#define BILLION ((pdb_sum)1000000000)

/* Each family runs from its smallest unit to its largest. */
static const struct row {
    struct pdb_unit unit;
    const char *names[3];
    bool is_default;
} rows[] = {
    {{PDB_UNIT_MEMORY, "B", 1}, {"b", "byte"}, true},
    {{PDB_UNIT_MEMORY, "kB", KIB(1)}, {"kb", "kbyte", "kilobyte"}, false},
    {{PDB_UNIT_MEMORY, "MB", KIB(2)}, {"mb", "mbyte", "megabyte"}, false},
    {{PDB_UNIT_MEMORY, "GB", KIB(3)}, {"gb", "gbyte", "gigabyte"}, false},
    {{PDB_UNIT_MEMORY, "TB", KIB(4)}, {"tb", "tbyte", "terabyte"}, false},
    {{PDB_UNIT_MEMORY, "PB", KIB(5)}, {"pb", "pbyte", "petabyte"}, false},
    {{PDB_UNIT_TIME, "ns", 1}, {"ns", "nanosecond"}, false},
    {{PDB_UNIT_TIME, "us", PDB_MICROSECOND}, {"us", "microsecond"}, false},
    {{PDB_UNIT_TIME, "ms", PDB_MILLISECOND}, {"ms", "millisecond"}, false},
    {{PDB_UNIT_TIME, "s", PDB_SECOND}, {"s", "sec", "second"}, true},
    {{PDB_UNIT_TIME, "hrs", PDB_HOUR}, {"hour", "hr"}, false},
    {{PDB_UNIT_GCU, "n*GCU", 1}, {"nanogcu"}, false},
    {{PDB_UNIT_GCU, "u*GCU", 1000}, {"microgcu"}, false},
    {{PDB_UNIT_GCU, "m*GCU", 1000000}, {"milligcu"}, false},
    {{PDB_UNIT_GCU, "GCU", BILLION}, {"gcu"}, true},
    {{PDB_UNIT_GCU, "k*GCU", 1000 * BILLION}, {"kilogcu"}, false},
    {{PDB_UNIT_GCU, "M*GCU", 1000000 * BILLION}, {"megagcu"}, false},
    {{PDB_UNIT_GCU, "G*GCU", 1000000000 * BILLION}, {"gigagcu"}, false},
    {{PDB_UNIT_GCU, "T*GCU", 1000000000000 * BILLION}, {"teragcu"}, false},
    {{PDB_UNIT_GCU, "P*GCU", 1000000000000000 * BILLION}, {"petagcu"}, false},
};

static bool row_has_name(const struct row *row, struct pdb_str name)
{
    for (size_t i = 0; i < PDB_COUNT_OF(row->names) && row->names[i]; i++)
        if (pdb_str_is_any_case(name, row->names[i]))
            return true;
    return false;
}

const struct pdb_unit *pdb_unit_find(struct pdb_str name)
{
    struct pdb_str singular = name;
    if (name.len > 2 && tolower((unsigned char)name.data[name.len - 1]) == 's')
        singular.len--;
    for (size_t i = 0; i < PDB_COUNT_OF(rows); i++)
        if (row_has_name(&rows[i], singular) || pdb_str_is(name, rows[i].unit.symbol))
            return &rows[i].unit;
    return NULL;
}

static bool is_automatic(struct pdb_str target)
{
    return pdb_str_is(target, "auto") || pdb_str_is(target, "minimum");
}

/** The largest unit of the family that a size fills, or else the family's default. */
static const struct pdb_unit *fitting_unit(enum pdb_unit_family family, double size)
{
    const struct pdb_unit *largest = NULL, *fallback = NULL;
    for (size_t i = 0; i < PDB_COUNT_OF(rows); i++) {
        if (rows[i].unit.family != family)
            continue;
        if (size >= (double)rows[i].unit.size)
            largest = &rows[i].unit;
        if (rows[i].is_default)
            fallback = &rows[i].unit;
    }
    return largest ? largest : fallback;
}

struct pdb_quantity pdb_unit_convert(double value, struct pdb_str unit, struct pdb_str target)
{
    const struct pdb_unit *from = pdb_unit_find(unit);
    if (!from) {
        bool is_bare = is_automatic(target) || pdb_str_is(target, "count") || pdb_str_is(target, "sample") ||
                       pdb_str_is(target, "unit");
        return (struct pdb_quantity){value, is_bare ? PDB_STR("") : target};
    }
    double size = value * (double)from->size;
    const struct pdb_unit *to = pdb_unit_find(target);
    if (!to || to->family != from->family)
        to = fitting_unit(from->family, is_automatic(target) ? fabs(size) : 0);
    return (struct pdb_quantity){size / (double)to->size, pdb_str_of(to->symbol)};
}

struct pdb_short_text pdb_unit_text(double value, struct pdb_str unit, struct pdb_str target)
{
    struct pdb_quantity quantity = pdb_unit_convert(value, unit, target);
    struct pdb_short_text result;
    snprintf(result.text, sizeof result.text, fabs(quantity.value) < 1e45 ? "%.2f" : "%g", quantity.value);
    size_t length = strlen(result.text);
    if (pdb_str_ends_with(pdb_str_of(result.text), PDB_STR(".00")))
        length -= 3;
    result.text[length] = '\0';
    if (strcmp(result.text, "0") == 0 || strcmp(result.text, "-0") == 0)
        return (struct pdb_short_text){"0"};

    /* An unknown unit is text from a profile, and values go into every kind of output. */
    for (size_t i = 0; i < quantity.unit.len && length + 1 < sizeof result.text; i++) {
        char byte = quantity.unit.data[i];
        result.text[length++] = isprint((unsigned char)byte) && !strchr("\"'\\<>&", byte) ? byte : '?';
    }
    result.text[length] = '\0';
    return result;
}

struct pdb_short_text pdb_percent_text(double value, double total)
{
    double percent = total != 0 ? fabs(value / total) * 100 : 0;
    struct pdb_short_text result = {"  100%"};
    if (percent < 99.95 || percent > 100.05)
        snprintf(result.text, sizeof result.text, percent >= 1 ? "%5.2f%%" : "%5.2g%%", percent);
    return result;
}

struct pdb_error *pdb_size_parse(struct pdb_str text, int64_t *out)
{
    static const char prefixes[] = {'k', 'm', 'g', 't', 'p'};
    struct pdb_str number = pdb_str_trim(text);
    int power = 0;
    for (const char *suffix = "bi"; *suffix; suffix++)
        if (number.len && tolower((unsigned char)number.data[number.len - 1]) == *suffix)
            number.len--;
    const char *prefix =
        number.len ? memchr(prefixes, tolower((unsigned char)number.data[number.len - 1]), sizeof prefixes) : NULL;
    if (prefix) {
        power = (int)(prefix - prefixes) + 1;
        number.len--;
    }
    double count;
    if (!pdb_str_to_double(pdb_str_trim(number), &count) || count < 0 || ldexp(count, 10 * power) >= 0x1p63)
        return pdb_error_new(PDB_USAGE, "\"%.*s\" is not a size such as 4096, 512MB or 1.5GiB", PDB_STR_ARG(text));
    *out = (int64_t)ldexp(count, 10 * power);
    return NULL;
}
