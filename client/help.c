/* The command `help`. */
#include "client/commands.h"
#include "client/manual.h"
#include "query/context.h"

static const struct {
    const char *name;
    void (*write)(struct pdb_out *out, const pdb_command_list *commands);
} forms[] = {
    {"markdown", pdb_manual_write_markdown}, {"json", pdb_manual_write_json}, {"man", pdb_manual_write_man_page},
    {"bash", pdb_manual_write_bash},         {"zsh", pdb_manual_write_zsh},   {"fish", pdb_manual_write_fish},
};

static int compare_commands(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_command *a = *(const struct pdb_command *const *)left;
    const struct pdb_command *b = *(const struct pdb_command *const *)right;
    return a->topic != b->topic ? PDB_COMPARE(a->topic, b->topic) : strcmp(a->name, b->name);
}

static struct pdb_error *run_help(struct pdb_context *context)
{
    const pdb_strs *words = &context->request->arguments[0];
    struct pdb_str name;
    PDB_TRY(pdb_str_join(context->arena, words->items, words->len, PDB_STR(" "), &name));

    pdb_command_list commands = {0};
    for (size_t i = 0; pdb_cli_command(i); i++) {
        const struct pdb_command *command = pdb_cli_command(i);
        if (name.len == 0 || pdb_str_is(name, command->name) || pdb_cli_family_has(name, command))
            PDB_TRY(PDB_VEC_PUSH(context->arena, &commands, command));
    }
    if (commands.len == 0)
        return pdb_cli_unknown_command(context->arena, name);
    PDB_SORT(commands.items, commands.len, compare_commands, NULL);

    for (size_t i = 0; i < PDB_COUNT_OF(forms); i++) {
        if (pdb_request_format_is(context->request, forms[i].name)) {
            forms[i].write(context->out, &commands);
            return NULL;
        }
    }
    if (pdb_cli_command_find(name))
        pdb_manual_write_page(context->out, pdb_cli_command_find(name));
    else
        pdb_manual_write_overview(context->out, &commands);
    return NULL;
}

const struct pdb_command pdb_help_command = {
    .name = "help",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "List the commands, or explain one",
    .description = "The formats `bash`, `zsh` and `fish` are completions for those shells.",
    .examples = {"profdb help top", "profdb help --format man | man -l -", "source <(profdb help --format bash)"},
    .arguments = {{.name = "COMMAND", .parameter = "command", .is_optional = true, .repeats = true}},
    .formats = (const char *const[]){"text", "markdown", "json", "man", "bash", "zsh", "fish", NULL},
    .run = run_help,
};
