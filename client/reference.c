/* The manual as Markdown, which is docs/commands.md, and as JSON. */
#include <ctype.h>

#include "base/json.h"
#include "client/command_line.h"
#include "client/manual.h"

static void write_cell(struct pdb_out *out, struct pdb_str text, bool is_code)
{
    for (size_t i = 0; i < text.len; i++) {
        is_code ^= text.data[i] == '`';
        if (text.data[i] == '|' || (!is_code && strchr("*<", text.data[i])))
            pdb_out_char(out, '\\');
        pdb_out_char(out, text.data[i]);
    }
}

static void write_rows(struct pdb_out *out, const struct pdb_option *options, size_t count, bool *has_header)
{
    if (!*has_header)
        pdb_out_text(out, "\n| Option | Meaning |\n|---|---|\n");
    *has_header = true;
    for (size_t i = 0; i < count; i++) {
        if (options[i].flags & PDB_OPTION_HIDDEN)
            continue;
        pdb_out_printf(out, "| `--%s%s", options[i].name, options[i].value_name ? " " : "");
        write_cell(out, pdb_str_of(options[i].value_name), true);
        pdb_out_text(out, "` | ");
        write_cell(out, pdb_manual_explain(out, &options[i]), false);
        pdb_out_text(out, " |\n");
    }
}

static void write_link(struct pdb_out *out, const char *title)
{
    pdb_out_printf(out, "[%s](#", title);
    for (const char *at = title; *at; at++)
        if (isalnum((unsigned char)*at) || *at == ' ' || *at == '-')
            pdb_out_char(out, (char)(*at == ' ' ? '-' : tolower((unsigned char)*at)));
    pdb_out_char(out, ')');
}

static void write_command(struct pdb_out *out, const pdb_command_list *commands, const struct pdb_command *command)
{
    pdb_out_text(out, "\n### `");
    pdb_manual_write_usage(out, command);
    pdb_out_printf(out, "`\n\n%s.\n", command->summary);
    if (command->description)
        pdb_out_printf(out, "\n%s\n", command->description);
    for (size_t i = 0; i < PDB_MAX_EXAMPLES && command->examples[i]; i++)
        pdb_out_printf(out, "%s    %s\n", i == 0 ? "\n" : "", command->examples[i]);

    bool has_header = false;
    struct pdb_option format;
    if (pdb_manual_format_option(command, &format))
        write_rows(out, &format, 1, &has_header);
    for (size_t i = 0; i < pdb_manual_group_count(command); i++)
        if (!pdb_manual_is_shared(commands, command->groups[i]))
            write_rows(out, command->groups[i]->options, command->groups[i]->count, &has_header);

    size_t links = 0;
    for (size_t i = 0; i < pdb_manual_group_count(command); i++) {
        if (pdb_manual_is_shared(commands, command->groups[i])) {
            pdb_out_text(out, links++ == 0 ? "\nShared options: " : ", ");
            write_link(out, command->groups[i]->title);
        }
    }
    pdb_out_text(out, links > 0 ? ".\n" : "");
}

static void write_shared_group(struct pdb_out *out, const struct pdb_option_group *group)
{
    pdb_out_printf(out, "\n### %s\n", group->title);
    write_rows(out, group->options, group->count, &(bool){false});
}

void pdb_manual_write_markdown(struct pdb_out *out, const pdb_command_list *commands)
{
    pdb_out_text(out,
                 "# Commands\n\nThis page is the output of `profdb help --format markdown`.\n\n"
                 "    profdb COMMAND [ARGUMENT...] [OPTION...]\n\n" PDB_MANUAL_SOURCES "\n\n" PDB_MANUAL_HABITS "\n");
    for (size_t i = 0; i < commands->len; i++) {
        if (i == 0 || commands->items[i - 1]->topic != commands->items[i]->topic)
            pdb_out_printf(out, "\n## %s\n", pdb_manual_topic(commands->items[i]->topic));
        write_command(out, commands, commands->items[i]);
    }
    pdb_out_text(out, "\n## Shared options\n");
    pdb_manual_each_shared_group(out, commands, write_shared_group);
}

static void write_texts(struct pdb_json *json, const char *key, const char *const *texts, size_t max_count)
{
    pdb_json_array(json, key);
    for (size_t i = 0; texts && i < max_count && texts[i]; i++)
        pdb_json_text(json, NULL, texts[i]);
    pdb_json_end_array(json);
}

static void write_option_json(struct pdb_json *json, const struct pdb_option *option)
{
    pdb_json_object(json, NULL);
    pdb_json_text(json, "name", option->name);
    pdb_json_str(json, "value", pdb_str_of(option->value_name));
    pdb_json_text(json, "help", option->help);
    pdb_json_str(json, "default", pdb_str_of(option->fallback));
    write_texts(json, "choices", option->choices, SIZE_MAX);
    pdb_json_bool(json, "repeats", option->flags & PDB_OPTION_REPEATS);
    pdb_json_end_object(json);
}

static void write_group_json(struct pdb_json *json, const struct pdb_option_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (!(group->options[i].flags & PDB_OPTION_HIDDEN))
            write_option_json(json, &group->options[i]);
}

static void write_command_json(struct pdb_json *json, const struct pdb_command *command)
{
    pdb_json_object(json, NULL);
    pdb_json_text(json, "name", command->name);
    pdb_json_text(json, "summary", command->summary);
    write_texts(json, "examples", command->examples, PDB_MAX_EXAMPLES);
    write_texts(json, "formats", pdb_command_formats(command), SIZE_MAX);
    pdb_json_array(json, "arguments");
    for (size_t i = 0; i < PDB_MAX_ARGUMENTS && command->arguments[i].name; i++) {
        pdb_json_object(json, NULL);
        pdb_json_text(json, "name", command->arguments[i].name);
        pdb_json_text(json, "parameter", command->arguments[i].parameter);
        pdb_json_bool(json, "optional", command->arguments[i].is_optional);
        pdb_json_bool(json, "repeats", command->arguments[i].repeats);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_array(json, "options");
    for (size_t i = 0; i < pdb_manual_group_count(command); i++)
        write_group_json(json, command->groups[i]);
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

void pdb_manual_write_json(struct pdb_out *out, const pdb_command_list *commands)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "options");
    write_group_json(&json, &pdb_global_group);
    pdb_json_end_array(&json);
    pdb_json_array(&json, "commands");
    for (size_t i = 0; i < commands->len; i++)
        write_command_json(&json, commands->items[i]);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}
