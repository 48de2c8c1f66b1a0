/* The manual as help for a terminal, and the pieces that its other forms share. */
#include "client/manual.h"

#include "client/command_line.h"

enum { PAGE_WIDTH = 100, COMMAND_COLUMN = 18, OPTION_COLUMN = 30 };

const char *pdb_manual_topic(enum pdb_topic topic)
{
    static const char *const headings[] = {
        [PDB_TOPIC_STORE] = "Storing and finding profiles", [PDB_TOPIC_REPORT] = "Reports",
        [PDB_TOPIC_LISTING] = "Source and assembly",        [PDB_TOPIC_COMPARE] = "Comparing",
        [PDB_TOPIC_COMPILER] = "Compiler graphs",           [PDB_TOPIC_OPERATE] = "Operating",
    };
    return headings[topic];
}

void pdb_manual_write_usage(struct pdb_out *out, const struct pdb_command *command)
{
    pdb_out_printf(out, "profdb %s", command->name);
    for (size_t i = 0; i < PDB_MAX_ARGUMENTS && command->arguments[i].name; i++) {
        const struct pdb_argument *argument = &command->arguments[i];
        pdb_out_printf(out, argument->is_optional ? " [%s%s]" : " %s%s", argument->name,
                       argument->repeats ? "..." : "");
    }
}

struct pdb_str pdb_manual_explain(struct pdb_out *out, const struct pdb_option *option)
{
    struct pdb_out text = {.arena = out->arena};
    pdb_out_text(&text, option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        pdb_out_printf(&text, "%s%s", i == 0 ? ". One of: " : ", ", option->choices[i]);
    if (option->flags & PDB_OPTION_REPEATS)
        pdb_out_text(&text, ". Repeatable");
    if (option->fallback && *option->fallback)
        pdb_out_printf(&text, ". Default: %s", option->fallback);

    struct pdb_str result = {0};
    struct pdb_error *err = pdb_out_take(&text, &result);
    if (pdb_out_failed(out))
        pdb_error_free(err);
    else
        out->error = err;
    return result;
}

bool pdb_manual_format_option(const struct pdb_command *command, struct pdb_option *out)
{
    if (!command->formats)
        return false;
    *out = (struct pdb_option){.name = "format",
                               .value_name = "FORMAT",
                               .help = "The form of the answer",
                               .choices = command->formats,
                               .fallback = command->formats[0]};
    return true;
}

/* How many of the first `count` commands take the group. */
static size_t count_users(const pdb_command_list *commands, size_t count, const struct pdb_option_group *group)
{
    size_t users = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < PDB_MAX_GROUPS; j++)
            users += commands->items[i]->groups[j] == group;
    return users;
}

size_t pdb_manual_group_count(const struct pdb_command *command)
{
    size_t count = pdb_command_group_count(command);
    while (count > 0 && !command->groups[count - 1]->title)
        count--;
    return count;
}

bool pdb_manual_is_shared(const pdb_command_list *commands, const struct pdb_option_group *group)
{
    return count_users(commands, commands->len, group) > 1;
}

void pdb_manual_each_shared_group(struct pdb_out *out, const pdb_command_list *commands,
                                  void (*write)(struct pdb_out *out, const struct pdb_option_group *group))
{
    write(out, &pdb_global_group);
    for (size_t i = 0; i < commands->len; i++) {
        for (size_t j = 0; j < pdb_manual_group_count(commands->items[i]); j++) {
            const struct pdb_option_group *group = commands->items[i]->groups[j];
            if (pdb_manual_is_shared(commands, group) && count_users(commands, i, group) == 0)
                write(out, group);
        }
    }
}

/* Fills lines with the words of a text. The cursor is already at `indent`. */
static void write_wrapped(struct pdb_out *out, struct pdb_str text, size_t indent)
{
    size_t column = indent;
    for (struct pdb_str word; pdb_str_split(&text, ' ', &word); column += word.len) {
        if (column > indent && column + 1 + word.len > PAGE_WIDTH) {
            pdb_out_char(out, '\n');
            pdb_out_repeat(out, ' ', indent);
            column = indent;
        } else if (column > indent) {
            pdb_out_char(out, ' ');
            column++;
        }
        pdb_out_str(out, word);
    }
    pdb_out_char(out, '\n');
}

/* Ends a row of two columns whose first has taken `used` characters. */
static void write_second_column(struct pdb_out *out, size_t used, size_t column, struct pdb_str text)
{
    if (used + 2 > column) {
        pdb_out_char(out, '\n');
        used = 0;
    }
    pdb_out_repeat(out, ' ', column - used);
    write_wrapped(out, text, column);
}

static void write_option(struct pdb_out *out, const struct pdb_option *option)
{
    if (option->flags & PDB_OPTION_HIDDEN)
        return;
    struct pdb_str value = pdb_str_of(option->value_name);
    pdb_out_printf(out, "  --%s %.*s", option->name, PDB_STR_ARG(value));
    size_t used = strlen("  -- ") + strlen(option->name) + value.len;
    write_second_column(out, used, OPTION_COLUMN, pdb_manual_explain(out, option));
}

static void write_group(struct pdb_out *out, const struct pdb_option_group *group)
{
    pdb_out_printf(out, "\n%s:\n", group->title);
    for (size_t i = 0; i < group->count; i++)
        write_option(out, &group->options[i]);
}

void pdb_manual_write_overview(struct pdb_out *out, const pdb_command_list *commands)
{
    pdb_out_text(out, "profdb keeps profiles in one database and answers questions about them.\n\n"
                      "Usage: profdb COMMAND [ARGUMENT...] [OPTION...]\n");
    for (size_t i = 0; i < commands->len; i++) {
        const struct pdb_command *command = commands->items[i];
        if (i == 0 || commands->items[i - 1]->topic != command->topic)
            pdb_out_printf(out, "\n%s:\n", pdb_manual_topic(command->topic));
        pdb_out_printf(out, "  %s", command->name);
        write_second_column(out, 2 + strlen(command->name), COMMAND_COLUMN, pdb_str_of(command->summary));
    }
    write_group(out, &pdb_global_group);
    pdb_out_text(out, "\n'profdb help COMMAND' explains a command, with examples.\n");
}

static void write_description(struct pdb_out *out, struct pdb_str text)
{
    pdb_out_char(out, '\n');
    for (struct pdb_str line; pdb_str_split(&text, '\n', &line);) {
        size_t indent = strspn(line.data, " ");
        pdb_out_repeat(out, ' ', indent);
        write_wrapped(out, pdb_str_slice(line, indent, line.len), indent);
    }
}

static bool takes_sources(const struct pdb_command *command)
{
    for (size_t i = 0; i < PDB_MAX_ARGUMENTS; i++)
        if (command->arguments[i].kind == PDB_ARGUMENT_SOURCE)
            return true;
    return false;
}

void pdb_manual_write_page(struct pdb_out *out, const struct pdb_command *command)
{
    pdb_out_printf(out, "%s.\n\nUsage: ", command->summary);
    pdb_manual_write_usage(out, command);
    pdb_out_text(out, " [OPTION...]\n");
    if (command->description)
        write_description(out, pdb_str_of(command->description));
    if (takes_sources(command) && command->topic != PDB_TOPIC_COMPILER) /* Theirs are dumps. */
        write_description(out, PDB_STR(PDB_MANUAL_SOURCES));
    for (size_t i = 0; i < PDB_MAX_EXAMPLES && command->examples[i]; i++)
        pdb_out_printf(out, "%s  %s\n", i == 0 ? "\nExamples:\n" : "", command->examples[i]);

    struct pdb_option format;
    if (pdb_manual_format_option(command, &format))
        write_group(out, &(struct pdb_option_group){.title = "Answer", .options = &format, .count = 1});
    for (size_t i = 0; i < pdb_manual_group_count(command); i++)
        write_group(out, command->groups[i]);
    write_group(out, &pdb_global_group);
}
