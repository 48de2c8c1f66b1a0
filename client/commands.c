#include "client/commands.h"

static const struct pdb_command *const local_commands[] = {&pdb_help_command, &pdb_backup_command, &pdb_copy_command,
                                                           &pdb_serve_command, &pdb_web_command};

const struct pdb_command *pdb_cli_command(size_t index)
{
    size_t local_count = PDB_COUNT_OF(local_commands);
    return index < local_count ? local_commands[index] : pdb_commands[index - local_count];
}

const struct pdb_command *pdb_cli_command_find(struct pdb_str name)
{
    for (size_t i = 0; pdb_cli_command(i); i++)
        if (pdb_str_is(name, pdb_cli_command(i)->name))
            return pdb_cli_command(i);
    return NULL;
}

bool pdb_cli_command_is_local(const struct pdb_command *command)
{
    for (size_t i = 0; i < PDB_COUNT_OF(local_commands); i++)
        if (local_commands[i] == command)
            return true;
    return false;
}

bool pdb_cli_family_has(struct pdb_str family, const struct pdb_command *command)
{
    struct pdb_str name = pdb_str_of(command->name);
    return pdb_str_skip(&name, family) && pdb_str_starts_with(name, PDB_STR(" "));
}

bool pdb_cli_is_family(struct pdb_str word)
{
    for (size_t i = 0; pdb_cli_command(i); i++)
        if (pdb_cli_family_has(word, pdb_cli_command(i)))
            return true;
    return false;
}

struct pdb_error *pdb_cli_unknown_command(struct pdb_arena *arena, struct pdb_str name)
{
    struct pdb_str family = pdb_str_slice(name, 0, pdb_str_find(name, PDB_STR(" ")));
    pdb_strs names = {0}, members = {0};
    for (size_t i = 0; pdb_cli_command(i); i++) {
        struct pdb_str full = pdb_str_of(pdb_cli_command(i)->name);
        PDB_TRY(PDB_VEC_PUSH(arena, &names, full));
        PDB_TRY(PDB_VEC_PUSH(arena, &names, pdb_str_slice(full, 0, pdb_str_find(full, PDB_STR(" ")))));
        if (pdb_cli_family_has(family, pdb_cli_command(i)))
            PDB_TRY(PDB_VEC_PUSH(arena, &members, pdb_str_slice(full, family.len + 1, full.len)));
    }
    if (members.len > 0) {
        struct pdb_str list;
        pdb_strs_sort_unique(&members);
        PDB_TRY(pdb_str_join(arena, members.items, members.len, PDB_STR(", "), &list));
        return pdb_error_new(PDB_USAGE, "'%.*s' is followed by one of: %s", PDB_STR_ARG(family), list.data);
    }
    PDB_TRY(PDB_VEC_PUSH(arena, &names, PDB_STR("--version")));
    size_t nearest = pdb_strs_nearest(&names, name);
    if (nearest >= names.len)
        return pdb_error_new(PDB_USAGE, "unknown command '%.*s'; 'profdb help' lists the commands", PDB_STR_ARG(name));
    return pdb_error_new(PDB_USAGE, "unknown command '%.*s'; did you mean '%.*s'?", PDB_STR_ARG(name),
                         PDB_STR_ARG(names.items[nearest]));
}
