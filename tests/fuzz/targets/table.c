#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/targets/targets.h"

enum { MAX_MEMORY = 128 << 20 };

/* Rows that share a function differ in their seeds, and so in where their time goes. */
static const struct {
    const char *name;
    pdb_fuzz_target *run;
} targets[] = {
    {"pprof", pdb_fuzz_pprof},           {"legacy", pdb_fuzz_pprof},     {"stacks", pdb_fuzz_any_file},
    {"json", pdb_fuzz_any_file},         {"jfr", pdb_fuzz_jfr},          {"nps", pdb_fuzz_nps},
    {"hpctoolkit", pdb_fuzz_hpctoolkit}, {"bgv", pdb_fuzz_bgv},          {"agents", pdb_fuzz_upload},
    {"otlp", pdb_fuzz_upload},           {"requests", pdb_fuzz_request}, {"expressions", pdb_fuzz_expression},
    {"blocks", pdb_fuzz_block},
};

void pdb_fuzz_fail(const char *file, int line, const char *problem)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, problem);
    abort();
}

pdb_fuzz_target *pdb_fuzz_find(const char *name)
{
    for (size_t i = 0; name && i < PDB_COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].run;
    pdb_fuzz_fail(__FILE__, __LINE__, "there is no such target");
}

struct pdb_error *pdb_fuzz_run(pdb_fuzz_target *target, struct pdb_str input)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = MAX_MEMORY};
    struct pdb_error *err = target(&arena, input);
    REQUIRE(pdb_error_code(err) != PDB_NO_MEMORY);
    REQUIRE(pdb_error_code(err) != PDB_TOO_LARGE || !strstr(pdb_error_message(err), "128 MiB of memory"));
    return err;
}

struct pdb_str pdb_fuzz_take(struct pdb_arena *arena, struct pdb_str *rest, struct pdb_str divider)
{
    struct pdb_str piece = pdb_str_slice(*rest, 0, pdb_str_find(*rest, divider));
    *rest = pdb_str_slice(*rest, piece.len + divider.len, rest->len);
    REQUIRE_OK(PDB_COPY(arena, piece.data, piece.len, &piece.data));
    return piece;
}

struct pdb_str pdb_fuzz_take_line(struct pdb_arena *arena, struct pdb_str *rest)
{
    struct pdb_str line;
    REQUIRE_OK(pdb_str_copy(arena, pdb_fuzz_take(arena, rest, PDB_STR("\n")), &line));
    return pdb_str_of(line.data);
}
