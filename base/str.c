#include "base/str.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int pdb_str_compare(struct pdb_str a, struct pdb_str b)
{
    size_t shared = PDB_MIN(a.len, b.len);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : PDB_COMPARE(a.len, b.len);
}

bool pdb_str_starts_with(struct pdb_str str, struct pdb_str prefix)
{
    return pdb_str_equal(pdb_str_slice(str, 0, prefix.len), prefix);
}

bool pdb_str_ends_with(struct pdb_str str, struct pdb_str suffix)
{
    return str.len >= suffix.len && pdb_str_equal(pdb_str_slice(str, str.len - suffix.len, str.len), suffix);
}

bool pdb_str_is_any_case(struct pdb_str str, const char *text)
{
    return str.len == strlen(text) && (str.len == 0 || strncasecmp(str.data, text, str.len) == 0);
}

bool pdb_str_contains(struct pdb_str str, struct pdb_str part)
{
    return pdb_str_find(str, part) != PDB_NOWHERE;
}

size_t pdb_str_find(struct pdb_str str, struct pdb_str part)
{
    if (part.len == 0)
        return 0;
    const char *found = str.len ? memmem(str.data, str.len, part.data, part.len) : NULL;
    return found ? (size_t)(found - str.data) : PDB_NOWHERE;
}

size_t pdb_str_find_last(struct pdb_str str, char byte)
{
    const char *found = str.len ? memrchr(str.data, byte, str.len) : NULL;
    return found ? (size_t)(found - str.data) : PDB_NOWHERE;
}

struct pdb_str pdb_str_slice(struct pdb_str str, size_t from, size_t to)
{
    to = PDB_MIN(to, str.len);
    from = PDB_MIN(from, to);
    return (struct pdb_str){from ? str.data + from : str.data, to - from};
}

struct pdb_str pdb_str_trim(struct pdb_str str)
{
    size_t from = 0, to = str.len;
    while (from < to && isspace((unsigned char)str.data[from]))
        from++;
    while (to > from && isspace((unsigned char)str.data[to - 1]))
        to--;
    return pdb_str_slice(str, from, to);
}

bool pdb_str_skip(struct pdb_str *str, struct pdb_str prefix)
{
    if (!pdb_str_starts_with(*str, prefix))
        return false;
    *str = pdb_str_slice(*str, prefix.len, str->len);
    return true;
}

struct pdb_str pdb_str_without_suffix(struct pdb_str str, struct pdb_str suffix)
{
    if (pdb_str_ends_with(str, suffix))
        str.len -= suffix.len;
    return str;
}

struct pdb_str pdb_str_take_while(struct pdb_str *rest, int (*test)(int))
{
    size_t length = 0;
    while (length < rest->len && test((unsigned char)rest->data[length]))
        length++;
    struct pdb_str taken = pdb_str_slice(*rest, 0, length);
    *rest = pdb_str_slice(*rest, length, rest->len);
    return taken;
}

bool pdb_str_split(struct pdb_str *rest, char separator, struct pdb_str *field)
{
    if (rest->len == 0)
        return false;
    const char *found = memchr(rest->data, separator, rest->len);
    size_t length = found ? (size_t)(found - rest->data) : rest->len;
    *field = (struct pdb_str){rest->data, length};
    *rest = pdb_str_slice(*rest, length + 1, rest->len);
    return true;
}

struct pdb_str pdb_str_base_name(struct pdb_str path)
{
    while (path.len > 1 && path.data[path.len - 1] == '/')
        path.len--;
    size_t slash = pdb_str_find_last(path, '/');
    return slash == PDB_NOWHERE || path.len == 1 ? path : pdb_str_slice(path, slash + 1, path.len);
}

bool pdb_str_to_uint(struct pdb_str str, unsigned base, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < str.len; i++) {
        int byte = tolower((unsigned char)str.data[i]);
        unsigned digit = isdigit(byte) ? (unsigned)(byte - '0') : islower(byte) ? (unsigned)(byte - 'a' + 10) : base;
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = value;
    return str.len > 0;
}

bool pdb_str_to_int(struct pdb_str str, int64_t *out)
{
    bool is_negative = pdb_str_skip(&str, PDB_STR("-"));
    if (!is_negative)
        pdb_str_skip(&str, PDB_STR("+"));
    uint64_t size;
    if (!pdb_str_to_uint(str, 10, &size) || size > (uint64_t)INT64_MAX + is_negative)
        return false;
    *out = (int64_t)(is_negative ? 0 - size : size);
    return true;
}

bool pdb_str_to_double(struct pdb_str str, double *out)
{
    char text[400];
    if (str.len == 0 || str.len >= sizeof text)
        return false;
    memcpy(text, str.data, str.len);
    text[str.len] = '\0';
    char *end;
    *out = strtod(text, &end);
    return end == text + str.len && strspn(text, "0123456789+-.eE") == str.len && isfinite(*out);
}

struct pdb_error *pdb_str_copy(struct pdb_arena *arena, struct pdb_str str, struct pdb_str *out)
{
    if (str.len == 0) {
        *out = PDB_STR("");
        return NULL;
    }
    return pdb_str_join(arena, &str, 1, PDB_STR(""), out);
}

struct pdb_error *pdb_str_vformat(struct pdb_arena *arena, struct pdb_str *out, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return pdb_error_no_memory();
    struct pdb_error *err = pdb_str_copy(arena, (struct pdb_str){text, (size_t)length}, out);
    free(text);
    return err;
}

struct pdb_error *pdb_str_format(struct pdb_arena *arena, struct pdb_str *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct pdb_error *err = pdb_str_vformat(arena, out, format, arguments);
    va_end(arguments);
    return err;
}

static char *append(char *at, struct pdb_str str)
{
    return str.len ? mempcpy(at, str.data, str.len) : at;
}

struct pdb_error *pdb_str_join(struct pdb_arena *arena, const struct pdb_str *parts, size_t count,
                               struct pdb_str separator, struct pdb_str *out)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += parts[i].len + (i ? separator.len : 0);
    char *text;
    PDB_TRY(pdb_arena_alloc_raw(arena, length + 1, 1, &text));
    char *at = text;
    for (size_t i = 0; i < count; i++)
        at = append(i ? append(at, separator) : at, parts[i]);
    *at = '\0';
    *out = (struct pdb_str){text, length};
    return NULL;
}

struct pdb_error *pdb_str_join_path(struct pdb_arena *arena, struct pdb_str folder, struct pdb_str below,
                                    struct pdb_str *out)
{
    const char *slash = pdb_str_ends_with(folder, PDB_STR("/")) ? "" : "/";
    return pdb_str_format(arena, out, "%.*s%s%.*s", PDB_STR_ARG(folder), slash, PDB_STR_ARG(below));
}

size_t pdb_strs_find(const pdb_strs *list, struct pdb_str str)
{
    for (size_t i = 0; i < list->len; i++)
        if (pdb_str_equal(list->items[i], str))
            return i;
    return PDB_NOWHERE;
}

static int compare_items(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(*(const struct pdb_str *)a, *(const struct pdb_str *)b);
}

void pdb_strs_sort_unique(pdb_strs *list)
{
    PDB_SORT(list->items, list->len, compare_items, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < list->len; i++)
        if (kept == 0 || !pdb_str_equal(list->items[kept - 1], list->items[i]))
            list->items[kept++] = list->items[i];
    list->len = kept;
}

enum { MAX_WORD = 63 };

/** Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(struct pdb_str a, struct pdb_str b)
{
    uint8_t cost[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t j = 0; j <= b.len; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            bool differs = tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            int best = PDB_MIN(PDB_MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = PDB_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.len][b.len];
}

size_t pdb_strs_nearest(const pdb_strs *candidates, struct pdb_str word)
{
    size_t nearest = PDB_NOWHERE;
    size_t bound = word.len <= 4 ? 2 : 3 + word.len / 10;
    for (size_t i = 0; i < candidates->len && word.len <= MAX_WORD; i++) {
        struct pdb_str candidate = candidates->items[i];
        if (candidate.len > MAX_WORD)
            continue;
        bool is_abbreviation = word.len >= 3 && word.len < candidate.len && pdb_str_starts_with(candidate, word);
        size_t distance = is_abbreviation ? 1 : edit_distance(word, candidate);
        if (distance < bound) {
            nearest = i;
            bound = distance;
        }
    }
    return nearest;
}
