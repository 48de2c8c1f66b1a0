/* From the words of a command line to a parsed request. */
#pragma once

#include "query/request.h"

/** The options that are valid anywhere on the line. */
struct pdb_global_options {
    struct pdb_str db, server, output; /* NULL data if not given. */
    bool json, help, version;
};
extern const struct pdb_option_group pdb_global_group;

struct pdb_command_line {
    struct pdb_global_options globals;
    struct pdb_request request; /* For `help` if --help was given. Not set with --version. */
};

/** The words must be followed by NULs. Even after a failure, line->globals.json tells how to print it. */
struct pdb_error *pdb_command_line_parse(struct pdb_arena *arena, pdb_strs words, struct pdb_command_line *line);
