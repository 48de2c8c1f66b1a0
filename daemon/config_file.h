/* The syntax of the configuration file, on libconfuse. */
#pragma once

#include "query/command.h"

/** The one key that is no option of the command. */
#define PDB_DATABASE_SETTING "db"

/** Both are followed by a NUL. */
struct pdb_setting {
    struct pdb_str name, value;
};
typedef PDB_VEC(struct pdb_setting) pdb_settings;

/** Gives every value as text, in the file's order. The keys are the command's options. */
struct pdb_error *pdb_config_file_parse(struct pdb_arena *arena, const struct pdb_command *command, struct pdb_str text,
                                        pdb_settings *out);
