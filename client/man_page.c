/* The manual as the man page profdb(1). */
#include "client/manual.h"

/* Text between backquotes becomes bold. */
static void write_text(struct pdb_out *out, struct pdb_str text)
{
    static const char *const spellings[128] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq", ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    bool is_code = false;
    pdb_out_text(out, pdb_str_starts_with(text, PDB_STR(".")) ? "\\&" : "");
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        is_code ^= byte == '`';
        if (byte == '`')
            pdb_out_text(out, is_code ? "\\fB" : "\\fR");
        else if (byte < PDB_COUNT_OF(spellings) && spellings[byte])
            pdb_out_text(out, spellings[byte]);
        else
            pdb_out_char(out, text.data[i]);
    }
}

static void write_line(struct pdb_out *out, const char *before, struct pdb_str text)
{
    pdb_out_text(out, before);
    write_text(out, text);
    pdb_out_char(out, '\n');
}

/* A line that starts with a space is laid out already, and roff keeps it so. */
static void write_paragraphs(struct pdb_out *out, struct pdb_str text)
{
    bool is_first = true;
    for (struct pdb_str line; pdb_str_split(&text, '\n', &line); is_first = line.len == 0)
        if (line.len)
            write_line(out, is_first ? ".PP\n" : "", line);
}

static void write_options(struct pdb_out *out, const struct pdb_option *options, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (options[i].flags & PDB_OPTION_HIDDEN)
            continue;
        pdb_out_text(out, ".TP\n\\fB\\-\\-");
        write_text(out, pdb_str_of(options[i].name));
        pdb_out_text(out, options[i].value_name ? " \\fI" : "");
        write_text(out, pdb_str_of(options[i].value_name));
        write_line(out, "\\fR\n", pdb_manual_explain(out, &options[i]));
    }
}

static void write_command(struct pdb_out *out, const pdb_command_list *commands, const struct pdb_command *command)
{
    pdb_out_text(out, ".SS \"");
    pdb_manual_write_usage(out, command);
    write_line(out, "\"\n", pdb_str_of(command->summary));
    write_paragraphs(out, pdb_str_of(command->description));
    pdb_out_text(out, ".PP\n.EX\n");
    for (size_t i = 0; i < PDB_MAX_EXAMPLES && command->examples[i]; i++)
        write_line(out, "", pdb_str_of(command->examples[i]));
    pdb_out_text(out, ".EE\n");

    struct pdb_option format;
    if (pdb_manual_format_option(command, &format))
        write_options(out, &format, 1);
    for (size_t i = 0; i < pdb_manual_group_count(command); i++)
        if (!pdb_manual_is_shared(commands, command->groups[i]))
            write_options(out, command->groups[i]->options, command->groups[i]->count);

    size_t shared = 0;
    for (size_t i = 0; i < pdb_manual_group_count(command); i++) {
        if (pdb_manual_is_shared(commands, command->groups[i])) {
            pdb_out_text(out, shared++ == 0 ? ".PP\nShared options: " : ", ");
            write_text(out, pdb_str_of(command->groups[i]->title));
        }
    }
    pdb_out_text(out, shared > 0 ? ".\n" : "");
}

static void write_shared_group(struct pdb_out *out, const struct pdb_option_group *group)
{
    write_line(out, ".SS ", pdb_str_of(group->title));
    write_options(out, group->options, group->count);
}

void pdb_manual_write_man_page(struct pdb_out *out, const pdb_command_list *commands)
{
    pdb_out_text(out, ".TH PROFDB 1 \"\" \"profdb " PDB_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
                      ".SH NAME\nprofdb \\- keep profiles in one database and answer questions about them\n"
                      ".SH SYNOPSIS\n\\fBprofdb\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR...] [\\fIOPTION\\fR...]\n");
    write_line(out, ".SH DESCRIPTION\n", PDB_STR(PDB_MANUAL_SOURCES));
    write_paragraphs(out, PDB_STR(PDB_MANUAL_HABITS));
    for (size_t i = 0; i < commands->len; i++) {
        if (i == 0 || commands->items[i - 1]->topic != commands->items[i]->topic)
            pdb_out_printf(out, ".SH %s\n", pdb_manual_topic(commands->items[i]->topic));
        write_command(out, commands, commands->items[i]);
    }
    pdb_out_text(out, ".SH Shared options\n");
    pdb_manual_each_shared_group(out, commands, write_shared_group);
    pdb_out_text(out,
                 ".SH ENVIRONMENT\n"
                 ".TP\n.BR PROFDB_DB \", \" PROFDB_SERVER\nThe defaults of \\fB\\-\\-db\\fR and \\fB\\-\\-server\\fR\n"
                 ".TP\n.B PROFDB_TOKEN\nThe token for that daemon\n"
                 ".TP\n.B PROFDB_CA_FILE\nFurther authorities to trust for HTTPS, in PEM\n"
                 ".SH SEE ALSO\nThe manual, which starts at \\fIshare/doc/profdb/README.md\\fR\n");
}
