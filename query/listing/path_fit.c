#include "query/listing/path_fit.h"

#include <ctype.h>

void pdb_path_split(struct pdb_str path, struct pdb_path_parts *out)
{
    out->len = 0;
    for (size_t start = 0, end = 0; start < path.len; start = ++end) {
        while (end < path.len && path.data[end] != '/' && path.data[end] != '\\')
            end++;
        struct pdb_str part = pdb_str_slice(path, start, end);
        if (pdb_str_is(part, "..")) {
            out->len -= out->len > 0;
        } else if (part.len && !pdb_str_is(part, ".")) {
            if (out->len == PDB_MAX_PATH_PARTS)
                memmove(out->items, out->items + 1, --out->len * sizeof *out->items);
            out->items[out->len++] = part;
        }
    }
}

static size_t version_start(struct pdb_str part)
{
    return pdb_str_find(part, PDB_STR("@v"));
}

/* Takes one character, reading the module cache's "!x" as "X". */
static char take_character(struct pdb_str *part)
{
    bool is_escape = part->len > 1 && part->data[0] == '!' && islower((unsigned char)part->data[1]);
    char character = (char)(is_escape ? toupper((unsigned char)part->data[1]) : part->data[0]);
    *part = pdb_str_slice(*part, is_escape ? 2 : 1, part->len);
    return character;
}

static bool is_same_part(struct pdb_str named, struct pdb_str found)
{
    if (version_start(found) == PDB_NOWHERE)
        named = pdb_str_slice(named, 0, version_start(named));
    while (named.len && found.len)
        if (take_character(&named) != take_character(&found))
            return false;
    return named.len == found.len;
}

unsigned pdb_path_fit(const struct pdb_path_parts *name, struct pdb_str path)
{
    struct pdb_path_parts found;
    pdb_path_split(path, &found);
    size_t named_left = name->len, found_left = found.len;
    while (named_left && found_left && is_same_part(name->items[named_left - 1], found.items[found_left - 1]))
        named_left--, found_left--;

    unsigned common = (unsigned)(name->len - named_left);
    if (common > 0 && (found_left == 0 || named_left == 0))
        return 2 * common + (found_left == 0);
    /* The folders disagree. A base name is then too little, and so is any file of another module or version. */
    return common < 2 || version_start(found.items[found_left - 1]) != PDB_NOWHERE ? PDB_NO_FIT : 2 * common;
}

static void spell_part(struct pdb_out *out, struct pdb_str part, enum pdb_path_spelling spelling)
{
    if (spelling == PDB_SPELL_VENDOR)
        part = pdb_str_slice(part, 0, version_start(part));
    while (part.len) {
        char character = take_character(&part);
        if (spelling == PDB_SPELL_MODULE_CACHE && isupper((unsigned char)character))
            pdb_out_printf(out, "!%c", tolower((unsigned char)character));
        else
            pdb_out_char(out, character);
    }
}

void pdb_path_spell(struct pdb_out *out, const struct pdb_path_parts *name, size_t first,
                    enum pdb_path_spelling spelling)
{
    if (spelling == PDB_SPELL_VENDOR)
        pdb_out_text(out, "vendor/");
    for (size_t i = first; i < name->len; i++) {
        if (i > first)
            pdb_out_char(out, '/');
        /* The cache escapes a module's path and version, but not the names inside it. */
        if (spelling != PDB_SPELL_PLAIN && pdb_path_has_version(name, i))
            spell_part(out, name->items[i], spelling);
        else
            pdb_out_str(out, name->items[i]);
    }
}

bool pdb_path_has_version(const struct pdb_path_parts *name, size_t first)
{
    for (size_t i = first; i < name->len; i++)
        if (version_start(name->items[i]) != PDB_NOWHERE)
            return true;
    return false;
}
