#include "base/time.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * PDB_SECOND + now.tv_nsec;
}

int64_t pdb_time_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t pdb_time_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/** Takes ".25", if it is there, and gives that share of the unit. */
static int64_t take_fraction(struct pdb_str *rest, int64_t unit)
{
    if (!pdb_str_skip(rest, PDB_STR(".")))
        return 0;
    struct pdb_str digits = pdb_str_slice(pdb_str_take_while(rest, isdigit), 0, 18);
    uint64_t numerator = 0;
    pdb_str_to_uint(digits, 10, &numerator);
    return (int64_t)((pdb_sum)numerator * unit / pdb_power_of_ten((int)digits.len));
}

static int64_t duration_unit(struct pdb_str name)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {
        {"ns", 1},          {"us", PDB_MICROSECOND}, {"µs", PDB_MICROSECOND}, {"ms", PDB_MILLISECOND},
        {"s", PDB_SECOND},  {"m", PDB_MINUTE},       {"h", PDB_HOUR},         {"d", PDB_DAY},
        {"w", 7 * PDB_DAY}, {"y", 365 * PDB_DAY},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(units); i++)
        if (pdb_str_is(name, units[i].name))
            return units[i].length;
    return 0;
}

static int is_not_digit(int byte)
{
    return !isdigit(byte);
}

static bool read_duration(struct pdb_str rest, pdb_sum *out)
{
    *out = 0;
    if (pdb_str_is(rest, "0"))
        return true;
    do {
        uint64_t count;
        if (!pdb_str_to_uint(pdb_str_take_while(&rest, isdigit), 10, &count))
            return false;
        struct pdb_str fraction = rest;
        take_fraction(&rest, 0);
        int64_t unit = duration_unit(pdb_str_take_while(&rest, is_not_digit));
        *out += (pdb_sum)count * unit + take_fraction(&fraction, unit);
        if (unit == 0 || *out > INT64_MAX)
            return false;
    } while (rest.len);
    return true;
}

struct pdb_error *pdb_duration_parse(struct pdb_str text, int64_t *out)
{
    pdb_sum duration;
    if (!read_duration(pdb_str_trim(text), &duration))
        return pdb_error_new(PDB_USAGE, "\"%.*s\" is not a duration such as 15s, 90m, 1h30m or 7d", PDB_STR_ARG(text));
    *out = (int64_t)duration;
    return NULL;
}

static bool read_relative(struct pdb_str rest, int64_t now, pdb_sum *out)
{
    pdb_sum offset = 0;
    bool says_now = pdb_str_skip(&rest, PDB_STR("now"));
    bool is_past = pdb_str_skip(&rest, PDB_STR("-"));
    bool has_sign = is_past || pdb_str_skip(&rest, PDB_STR("+"));
    if (has_sign ? !read_duration(rest, &offset) : !says_now || rest.len)
        return false;
    *out = now + (is_past ? -offset : offset);
    return true;
}

static bool read_unix(struct pdb_str rest, pdb_sum *out)
{
    struct pdb_str digits = pdb_str_take_while(&rest, isdigit);
    int64_t unit = digits.len <= 11   ? PDB_SECOND
                   : digits.len <= 14 ? PDB_MILLISECOND
                   : digits.len <= 17 ? PDB_MICROSECOND
                                      : 1;
    uint64_t count;
    if (!pdb_str_to_uint(digits, 10, &count))
        return false;
    *out = (pdb_sum)count * unit + take_fraction(&rest, unit);
    return rest.len == 0;
}

/** Takes a prefix and then exactly `width` digits. */
static bool take_field(struct pdb_str *rest, const char *prefix, size_t width, int max, int *out)
{
    uint64_t value;
    if (!pdb_str_skip(rest, pdb_str_of(prefix)) || rest->len < width ||
        !pdb_str_to_uint(pdb_str_slice(*rest, 0, width), 10, &value) || value > (uint64_t)max)
        return false;
    *rest = pdb_str_slice(*rest, width, rest->len);
    *out = (int)value;
    return true;
}

static bool take_date(struct pdb_str *rest, pdb_sum *out)
{
    int year, month, day;
    if (!take_field(rest, "", 4, 9999, &year) || !take_field(rest, "-", 2, 12, &month) ||
        !take_field(rest, "-", 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *out = (pdb_sum)timegm(&date) * PDB_SECOND;
    return date.tm_mon == month - 1 && date.tm_mday == day; /* timegm turns 30 February into March. */
}

static bool take_time_of_day(struct pdb_str *rest, int64_t *out)
{
    int hour, minute, second = 0;
    if (!take_field(rest, "", 2, 23, &hour) || !take_field(rest, ":", 2, 59, &minute) ||
        (pdb_str_starts_with(*rest, PDB_STR(":")) && !take_field(rest, ":", 2, 60, &second)))
        return false;
    *out = hour * PDB_HOUR + minute * PDB_MINUTE + second * PDB_SECOND + take_fraction(rest, PDB_SECOND);
    return true;
}

static bool read_zone(struct pdb_str rest, int64_t *offset)
{
    *offset = 0;
    if (rest.len == 0 || pdb_str_is(rest, "Z") || pdb_str_is(rest, "z") || pdb_str_is(rest, "UTC"))
        return true;
    bool is_west = rest.data[0] == '-';
    int hours, minutes = 0;
    if (!take_field(&rest, is_west ? "-" : "+", 2, 23, &hours))
        return false;
    if ((pdb_str_skip(&rest, PDB_STR(":")) || rest.len) && !take_field(&rest, "", 2, 59, &minutes))
        return false;
    *offset = (is_west ? -1 : 1) * (hours * PDB_HOUR + minutes * PDB_MINUTE);
    return rest.len == 0;
}

static bool read_calendar(struct pdb_str rest, pdb_sum *out)
{
    if (!take_date(&rest, out))
        return false;
    if (rest.len == 0)
        return true;
    int64_t time_of_day, zone;
    if (!(pdb_str_skip(&rest, PDB_STR("T")) || pdb_str_skip(&rest, PDB_STR("t")) ||
          pdb_str_skip(&rest, PDB_STR(" "))) ||
        !take_time_of_day(&rest, &time_of_day) || !read_zone(pdb_str_trim(rest), &zone))
        return false;
    *out += time_of_day - zone;
    return true;
}

struct pdb_error *pdb_time_parse(struct pdb_str text, int64_t now, int64_t *out)
{
    struct pdb_str trimmed = pdb_str_trim(text);
    pdb_sum time;
    if (!read_relative(trimmed, now, &time) && !read_unix(trimmed, &time) && !read_calendar(trimmed, &time))
        return pdb_error_new(
            PDB_USAGE, "\"%.*s\" is not a time such as 2026-11-02T10:00:00Z, 2026-11-02, 1793613600, now-90m or -2d",
            PDB_STR_ARG(text));
    if (time <= INT64_MIN || time >= INT64_MAX)
        return pdb_error_new(PDB_USAGE, "the time \"%.*s\" lies outside the years 1678 to 2261", PDB_STR_ARG(text));
    *out = (int64_t)time;
    return NULL;
}

struct pdb_short_text pdb_time_text(int64_t time)
{
    int64_t fraction = (time % PDB_SECOND + PDB_SECOND) % PDB_SECOND;
    time_t seconds = time / PDB_SECOND - (time % PDB_SECOND < 0);
    struct tm date;
    gmtime_r(&seconds, &date);
    struct pdb_short_text result;
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &date);
    /* The fraction reads "0.25" or "0"; its leading zero is left out. */
    snprintf(result.text + length, sizeof result.text - length, "%.10sZ", pdb_sum_text(fraction, -9).text + 1);
    return result;
}
