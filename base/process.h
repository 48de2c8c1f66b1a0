/* Runs a helper program, such as dot or objdump: from an argument vector, never through a shell, with a deadline. */
#pragma once

#include "base/str.h"

struct pdb_process {
    const char *const *argv; /* Ends with NULL. argv[0] is looked up in PATH. */
    const char *package;     /* The Debian package to suggest if the program is missing. */
    struct pdb_str input;
    int64_t timeout;   /* Nanoseconds. */
    size_t max_output; /* Bytes. */
};

/** Gives the program's standard output. A missing program is PDB_UNSUPPORTED; passing the timeout or max_output is
 * PDB_TOO_LARGE; a failure quotes the start of its standard error. */
struct pdb_error *pdb_process_run(struct pdb_arena *arena, const struct pdb_process *process, struct pdb_str *output);
