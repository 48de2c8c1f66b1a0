#include "query/listing/choice.h"

#include "query/listing/path_fit.h"

enum { MAX_NAMESAKES = 4 };

static struct pdb_error *turn_down(struct pdb_source_choice *choice, struct pdb_str path)
{
    if (choice->namesakes.len == MAX_NAMESAKES || pdb_strs_find(&choice->namesakes, path) != PDB_NOWHERE)
        return NULL;
    return PDB_VEC_PUSH(choice->arena, &choice->namesakes, path);
}

struct pdb_error *pdb_choice_consider(struct pdb_source_choice *choice, struct pdb_str path, unsigned fit, bool *out)
{
    *out = fit != PDB_NO_FIT && (fit > choice->fit || (fit == choice->fit && !choice->rival.len));
    return fit == PDB_NO_FIT ? turn_down(choice, path) : NULL;
}

static int64_t count_lines(struct pdb_str bytes)
{
    int64_t count = 0;
    for (struct pdb_str line; pdb_str_split(&bytes, '\n', &line);)
        count++;
    return count;
}

struct pdb_error *pdb_choice_offer(struct pdb_source_choice *choice, struct pdb_str path, unsigned fit,
                                   struct pdb_str bytes)
{
    PDB_TRY(pdb_source_clean(choice->arena, bytes, &bytes));
    bool is_guess = fit <= PDB_FIT_NAME && !pdb_str_equal(choice->wanted.name, pdb_str_base_name(path));
    if (is_guess && count_lines(bytes) < choice->wanted.last_line)
        return turn_down(choice, path);
    if (fit > choice->fit) {
        choice->fit = fit;
        choice->path = path;
        choice->bytes = bytes;
        choice->rival = (struct pdb_str){0};
    } else if (!pdb_str_equal(bytes, choice->bytes)) {
        choice->rival = path;
    }
    return NULL;
}

struct pdb_error *pdb_choice_remark(const struct pdb_source_choice *choice, struct pdb_str *out)
{
    *out = (struct pdb_str){0};
    if (choice->rival.len)
        return pdb_str_format(choice->arena, out, "%.*s is ambiguous: %.*s and %.*s fit equally; showing the first",
                              PDB_STR_ARG(choice->wanted.name), PDB_STR_ARG(choice->path), PDB_STR_ARG(choice->rival));
    if (choice->fit != PDB_NO_FIT || choice->namesakes.len == 0)
        return NULL;
    struct pdb_str list;
    PDB_TRY(pdb_str_join(choice->arena, choice->namesakes.items, choice->namesakes.len, PDB_STR(", "), &list));
    return pdb_str_format(choice->arena, out, "%.*s is not shown: %.*s %s, but in another folder or with too few lines",
                          PDB_STR_ARG(choice->wanted.name), PDB_STR_ARG(list),
                          choice->namesakes.len > 1 ? "fit its name equally" : "fits its name");
}
