#include "query/select/source.h"

#include <sys/stat.h>

static bool names_file(struct pdb_origin origin, struct pdb_str path)
{
    for (size_t i = 0; origin.uploads && i < origin.uploads->len; i++)
        if (pdb_str_equal(origin.uploads->items[i].name, path))
            return true;
    struct stat status;
    return origin.may_read_disk && stat(path.data, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_path(struct pdb_origin origin, struct pdb_str head)
{
    if (pdb_str_is(head, "-") || pdb_str_is(head, ".") || pdb_str_is(head, ".."))
        return true;
    return pdb_str_find_last(head, '/') != PDB_NOWHERE ||
           (pdb_str_find_last(head, '.') != PDB_NOWHERE && names_file(origin, head));
}

/** The first brace that may open a selector: one like that of "run{1}/" holds nothing of a matcher. */
static size_t find_selector(struct pdb_str text)
{
    for (const char *brace = strchr(text.data, '{'); brace; brace = strchr(brace, '{')) {
        size_t length = strcspn(brace, "=~\"'`/}");
        if (length == 1 || brace[length] != '}')
            return (size_t)(brace - text.data);
        brace += length;
    }
    return text.len;
}

/** Where the selector starts. A path's own name may hold braces. */
static struct pdb_error *split(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str text, size_t *out)
{
    *out = text.len;
    if (is_path(origin, text) && names_file(origin, text))
        return NULL;
    struct pdb_str head;
    PDB_TRY(pdb_str_copy(arena, pdb_str_slice(text, 0, find_selector(text)), &head));
    *out = is_path(origin, head) ? head.len : pdb_str_find(text, PDB_STR("{"));
    return NULL;
}

struct pdb_error *pdb_source_parse(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str text,
                                   struct pdb_source *out)
{
    *out = (struct pdb_source){.kind = PDB_SOURCE_PATH};
    PDB_TRY(pdb_str_copy(arena, text, &out->text));

    size_t brace;
    PDB_TRY(split(arena, origin, out->text, &brace));
    struct pdb_str head, selector = pdb_str_slice(out->text, brace, text.len);
    PDB_TRY(pdb_str_copy(arena, pdb_str_slice(text, 0, brace), &head));

    if (is_path(origin, head)) {
        out->path = head;
    } else if (pdb_str_skip(&head, PDB_STR("@"))) {
        out->kind = PDB_SOURCE_ID;
        if (!pdb_str_to_int(head, &out->id) || out->id <= 0)
            return pdb_error_new(PDB_USAGE, "%s: a profile's id is a number, as in @12", out->text.data);
    } else {
        out->kind = PDB_SOURCE_SERIES;
        return pdb_selector_parse(arena, out->text, &out->selector);
    }
    return selector.len ? pdb_selector_parse(arena, selector, &out->selector) : NULL;
}
