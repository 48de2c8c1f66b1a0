#include "tests/unit/support.h"

#include <stdlib.h>

void pdb_test_check_error(struct pdb_error *err, enum pdb_code code, const char *part, const char *file, int line)
{
    const char *message = err ? pdb_error_message(err) : "";
    bool as_expected = pdb_error_code(err) == code && strstr(message, part);
    if (!as_expected)
        print_error("got %s \"%s\", wanted %s \"%s\"\n", pdb_code_name(pdb_error_code(err)), message,
                    pdb_code_name(code), part);
    pdb_error_free(err);
    if (!as_expected)
        _fail(file, line);
}

void pdb_test_check_str(struct pdb_str str, const char *text, const char *file, int line)
{
    if (pdb_str_is(str, text))
        return;
    print_error("got \"%.*s\", wanted \"%s\"\n", PDB_STR_ARG(str), text);
    _fail(file, line);
}

int pdb_test_new_arena(void **state)
{
    *state = calloc(1, sizeof(struct pdb_arena));
    return *state ? 0 : -1;
}

int pdb_test_free_arena(void **state)
{
    pdb_arena_release(*state);
    free(*state);
    return 0;
}
