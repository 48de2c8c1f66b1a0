/* Short names. Each form gives the part of the name to keep, or nothing if the name does not have that form. */
#include <ctype.h>

#include "query/graph/names.h"

/* 0 past the end. */
static int byte_at(struct pdb_str text, size_t at)
{
    return at < text.len ? (unsigned char)text.data[at] : 0;
}

static bool has_at(struct pdb_str text, size_t at, const char *part)
{
    return pdb_str_starts_with(pdb_str_slice(text, at, text.len), pdb_str_of(part));
}

/* The end of the run of letters, digits, underscores and `others` that starts here. */
static size_t word_end(struct pdb_str text, size_t at, const char *others)
{
    for (int byte; (byte = byte_at(text, at)) && (isalnum(byte) || byte == '_' || strchr(others, byte));)
        at++;
    return at;
}

static struct pdb_error *remove_module_version(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out)
{
    *out = name;
    for (size_t at = 0; at < name.len; at++) {
        if (name.data[at] != '/' || byte_at(name, at + 1) != 'v')
            continue;
        size_t end = at + 2;
        while (isdigit(byte_at(name, end)))
            end++;
        bool is_version = end > at + 2 && name.data[at + 2] >= (end == at + 3 ? '2' : '1');
        if (is_version && (byte_at(name, end) == '.' || byte_at(name, end) == '/')) {
            struct pdb_str parts[] = {pdb_str_slice(name, 0, at), pdb_str_slice(name, end, name.len)};
            return pdb_str_join(arena, parts, PDB_COUNT_OF(parts), PDB_STR(""), out);
        }
    }
    return NULL;
}

static struct pdb_str go_form(struct pdb_str name)
{
    struct pdb_str result = {0};
    size_t dot = 0;
    for (size_t at = 0, end; (end = word_end(name, at, "-.")) > at && byte_at(name, end) == '/';) {
        at = end + 1;
        while (dot < name.len && (dot < at || name.data[dot] != '.'))
            dot++;
        if (dot > at && dot + 1 < name.len)
            result = pdb_str_slice(name, at, name.len);
    }
    return result;
}

static struct pdb_str java_form(struct pdb_str name)
{
    size_t start = 0;
    while (islower(byte_at(name, start)) && byte_at(name, word_end(name, start, "")) == '.')
        start = word_end(name, start, "") + 1;
    size_t method = word_end(name, start, "$") + 1;
    if (!isupper(byte_at(name, start)) || byte_at(name, method - 1) != '.')
        return PDB_STR("");
    size_t end = islower(byte_at(name, method))   ? word_end(name, method, "$")
                 : has_at(name, method, "<init>") ? method + strlen("<init>")
                                                  : method;
    bool fits = end > method && (end == name.len || name.data[end] == '(');
    return fits ? pdb_str_slice(name, start, end) : PDB_STR("");
}

static bool starts_identifier(int byte)
{
    return isalpha(byte) || byte == '_';
}

static struct pdb_str cpp_form(struct pdb_str name)
{
    size_t start = 0;
    size_t end = 0;
    for (size_t at = 0, next; starts_identifier(byte_at(name, at)); at = next) {
        next = word_end(name, at, "") + 2;
        if (!has_at(name, next - 2, "::"))
            break;
        size_t initial = at;
        while (name.data[initial] == '_')
            initial++;
        size_t member = next + (byte_at(name, next) == '~');
        if (at > 0 && isupper(byte_at(name, initial)) && starts_identifier(byte_at(name, member))) {
            start = at;
            end = word_end(name, member, "");
        }
    }
    size_t closer = pdb_str_find_last(name, '>');
    if (end && byte_at(name, end) == '<' && closer != PDB_NOWHERE)
        end = closer + 1;
    return pdb_str_slice(name, start, end);
}

struct pdb_error *pdb_name_shorten(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out)
{
    pdb_str_skip(&name, PDB_STR("(anonymous namespace)::"));
    PDB_TRY(remove_module_version(arena, name, &name));
    *out = go_form(name);
    *out = out->len ? *out : java_form(name);
    *out = out->len ? *out : cpp_form(name);
    *out = out->len ? *out : name;
    return NULL;
}
