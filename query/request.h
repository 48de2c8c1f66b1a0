/* A request: a command with its parameters. The CLI makes one from words and the daemon from a URL; it also travels
 * from the one to the other, so it keeps the parameters as they were spelled. */
#pragma once

#include "query/command.h"
#include "store/ingest/input.h"

struct pdb_parameter {
    struct pdb_str name, value;          /* Copies, followed by a NUL. */
    const struct pdb_option *option;     /* One of these two is set, */
    const struct pdb_argument *argument; /* or neither for "format". */
};

/** Start it as {.arena, .command, .now}, add the parameters, then parse it. */
struct pdb_request {
    struct pdb_arena *arena;
    const struct pdb_command *command;
    int64_t now;
    PDB_VEC(struct pdb_parameter) parameters;
    pdb_files uploads; /* Files that came with it, under the paths by which its parameters name them. */

    /* Set by pdb_request_parse. */
    pdb_strs arguments[PDB_MAX_ARGUMENTS]; /* The values of each of the command's arguments. */
    void *options[PDB_MAX_GROUPS];
    const char *format; /* One of the command's formats. */
};

/** The command's option of this name, or NULL. */
const struct pdb_option *pdb_command_option(const struct pdb_command *command, struct pdb_str name);
/** The values of its --format. */
const char *const *pdb_command_formats(const struct pdb_command *command);
bool pdb_command_has_format(const struct pdb_command *command, const char *format);

/** Adds an option, an argument by its parameter name, or "format". An unknown name is an error with a suggestion. */
struct pdb_error *pdb_request_add(struct pdb_request *request, struct pdb_str name, struct pdb_str value);
/** Shares the positional words of a command line out among the command's arguments. */
struct pdb_error *pdb_request_add_words(struct pdb_request *request, const pdb_strs *words);
/** Checks and converts all parameters. */
struct pdb_error *pdb_request_parse(struct pdb_request *request);

/** The group's struct, which the command may change; NULL if the command does not take this group. */
void *pdb_request_options(const struct pdb_request *request, const struct pdb_option_group *group);
/** Tells whether the option was given, rather than left at its fallback. */
bool pdb_request_has(const struct pdb_request *request, const char *name);
bool pdb_request_format_is(const struct pdb_request *request, const char *format);
/** The format that the parameters ask for, or NULL. */
const char *pdb_request_given_format(const struct pdb_request *request);
