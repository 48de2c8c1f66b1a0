/* A borrowed run of bytes: a name, a file's content, a packed block. Text from a profile may hold NUL and invalid
 * UTF-8, so nothing here assumes a terminator. {0} is the empty string. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/vector.h"

struct pdb_str {
    const char *data;
    size_t len;
};
typedef PDB_VEC(struct pdb_str) pdb_strs;

#define PDB_STR(literal) ((struct pdb_str){"" literal, sizeof(literal) - 1})
/** The arguments of "%.*s", for messages. Reports write text through base/escape.h. */
#define PDB_STR_ARG(str) (int)(str).len, (str).len ? (str).data : ""
#define PDB_NOWHERE SIZE_MAX

/** NULL gives the empty string. */
static inline struct pdb_str pdb_str_of(const char *text)
{
    return (struct pdb_str){text, text ? strlen(text) : 0};
}

static inline bool pdb_str_equal(struct pdb_str a, struct pdb_str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool pdb_str_is(struct pdb_str str, const char *text)
{
    return pdb_str_equal(str, pdb_str_of(text));
}

/** Byte order. */
int pdb_str_compare(struct pdb_str a, struct pdb_str b);
bool pdb_str_starts_with(struct pdb_str str, struct pdb_str prefix);
bool pdb_str_ends_with(struct pdb_str str, struct pdb_str suffix);
/** The same as pdb_str_is, whatever the case of ASCII letters. */
bool pdb_str_is_any_case(struct pdb_str str, const char *text);
bool pdb_str_contains(struct pdb_str str, struct pdb_str part);
/** The offset of the first occurrence, or PDB_NOWHERE. */
size_t pdb_str_find(struct pdb_str str, struct pdb_str part);
size_t pdb_str_find_last(struct pdb_str str, char byte);

/** Bytes from `from` up to `to`; both are clamped to the length. */
struct pdb_str pdb_str_slice(struct pdb_str str, size_t from, size_t to);
/** Without ASCII white space at either end. */
struct pdb_str pdb_str_trim(struct pdb_str str);
/** Removes the prefix and returns true if *str starts with it. */
bool pdb_str_skip(struct pdb_str *str, struct pdb_str prefix);
/** The string less the suffix, if it ends with that. */
struct pdb_str pdb_str_without_suffix(struct pdb_str str, struct pdb_str suffix);
/** Removes and gives the leading bytes that pass a test like those of <ctype.h>. */
struct pdb_str pdb_str_take_while(struct pdb_str *rest, int (*test)(int));
/** Moves what precedes the next separator, or all that is left, from *rest to *field. False once *rest is empty. */
bool pdb_str_split(struct pdb_str *rest, char separator, struct pdb_str *field);
/** What follows the last slash, trailing slashes aside. */
struct pdb_str pdb_str_base_name(struct pdb_str path);

/* These accept a whole string only, and fail on overflow. */
bool pdb_str_to_int(struct pdb_str str, int64_t *out);
bool pdb_str_to_uint(struct pdb_str str, unsigned base, uint64_t *out);
bool pdb_str_to_double(struct pdb_str str, double *out); /* Finite numbers only. */

/* The results of these are followed by a NUL, so out->data is also a C string. */
struct pdb_error *pdb_str_copy(struct pdb_arena *arena, struct pdb_str str, struct pdb_str *out);
struct pdb_error *pdb_str_format(struct pdb_arena *arena, struct pdb_str *out, const char *format, ...)
    PDB_PRINTF(3, 4);
struct pdb_error *pdb_str_vformat(struct pdb_arena *arena, struct pdb_str *out, const char *format, va_list arguments)
    PDB_PRINTF(3, 0);
struct pdb_error *pdb_str_join(struct pdb_arena *arena, const struct pdb_str *parts, size_t count,
                               struct pdb_str separator, struct pdb_str *out);
/** With one slash between the two. */
struct pdb_error *pdb_str_join_path(struct pdb_arena *arena, struct pdb_str folder, struct pdb_str below,
                                    struct pdb_str *out);

/** The ending of a regular noun after this count. */
#define PDB_PLURAL(count) ((count) == 1 ? "" : "s")

/** The position of str in a list, or PDB_NOWHERE. Linear. */
size_t pdb_strs_find(const pdb_strs *list, struct pdb_str str);
/** Sorts in byte order and removes duplicates. */
void pdb_strs_sort_unique(pdb_strs *list);
/** The candidate that `word` is most likely a misspelling of, or PDB_NOWHERE if none is close. */
size_t pdb_strs_nearest(const pdb_strs *candidates, struct pdb_str word);
