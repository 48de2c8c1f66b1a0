#include "client/command_line.h"

#include "client/commands.h"
#include "daemon/api/media.h"
#include "store/location.h"

#define FIELD(name) offsetof(struct pdb_global_options, name)
static const struct pdb_option global_options[] = {
    {.name = "db",
     .value_name = "FILE",
     .help = "Work on this database. Default: $PROFDB_DB, else profdb/profdb.db in the XDG data folder",
     .parse = pdb_parse_text,
     .field = FIELD(db)},
    {.name = "server",
     .value_name = "ADDRESS",
     .help = "Ask a daemon: unix:PATH, http://HOST:PORT or https://HOST. Default: $PROFDB_SERVER",
     .parse = pdb_parse_text,
     .field = FIELD(server)},
    {.name = "json", .help = "Answer in JSON", .parse = pdb_parse_switch, .field = FIELD(json)},
    {.name = "output",
     .value_name = "FILE",
     .help = "Write the answer to this file; -o for short. Without --format, its ending picks the format",
     .parse = pdb_parse_text,
     .field = FIELD(output)},
    {.name = "help", .help = "Explain the command; -h for short", .parse = pdb_parse_switch, .field = FIELD(help)},
    {.name = "version", .help = "Print the version", .parse = pdb_parse_switch, .field = FIELD(version)},
};
const struct pdb_option_group pdb_global_group =
    PDB_OPTION_GROUP("Options of every command", global_options, struct pdb_global_options);

static const struct {
    const char *spelling, *name;
} short_flags[] = {{"-o", "output"}, {"-h", "help"}, {"-help", "help"}};

/* What other tools, and our other commands, call an option. */
static const struct {
    const char *habit, *name;
} synonyms[] = {{"n", "nodecount"},       {"limit", "nodecount"}, {"n", "limit"},    {"nodecount", "limit"},
                {"lines", "granularity"}, {"port", "listen"},     {"since", "from"}, {"until", "to"}};

/* Stands for the choice among a command's formats, which is no row of its tables. */
static const struct pdb_option format_option = {.name = "format", .value_name = "FORMAT"};

struct parser {
    struct pdb_arena *arena;
    struct pdb_command_line *line;
    pdb_strs words;
    size_t next;
};

/* A word such as --name or --name=value. */
struct flag {
    struct pdb_str spelling; /* Up to the equals sign. */
    struct pdb_str name;     /* Empty if the spelling is neither long nor a known short one. */
    struct pdb_str value;
    bool has_value;
};

static bool is_flag(struct pdb_str word)
{
    return word.len > 1 && word.data[0] == '-';
}

static struct flag split_flag(struct pdb_str word)
{
    size_t equals = pdb_str_find(word, PDB_STR("="));
    struct flag flag = {.spelling = pdb_str_slice(word, 0, equals), .has_value = equals != PDB_NOWHERE};
    if (flag.has_value)
        flag.value = pdb_str_slice(word, equals + 1, word.len);
    if (pdb_str_starts_with(word, PDB_STR("--")))
        flag.name = pdb_str_slice(flag.spelling, 2, word.len);
    for (size_t i = 0; i < PDB_COUNT_OF(short_flags); i++)
        if (pdb_str_is(flag.spelling, short_flags[i].spelling))
            flag.name = pdb_str_of(short_flags[i].name);
    return flag;
}

static const struct pdb_option *find_global(const struct flag *flag)
{
    for (size_t i = 0; i < PDB_COUNT_OF(global_options); i++)
        if (pdb_str_is(flag->name, global_options[i].name))
            return &global_options[i];
    return NULL;
}

/* The next word is the value whatever it looks like, so that --from -2d works. */
static struct pdb_error *take_value(struct parser *parser, const struct pdb_option *option, struct flag *flag)
{
    if (flag->has_value)
        return NULL;
    if (option->value_name && parser->next == parser->words.len)
        return pdb_error_new(PDB_USAGE, "%.*s needs a value: %s", PDB_STR_ARG(flag->spelling), option->value_name);
    flag->value = option->value_name ? parser->words.items[parser->next++] : PDB_STR("true");
    return NULL;
}

static struct pdb_error *take_global(struct parser *parser, const struct pdb_option *option, struct flag flag)
{
    PDB_TRY(take_value(parser, option, &flag));
    if (flag.value.len == 0)
        return pdb_error_new(PDB_USAGE, "%.*s: the value is empty", PDB_STR_ARG(flag.spelling));
    struct pdb_option_value value = {.arena = parser->arena, .option = option, .text = flag.value};
    struct pdb_error *err = option->parse(&value, (char *)&parser->line->globals + option->field);
    return pdb_error_wrap(err, "%.*s", PDB_STR_ARG(flag.spelling));
}

static struct pdb_error *add_names(struct pdb_arena *arena, const struct pdb_option_group *group, pdb_strs *names)
{
    for (size_t i = 0; i < group->count; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, names, pdb_str_of(group->options[i].name)));
    return NULL;
}

static struct pdb_error *unknown_option(const struct parser *parser, struct flag flag)
{
    const struct pdb_command *command = parser->line->request.command;
    pdb_strs names = {0};
    PDB_TRY(add_names(parser->arena, &pdb_global_group, &names));
    for (size_t i = 0; command && i < pdb_command_group_count(command); i++)
        PDB_TRY(add_names(parser->arena, command->groups[i], &names));
    if (command)
        PDB_TRY(PDB_VEC_PUSH(parser->arena, &names, pdb_str_of(format_option.name)));

    struct pdb_str bare = flag.spelling;
    while (pdb_str_skip(&bare, PDB_STR("-")))
        continue;
    size_t nearest = PDB_NOWHERE;
    for (size_t i = 0; i < PDB_COUNT_OF(synonyms) && nearest == PDB_NOWHERE; i++)
        if (pdb_str_is(bare, synonyms[i].habit))
            nearest = pdb_strs_find(&names, pdb_str_of(synonyms[i].name));
    if (nearest == PDB_NOWHERE)
        nearest = pdb_strs_nearest(&names, bare);
    if (nearest != PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "unknown option %.*s; did you mean --%.*s?", PDB_STR_ARG(flag.spelling),
                             PDB_STR_ARG(names.items[nearest]));
    if (!command)
        return pdb_error_new(PDB_USAGE, "unknown option %.*s; a command's own options come after its name",
                             PDB_STR_ARG(flag.spelling));
    return pdb_error_new(PDB_USAGE, "unknown option %.*s; 'profdb help %s' lists the options",
                         PDB_STR_ARG(flag.spelling), command->name);
}

/* Any other complaint about the word would quote it, password and all. */
static struct pdb_error *refuse_database_url(struct pdb_str word)
{
    if (!pdb_location_is_cluster(word.data))
        return NULL;
    return pdb_error_new(PDB_USAGE, "a postgresql:// URL is out of place; give it as --db, or as FROM or TO of copy");
}

/* Reads the one or two words of the command's name, and the global options around them. A command's name may also be
 * the first word of another's; the longer one wins. */
static struct pdb_error *take_name(struct parser *parser, struct pdb_str *name)
{
    while (parser->next < parser->words.len && (name->len == 0 || pdb_cli_is_family(*name))) {
        struct pdb_str word = parser->words.items[parser->next], longer = word;
        struct flag flag = split_flag(word);
        const struct pdb_option *global = find_global(&flag);
        if (name->len > 0)
            PDB_TRY(pdb_str_format(parser->arena, &longer, "%s %s", name->data, word.data));
        if (!global && pdb_cli_command_find(*name) && !pdb_cli_command_find(longer))
            break;
        parser->next++;
        PDB_TRY(refuse_database_url(word));
        if (is_flag(word))
            PDB_TRY(global ? take_global(parser, global, flag) : unknown_option(parser, flag));
        else
            *name = longer;
    }
    return NULL;
}

/* Takes our global options out of the words that are left, and has the command turn the others into a line of ours. */
static struct pdb_error *translate(struct parser *parser, const struct pdb_command *command, struct pdb_str *name)
{
    pdb_strs foreign = {0};
    bool options_ended = false;
    while (parser->next < parser->words.len) {
        struct pdb_str word = parser->words.items[parser->next++];
        struct flag flag = split_flag(word);
        const struct pdb_option *global = options_ended ? NULL : find_global(&flag);
        options_ended |= pdb_str_is(word, "--");
        PDB_TRY(global ? take_global(parser, global, flag) : PDB_VEC_PUSH(parser->arena, &foreign, word));
    }
    parser->words = (pdb_strs){0};
    parser->next = 0;
    if (parser->line->globals.help || parser->line->globals.version)
        return NULL;
    PDB_TRY(command->translate(parser->arena, &foreign, &parser->words));
    *name = (struct pdb_str){0};
    return take_name(parser, name);
}

static struct pdb_error *take_option(struct parser *parser, struct flag flag)
{
    struct pdb_request *request = &parser->line->request;
    const struct pdb_option *option = find_global(&flag);
    if (option)
        return take_global(parser, option, flag);
    option = pdb_command_option(request->command, flag.name);
    if (!option && pdb_str_is(flag.name, format_option.name))
        option = &format_option;
    if (!option)
        return unknown_option(parser, flag);
    PDB_TRY(take_value(parser, option, &flag));
    return pdb_request_add(request, flag.name, flag.value);
}

static struct pdb_error *take_rest(struct parser *parser, pdb_strs *arguments)
{
    bool options_ended = false;
    while (parser->next < parser->words.len) {
        struct pdb_str word = parser->words.items[parser->next++];
        if (options_ended || !is_flag(word))
            PDB_TRY(PDB_VEC_PUSH(parser->arena, arguments, word));
        else if (pdb_str_is(word, "--"))
            options_ended = true;
        else
            PDB_TRY(take_option(parser, split_flag(word)));
    }
    return NULL;
}

static struct pdb_error *finish_request(struct pdb_command_line *line, const pdb_strs *arguments, bool is_translated)
{
    struct pdb_request *request = &line->request;
    const char *given = pdb_request_given_format(request);
    const char *implied = is_translated ? NULL : pdb_media_format_of_file(request->command, line->globals.output);
    if (line->globals.json) {
        implied = pdb_media_format_of_file(request->command, PDB_STR(".json"));
        if (!implied)
            return pdb_error_new(PDB_USAGE, "%s has no answer in JSON", request->command->name);
        if (given && strcmp(given, implied) != 0)
            return pdb_error_new(PDB_USAGE, "--json and --format %s exclude each other", given);
    }
    const char *promised = is_translated ? NULL : pdb_media_binary_format_of_file(line->globals.output);
    if (promised && !implied && !given)
        return pdb_error_new(PDB_USAGE, "-o %s: %s cannot write %s; 'profdb help %s' lists what it can",
                             line->globals.output.data, request->command->name, promised, request->command->name);
    PDB_TRY(pdb_request_add_words(request, arguments));
    PDB_TRY(pdb_request_parse(request));
    if (implied && !given)
        request->format = implied;
    return NULL;
}

static struct pdb_error *ask_for_help(struct pdb_arena *arena, struct pdb_str name, struct pdb_command_line *line)
{
    line->request = (struct pdb_request){.arena = arena, .command = &pdb_help_command};
    return finish_request(line, &(pdb_strs){.items = &name, .len = name.len > 0}, false);
}

static struct pdb_error *parse(struct parser *parser)
{
    struct pdb_command_line *line = parser->line;
    struct pdb_str name = {0};
    PDB_TRY(take_name(parser, &name));
    const struct pdb_command *command = pdb_cli_command_find(name);
    bool is_translated = command && command->translate;
    if (is_translated) {
        PDB_TRY(translate(parser, command, &name));
        command = pdb_cli_command_find(name);
    }
    pdb_strs arguments = {0};
    if (command) {
        line->request = (struct pdb_request){.arena = parser->arena, .command = command, .now = pdb_time_now()};
        PDB_TRY(take_rest(parser, &arguments));
    }
    for (size_t i = command == &pdb_copy_command ? 2 : 0; i < arguments.len; i++)
        PDB_TRY(refuse_database_url(arguments.items[i]));
    if (line->globals.version)
        return NULL;
    if (line->globals.help)
        return ask_for_help(parser->arena, name, line);
    if (name.len == 0)
        return pdb_error_new(PDB_USAGE, "no command given; 'profdb help' lists the commands");
    if (!command)
        return pdb_cli_unknown_command(parser->arena, name);
    if (line->globals.db.data && line->globals.server.data)
        return pdb_error_new(PDB_USAGE, "--db and --server exclude each other");
    return finish_request(line, &arguments, is_translated);
}

struct pdb_error *pdb_command_line_parse(struct pdb_arena *arena, pdb_strs words, struct pdb_command_line *line)
{
    struct pdb_error *err = parse(&(struct parser){.arena = arena, .line = line, .words = words});
    /* A mistake may have stopped the parser before it came to --json. */
    if (err && pdb_strs_find(&words, PDB_STR("--json")) != PDB_NOWHERE)
        line->globals.json = true;
    return err;
}
