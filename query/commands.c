#include "query/command.h"

#define ROW(name) extern const struct pdb_command name;
#include "command_rows.def"
#undef ROW

const struct pdb_command *const pdb_commands[] = {
#define ROW(name) &(name),
#include "command_rows.def"
    NULL,
};
