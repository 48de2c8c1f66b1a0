#include "query/compare/generated.h"

#include <ctype.h>

#include "base/out.h"

static const char *const stems[] = {
    "$$Lambda",
    "LambdaForm$MH",
    "LambdaForm$DMH",
    "LambdaForm$BMH",
    "GeneratedMethodAccessor",
    "GeneratedConstructorAccessor",
    "BySpringCGLIB$$",
    "ByCGLIB$$",
    "$Proxy",
};

static size_t count_hex_digits(struct pdb_str text)
{
    size_t count = 0;
    while (count < text.len && isxdigit((unsigned char)text.data[count]))
        count++;
    return count;
}

/** Skips such as "$55", "+0x7f10" or ".1493". A method's name never starts with a digit. */
static bool skip_number(struct pdb_str *text)
{
    if (text->len < 2 || pdb_str_find_last(PDB_STR("$+/."), text->data[0]) == PDB_NOWHERE ||
        !isdigit((unsigned char)text->data[1]))
        return false;
    *text = pdb_str_slice(*text, 1, text->len);
    pdb_str_skip(text, PDB_STR("0x"));
    *text = pdb_str_slice(*text, count_hex_digits(*text), text->len);
    return true;
}

struct pdb_error *pdb_name_without_generated_tail(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out)
{
    for (size_t i = 0; i < PDB_COUNT_OF(stems); i++) {
        struct pdb_str stem = pdb_str_of(stems[i]);
        size_t at = pdb_str_find(name, stem);
        if (at == PDB_NOWHERE)
            continue;
        struct pdb_str head = pdb_str_slice(name, 0, at + stem.len), rest = pdb_str_slice(name, head.len, name.len);
        size_t digits = count_hex_digits(rest);
        if (digits == rest.len || !isalpha((unsigned char)rest.data[digits]))
            rest = pdb_str_slice(rest, digits, rest.len);
        while (skip_number(&rest))
            continue;
        PDB_TRY(pdb_str_join(arena, (struct pdb_str[]){head, rest}, 2, PDB_STR(""), &name));
    }
    *out = name;
    return NULL;
}

static bool is_numbered(struct pdb_str prefix)
{
    static const char *const endings[] = {".func", "wrap", "-range", "$", "$_", "#", "."};
    for (size_t i = 0; i < PDB_COUNT_OF(endings); i++)
        if (pdb_str_ends_with(prefix, pdb_str_of(endings[i])))
            return true;
    return false;
}

struct pdb_error *pdb_name_without_ordinals(struct pdb_arena *arena, struct pdb_str name, struct pdb_str *out)
{
    struct pdb_out text = {.arena = arena};
    for (size_t at = 0; at < name.len;) {
        size_t end = at + 1;
        bool is_number = isdigit((unsigned char)name.data[at]);
        while (is_number && end < name.len && isdigit((unsigned char)name.data[end]))
            end++;
        if (!is_number || !is_numbered(pdb_str_slice(name, 0, at)))
            pdb_out_str(&text, pdb_str_slice(name, at, end));
        at = end;
    }
    return pdb_out_take(&text, out);
}
