#include "query/no_match.h"

#include "base/regex.h"

struct pdb_error *pdb_no_function_matches(struct pdb_str pattern)
{
    /* Names that are copied from a report often hold brackets, as in "dist(double)". */
    bool has_brackets = pdb_str_contains(pattern, PDB_STR("(")) || pdb_str_contains(pattern, PDB_STR("["));
    return pdb_error_new(PDB_NOT_FOUND, "no matches found for regexp: %.*s; `profdb top` shows the names%s",
                         PDB_STR_ARG(pattern), has_brackets ? ", and " PDB_REGEX_QUOTING : "");
}
