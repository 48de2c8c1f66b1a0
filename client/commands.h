/* The commands of the command line: the shared table, and those that exist only here. */
#pragma once

#include "query/command.h"

extern const struct pdb_command pdb_help_command, pdb_backup_command, pdb_copy_command, pdb_serve_command,
    pdb_web_command;

/** The commands in no set order; NULL past the last. */
const struct pdb_command *pdb_cli_command(size_t index);
/** NULL if there is none of this name. */
const struct pdb_command *pdb_cli_command_find(struct pdb_str name);
/** True for a command that is never sent to a daemon. */
bool pdb_cli_command_is_local(const struct pdb_command *command);
/** True for the first word of a two-word command, such as "ir". */
bool pdb_cli_is_family(struct pdb_str word);
bool pdb_cli_family_has(struct pdb_str family, const struct pdb_command *command);
/** The usage error for a name that is no command, with a suggestion. */
struct pdb_error *pdb_cli_unknown_command(struct pdb_arena *arena, struct pdb_str name);
