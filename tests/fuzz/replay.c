/* replay TARGET FILE... runs a target on files, without libFuzzer, and prints a line for each: "ok", or the refusal. */
#include <stdio.h>

#include "store/ingest/input.h"
#include "tests/fuzz/targets/targets.h"

int main(int count, char **arguments)
{
    pdb_fuzz_target *target = pdb_fuzz_find(arguments[1]);
    for (int i = 2; i < count; i++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
        struct pdb_file file;
        REQUIRE_OK(pdb_file_read(&arena, arguments[i], PDB_MAX_INPUT_SIZE, &file));
        REQUIRE_OK(PDB_COPY(&arena, file.bytes.data, file.bytes.len, &file.bytes.data)); /* Without the NUL after it. */
        PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_fuzz_run(target, file.bytes);
        const char *outcome = err ? pdb_error_message(err) : "ok";
        printf("%.*s\n", (int)strcspn(outcome, "\n"), outcome);
        fflush(stdout);
    }
    return 0;
}
