#include "store/ingest/decode/json.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* cJSON has one allocator for the whole process. Ours serves from the arena of the thread that is parsing, and is
 * malloc for any other use of the library. */
static _Thread_local struct {
    struct pdb_arena *arena;
    struct pdb_error *error;
} parsing;

static void *allocate(size_t size)
{
    if (!parsing.arena)
        return malloc(size);
    void *memory = NULL;
    if (!parsing.error)
        parsing.error = pdb_arena_alloc_raw(parsing.arena, size, 1, &memory);
    return parsing.error ? NULL : memory;
}

static void deallocate(void *memory)
{
    if (!parsing.arena)
        free(memory);
}

__attribute__((constructor)) static void install_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, deallocate});
}

/* Walks the text by its strings and brackets alone. */
struct skimmer {
    struct pdb_str text;
    size_t offset, depth;
};

/* Gives the next string, without its quotes; false at the end. */
static bool skim_to_string(struct skimmer *skimmer, struct pdb_str *out)
{
    const char *text = skimmer->text.data;
    for (size_t at = skimmer->offset, end = skimmer->text.len; at < end; at++) {
        if (text[at] == '{' || text[at] == '[')
            skimmer->depth++;
        if ((text[at] == '}' || text[at] == ']') && skimmer->depth)
            skimmer->depth--;
        if (text[at] != '"')
            continue;
        size_t start = ++at;
        while (at < end && text[at] != '"')
            at += text[at] == '\\' ? 2 : 1;
        *out = pdb_str_slice(skimmer->text, start, at);
        skimmer->offset = at + 1;
        return true;
    }
    return false;
}

bool pdb_cjson_has_key(struct pdb_str text, const char *key)
{
    struct skimmer skimmer = {.text = pdb_str_trim(text)};
    if (!pdb_str_starts_with(skimmer.text, PDB_STR("{")))
        return false;
    for (struct pdb_str string; skim_to_string(&skimmer, &string) && skimmer.depth;)
        if (skimmer.depth == 1 && pdb_str_is(string, key) &&
            pdb_str_starts_with(pdb_str_trim(pdb_str_slice(skimmer.text, skimmer.offset, SIZE_MAX)), PDB_STR(":")))
            return true;
    return false;
}

static size_t depth_at_end(struct pdb_str text)
{
    struct skimmer skimmer = {.text = text};
    for (struct pdb_str string; skim_to_string(&skimmer, &string);)
        continue;
    return skimmer.depth;
}

static struct pdb_error *explain(struct pdb_str text, size_t offset)
{
    if (depth_at_end(pdb_str_slice(text, 0, offset)) >= CJSON_NESTING_LIMIT)
        return pdb_error_new(PDB_TOO_LARGE, "byte %zu: the JSON is nested past the limit of %d levels", offset,
                             CJSON_NESTING_LIMIT);
    return pdb_error_new(PDB_MALFORMED, "byte %zu: the JSON is %s", offset,
                         depth_at_end(text) ? "cut short (truncated) or damaged" : "not valid");
}

enum unit { OTHER_UNIT, NUL_UNIT, HIGH_SURROGATE, LOW_SURROGATE };
enum { ESCAPE_SIZE = sizeof "\\u0000" - 1 };

static enum unit escaped_unit(struct pdb_str text, size_t at)
{
    struct pdb_str digits = pdb_str_slice(text, at, at + ESCAPE_SIZE);
    uint64_t unit;
    if (digits.len < ESCAPE_SIZE || !pdb_str_skip(&digits, PDB_STR("\\u")) || !pdb_str_to_uint(digits, 16, &unit))
        return OTHER_UNIT;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit ? OTHER_UNIT : NUL_UNIT;
    return unit < 0xdc00 ? HIGH_SURROGATE : LOW_SURROGATE;
}

/* JSON may hold half a surrogate pair, as V8's names for regular expressions do, and NUL. cJSON refuses the first and
 * ends a string at the second, so both become U+FFFD, in a copy. */
static struct pdb_error *replace_unreadable_escapes(struct pdb_arena *arena, struct pdb_str *text)
{
    char *copy = NULL;
    for (size_t at = 0; at < text->len; at += 2) {
        const char *backslash = memchr(text->data + at, '\\', text->len - at);
        if (!backslash)
            break;
        at = (size_t)(backslash - text->data);
        enum unit unit = escaped_unit(*text, at);
        if (unit == HIGH_SURROGATE && escaped_unit(*text, at + ESCAPE_SIZE) == LOW_SURROGATE) {
            at += ESCAPE_SIZE;
        } else if (unit != OTHER_UNIT) {
            if (!copy)
                PDB_TRY(PDB_COPY(arena, text->data, text->len, &copy));
            memcpy(copy + at, "\\ufffd", ESCAPE_SIZE);
        }
    }
    text->data = copy ? copy : text->data;
    return NULL;
}

struct pdb_error *pdb_cjson_parse(struct pdb_arena *arena, struct pdb_str text, const cJSON **out)
{
    /* Each parse writes to a global of cJSON's, the place of the last error. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    PDB_TRY(replace_unreadable_escapes(arena, &text));
    const char *end = text.data;
    parsing.arena = arena;
    parsing.error = NULL;
    pthread_mutex_lock(&lock);
    *out = cJSON_ParseWithLengthOpts(text.data, text.len, &end, false);
    pthread_mutex_unlock(&lock);
    parsing.arena = NULL;
    PDB_TRY(parsing.error);
    size_t offset = (size_t)(end - text.data);
    if (!*out)
        return explain(text, offset);
    if (pdb_str_trim(pdb_str_slice(text, offset, text.len)).len)
        return pdb_error_new(PDB_MALFORMED, "byte %zu: more follows the JSON, as if two files were concatenated",
                             offset);
    return NULL;
}

int64_t pdb_cjson_int(const cJSON *value, int64_t fallback)
{
    if (!cJSON_IsNumber(value) || !(fabs(value->valuedouble) <= 0x1p53) ||
        value->valuedouble != trunc(value->valuedouble))
        return fallback;
    return (int64_t)value->valuedouble;
}
