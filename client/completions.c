/* The table of commands as completions for bash, zsh and fish. Each script is a few lines of logic around the same
 * table, which has a row for each word that may follow another. */
#include <stdio.h>

#include "client/command_line.h"
#include "client/manual.h"

/* The table is one quoted word, in which fish reads these two characters differently from the others. */
static void write_help(struct pdb_out *out, const char *help)
{
    for (; *help; help++)
        if (*help != '\'' && *help != '\\')
            pdb_out_char(out, *help);
}

static void write_options(struct pdb_out *out, const char *command, const struct pdb_option *options, size_t count)
{
    for (const struct pdb_option *option = options; option < options + count; option++) {
        if (option->flags & PDB_OPTION_HIDDEN)
            continue;
        pdb_out_printf(out, "%s\t--%s\t", command, option->name);
        write_help(out, option->help);
        pdb_out_text(out, option->value_name ? "\tvalue\n" : "\n");
        for (size_t i = 0; option->choices && option->choices[i]; i++)
            pdb_out_printf(out, "%s --%s\t%s\t\n", command, option->name, option->choices[i]);
    }
}

/* Rows are CONTEXT, WORD, HELP and whether a value follows, between tabs. A context is "profdb", then a command, then
 * an option. */
static void write_table(struct pdb_out *out, const pdb_command_list *commands)
{
    write_options(out, "any", pdb_global_group.options, pdb_global_group.count);
    for (size_t i = 0; i < commands->len; i++) {
        const struct pdb_command *command = commands->items[i];
        char context[64];
        snprintf(context, sizeof context, "profdb %s", command->name);
        const char *last = strrchr(context, ' ');
        int family = (int)strcspn(command->name, " ");
        if (command->name[family])
            pdb_out_printf(out, "profdb\t%.*s\t\n", family, command->name);
        pdb_out_printf(out, "%.*s\t%s\t", (int)(last - context), context, last + 1);
        write_help(out, command->summary);
        pdb_out_char(out, '\n');

        struct pdb_option format;
        if (pdb_manual_format_option(command, &format))
            write_options(out, context, &format, 1);
        for (size_t j = 0; j < pdb_manual_group_count(command); j++)
            write_options(out, context, command->groups[j]->options, command->groups[j]->count);
    }
}

/* Given the table, and in its arguments the words up to the one that is being typed, prints the rows that may stand
 * there as WORD and HELP. It prints none where a file's name is the best guess. */
static const char chooser[] =
    "BEGIN { FS = OFS = \"\\t\"; for (n = 1; n < ARGC; n++) typed[n] = ARGV[n]; n--; ARGC = 1 }\n"
    "!(($1, $2) in help) { rows[++count] = $1 SUBSEP $2 }\n"
    "$3 != \"\" || !(($1, $2) in help) { help[$1, $2] = $3 }\n"
    "$4 { takes_value[$2] = 1 }\n"
    "END {\n"
    "    context = \"profdb\"\n"
    "    for (i = 1; i < n; i++)\n"
    "        if (typed[i] !~ /^-/ && (context, typed[i]) in help) context = context \" \" typed[i]\n"
    "    is_option = typed[n] ~ /^-/\n"
    "    if (!is_option && typed[n - 1] in takes_value) context = context \" \" typed[n - 1]\n"
    "    for (i = 1; i <= count; i++) {\n"
    "        split(rows[i], row, SUBSEP)\n"
    "        if ((row[1] == context || row[1] == \"any\") && (row[2] ~ /^-/) == is_option &&\n"
    "            substr(row[2], 1, length(typed[n])) == typed[n]) print row[2], help[rows[i]]\n"
    "    }\n"
    "}";

static void write_script(struct pdb_out *out, const pdb_command_list *commands, const char *before, const char *after)
{
    pdb_out_printf(out, "%sprintf %%s '", before);
    write_table(out, commands);
    pdb_out_printf(out, "' | awk '%s' %s", chooser, after);
}

void pdb_manual_write_bash(struct pdb_out *out, const pdb_command_list *commands)
{
    write_script(out, commands, "# The output of `profdb help --format bash`.\n_profdb_choose() {\n",
                 "\"$@\"\n}\n"
                 "_profdb() {\n"
                 "    mapfile -t COMPREPLY < <(_profdb_choose \"${COMP_WORDS[@]:1:COMP_CWORD}\" | cut -f 1)\n"
                 "}\n"
                 "complete -o default -F _profdb profdb\n");
}

void pdb_manual_write_zsh(struct pdb_out *out, const pdb_command_list *commands)
{
    write_script(out, commands, "#compdef profdb\n# The output of `profdb help --format zsh`.\n_profdb_choose() {\n",
                 "\"$@\"\n}\n"
                 "local -a found=(${(f)\"$(_profdb_choose \"${(@)words[2,CURRENT]}\" | tr '\\t' :)\"})\n"
                 "_describe profdb found || _files\n");
}

void pdb_manual_write_fish(struct pdb_out *out, const pdb_command_list *commands)
{
    write_script(out, commands,
                 "# The output of `profdb help --format fish`.\nfunction __profdb_choose\n"
                 "set -l words (commandline -opc)\nset -l typed (commandline -ct)\n",
                 "$words[2..] \"$typed\" | grep .\n"
                 "or __fish_complete_path \"$typed\"\n"
                 "end\n"
                 "complete -c profdb -f -a '(__profdb_choose)'\n");
}
