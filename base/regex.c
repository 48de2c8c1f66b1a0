#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/cancel.h"

enum { MATCH_LIMIT = 5000000, HEAP_LIMIT_KIB = 64 << 10 };

struct pdb_regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct pdb_str pattern, subject;
};

static void release(void *object)
{
    struct pdb_regex *regex = object;
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
}

static struct pdb_error *describe(int code, const char *advice)
{
    PCRE2_UCHAR cause[160];
    pcre2_get_error_message(code, cause, sizeof cause);
    return pdb_error_new(PDB_USAGE, "%s%s", (const char *)cause, advice);
}

/** Whether a pattern speaks of characters beyond ASCII. Others match bytes, so that "." also takes an invalid one. */
static bool needs_unicode(struct pdb_str pattern)
{
    for (size_t i = 0; i < pattern.len; i++)
        if ((uint8_t)pattern.data[i] >= 0x80)
            return true;
    return pdb_str_contains(pattern, PDB_STR("\\p")) || pdb_str_contains(pattern, PDB_STR("\\x{"));
}

struct pdb_error *pdb_regex_compile(struct pdb_arena *arena, struct pdb_str pattern, enum pdb_anchor anchor,
                                    struct pdb_regex **out)
{
    struct pdb_regex *regex;
    PDB_TRY(PDB_NEW(arena, 1, &regex));
    PDB_TRY(pdb_str_copy(arena, pattern, &regex->pattern));
    PDB_TRY(pdb_arena_defer(arena, release, regex));

    uint32_t options = PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    if (anchor == PDB_MATCH_WHOLE)
        options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
    if (needs_unicode(pattern))
        options |= PCRE2_MATCH_INVALID_UTF;
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->pattern.data, pattern.len, options, &code, &offset, NULL);
    if (!regex->code)
        return pdb_error_prefix(describe(code, "; " PDB_REGEX_QUOTING), "bad pattern \"%s\" at position %zu",
                                regex->pattern.data, offset);
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* Where this fails, the interpreter serves. */
    /* Twenty bytes of a pattern can compile to a megabyte, so that counts against the arena's limit. */
    size_t code_size = 0, machine_code_size = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_SIZE, &code_size);
    pcre2_pattern_info(regex->code, PCRE2_INFO_JITSIZE, &machine_code_size);
    arena->size += code_size + machine_code_size;

    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->limits)
        return pdb_error_no_memory();
    pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
    pcre2_set_heap_limit(regex->limits, HEAP_LIMIT_KIB);
    *out = regex;
    return NULL;
}

struct pdb_error *pdb_regex_match(struct pdb_regex *regex, struct pdb_str text, bool *matched)
{
    PDB_TRY(pdb_cancel_check());
    regex->subject = text.len ? text : PDB_STR("");
    PCRE2_SPTR subject = (PCRE2_SPTR)regex->subject.data;
    int result = pcre2_match(regex->code, subject, text.len, 0, 0, regex->match, regex->limits);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(regex->code, subject, text.len, 0, PCRE2_NO_JIT, regex->match, regex->limits);
    *matched = result >= 0;
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return pdb_error_prefix(describe(result, ""), "the pattern \"%s\" is too costly to match", regex->pattern.data);
    return NULL;
}

struct pdb_str pdb_regex_group(const struct pdb_regex *regex, unsigned group)
{
    if (group >= pcre2_get_ovector_count(regex->match))
        return PDB_STR("");
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->match) + 2 * (size_t)group;
    return pdb_str_slice(regex->subject, bounds[0], bounds[1]);
}

struct pdb_str pdb_regex_pattern(const struct pdb_regex *regex)
{
    return regex->pattern;
}
