#include "daemon/config_file.h"

#include <confuse.h>
#include <stdio.h>

#include "store/ingest/decode/text.h"

struct reading {
    struct pdb_arena *arena;
    pdb_settings settings;
    char complaint[256]; /* Empty if the syntax is right. */
    struct pdb_error *error;
};

/* libconfuse gives its callbacks no state of ours. */
static _Thread_local struct reading *current;

PDB_PRINTF(2, 0) static void on_complaint(PDB_UNUSED cfg_t *file, const char *format, va_list arguments)
{
    if (!*current->complaint)
        vsnprintf(current->complaint, sizeof current->complaint, format, arguments);
}

static struct pdb_error *add_setting(struct reading *reading, const char *name, const char *value)
{
    struct pdb_setting setting;
    PDB_TRY(pdb_str_copy(reading->arena, pdb_str_of(name), &setting.name));
    PDB_TRY(pdb_str_copy(reading->arena, pdb_str_of(value), &setting.value));
    return PDB_VEC_PUSH(reading->arena, &reading->settings, setting);
}

/* Values are taken as they come, since libconfuse would let a second `scrape =` wipe out the first. */
static int on_value(PDB_UNUSED cfg_t *file, cfg_opt_t *key, const char *value, void *result)
{
    *(const char **)result = value;
    current->error = add_setting(current, key->name, value);
    return current->error != NULL;
}

static struct pdb_error *list_keys(struct pdb_arena *arena, const struct pdb_command *command, cfg_opt_t **out)
{
    PDB_VEC(cfg_opt_t) keys = {0};
    PDB_TRY(PDB_VEC_PUSH(arena, &keys, (cfg_opt_t)CFG_STR_CB(PDB_DATABASE_SETTING, NULL, CFGF_NODEFAULT, on_value)));
    for (size_t i = 0; i < pdb_command_group_count(command); i++) {
        const struct pdb_option_group *group = command->groups[i];
        for (const struct pdb_option *option = group->options; option < group->options + group->count; option++) {
            cfg_opt_t key = CFG_STR_CB(option->name, NULL, CFGF_NODEFAULT, on_value);
            key.flags |= option->flags & PDB_OPTION_REPEATS ? CFGF_LIST : CFGF_NONE;
            if (strcmp(option->name, "config") != 0 && strcmp(option->name, "check") != 0)
                PDB_TRY(PDB_VEC_PUSH(arena, &keys, key));
        }
    }
    PDB_TRY(PDB_VEC_PUSH(arena, &keys, (cfg_opt_t)CFG_END()));
    *out = keys.items;
    return NULL;
}

static struct pdb_error *read_text(cfg_opt_t *keys, struct pdb_str text, struct reading *reading)
{
    PDB_TRY(pdb_str_copy(reading->arena, text, &text));
    cfg_t *file = cfg_init(keys, CFGF_NONE);
    if (!file)
        return pdb_error_no_memory();
    current = reading;
    cfg_set_error_function(file, on_complaint);
    if (cfg_parse_buf(file, text.data) != CFG_SUCCESS && !*reading->complaint)
        snprintf(reading->complaint, sizeof reading->complaint, "a syntax error");
    current = NULL;
    cfg_free(file);
    return reading->error;
}

static struct pdb_error *left_open(void)
{
    return pdb_error_new(PDB_USAGE, "a quote, a comment, a list or a setting is left open at the end of the file");
}

/* libconfuse lets a stray quote or an open comment swallow the rest in silence. It would swallow one more line too. */
static struct pdb_error *check_end(cfg_opt_t *keys, struct pdb_str text, size_t setting_count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct reading reading = {.arena = &scratch};
    PDB_TRY(pdb_str_format(&scratch, &text, "%.*s\n" PDB_DATABASE_SETTING " = last", PDB_STR_ARG(text)));
    PDB_TRY(read_text(keys, text, &reading));
    return reading.settings.len > setting_count ? NULL : left_open();
}

/* libconfuse's own count of lines gains one or two with each comment. So this searches for the shortest run of whole
 * lines that draws the same complaint. */
static struct pdb_error *locate(cfg_opt_t *keys, struct pdb_str text, const char *complaint)
{
    if (strstr(complaint, "premature end") || strstr(complaint, "unterminated"))
        return left_open();
    size_t low = 0, high = text.len;
    while (low < high) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
        struct reading reading = {.arena = &scratch};
        size_t middle = low + (high - low) / 2, end = middle;
        while (end < text.len && text.data[end] != '\n')
            end++;
        PDB_TRY(read_text(keys, pdb_str_slice(text, 0, end), &reading));
        if (strcmp(reading.complaint, complaint) == 0)
            high = middle;
        else
            low = middle + 1;
    }
    size_t line = 1;
    for (size_t i = 0; i < low; i++)
        line += text.data[i] == '\n';
    return pdb_error_new(PDB_USAGE, "line %zu: %s", line, complaint);
}

struct pdb_error *pdb_config_file_parse(struct pdb_arena *arena, const struct pdb_command *command, struct pdb_str text,
                                        pdb_settings *out)
{
    cfg_opt_t *keys;
    struct reading reading = {.arena = arena};
    PDB_TRY(pdb_text_decode(arena, text, &text));
    if (pdb_str_contains(text, PDB_STR("\0")))
        return pdb_error_new(PDB_USAGE, "not a text file");
    PDB_TRY(list_keys(arena, command, &keys));
    PDB_TRY(read_text(keys, text, &reading));
    *out = reading.settings;
    return *reading.complaint ? locate(keys, text, reading.complaint) : check_end(keys, text, out->len);
}
