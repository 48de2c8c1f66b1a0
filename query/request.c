#include "query/request.h"

static size_t argument_count(const struct pdb_command *command)
{
    size_t count = 0;
    while (count < PDB_MAX_ARGUMENTS && command->arguments[count].name)
        count++;
    return count;
}

static bool spells(struct pdb_str given, const char *name)
{
    if (given.len != strlen(name))
        return false;
    for (size_t i = 0; i < given.len; i++)
        if (given.data[i] != name[i] && !(given.data[i] == '_' && name[i] == '-'))
            return false;
    return true;
}

const struct pdb_option *pdb_command_option(const struct pdb_command *command, struct pdb_str name)
{
    for (size_t g = 0; g < pdb_command_group_count(command); g++)
        for (size_t i = 0; i < command->groups[g]->count; i++)
            if (spells(name, command->groups[g]->options[i].name))
                return &command->groups[g]->options[i];
    return NULL;
}

const char *const *pdb_command_formats(const struct pdb_command *command)
{
    static const char *const usual[] = {"text", "json", NULL};
    return command->formats ? command->formats : usual;
}

static struct pdb_error *refuse_name(const struct pdb_request *request, struct pdb_str name)
{
    const struct pdb_command *command = request->command;
    pdb_strs known = {0};
    PDB_TRY(PDB_VEC_PUSH(request->arena, &known, PDB_STR("format")));
    for (size_t g = 0; g < pdb_command_group_count(command); g++)
        for (size_t i = 0; i < command->groups[g]->count; i++)
            PDB_TRY(PDB_VEC_PUSH(request->arena, &known, pdb_str_of(command->groups[g]->options[i].name)));
    size_t nearest = pdb_strs_nearest(&known, name);
    if (nearest == PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "%s has no option --%s", command->name, name.data);
    return pdb_error_new(PDB_USAGE, "%s has no option --%s; did you mean --%s?", command->name, name.data,
                         known.items[nearest].data);
}

static struct pdb_error *add_parameter(struct pdb_request *request, struct pdb_parameter parameter)
{
    PDB_TRY(pdb_str_copy(request->arena, parameter.value, &parameter.value));
    return PDB_VEC_PUSH(request->arena, &request->parameters, parameter);
}

struct pdb_error *pdb_request_add(struct pdb_request *request, struct pdb_str name, struct pdb_str value)
{
    const struct pdb_command *command = request->command;
    struct pdb_parameter parameter = {.value = value};
    PDB_TRY(pdb_str_copy(request->arena, name, &parameter.name));
    for (size_t i = 0; i < argument_count(command); i++)
        if (pdb_str_is(name, command->arguments[i].parameter))
            parameter.argument = &command->arguments[i];
    if (!parameter.argument)
        parameter.option = pdb_command_option(command, name);
    if (!parameter.argument && !parameter.option && !pdb_str_is(name, "format"))
        return refuse_name(request, parameter.name);
    return add_parameter(request, parameter);
}

struct pdb_error *pdb_request_add_words(struct pdb_request *request, const pdb_strs *words)
{
    const struct pdb_command *command = request->command;
    size_t required = 0, next = 0;
    for (size_t i = 0; i < argument_count(command); i++)
        required += !command->arguments[i].is_optional;
    size_t spare = words->len > required ? words->len - required : 0;

    for (size_t i = 0; i < argument_count(command); i++) {
        const struct pdb_argument *argument = &command->arguments[i];
        size_t extra = argument->repeats ? spare : PDB_MIN(spare, (size_t)argument->is_optional);
        spare -= extra;
        for (size_t count = extra + !argument->is_optional; count > 0 && next < words->len; count--) {
            struct pdb_parameter parameter = {pdb_str_of(argument->parameter), words->items[next++], NULL, argument};
            PDB_TRY(add_parameter(request, parameter));
        }
    }
    if (next < words->len)
        return pdb_error_new(PDB_USAGE, "too many arguments for %s: \"%.*s\"", command->name,
                             PDB_STR_ARG(words->items[next]));
    return NULL;
}

static struct pdb_error *parse_value(const struct pdb_request *request, const struct pdb_option *option,
                                     struct pdb_str text, char *group_struct)
{
    struct pdb_option_value value = {request->arena, option, text, request->now};
    return pdb_error_wrap(option->parse(&value, group_struct + option->field), "--%s", option->name);
}

static struct pdb_error *parse_option(const struct pdb_request *request, const struct pdb_option *option,
                                      char *group_struct)
{
    bool is_given = false;
    for (size_t i = 0; i < request->parameters.len; i++) {
        if (request->parameters.items[i].option == option) {
            PDB_TRY(parse_value(request, option, request->parameters.items[i].value, group_struct));
            is_given = true;
        }
    }
    return is_given || !option->fallback ? NULL
                                         : parse_value(request, option, pdb_str_of(option->fallback), group_struct);
}

static struct pdb_error *collect_argument(struct pdb_request *request, size_t index)
{
    const struct pdb_argument *argument = &request->command->arguments[index];
    pdb_strs *values = &request->arguments[index];
    values->len = 0;
    for (size_t i = 0; i < request->parameters.len; i++)
        if (request->parameters.items[i].argument == argument)
            PDB_TRY(PDB_VEC_PUSH(request->arena, values, request->parameters.items[i].value));
    if (values->len == 0 && !argument->is_optional)
        return pdb_error_new(PDB_USAGE, "%s needs its %s argument, as in: %s", request->command->name, argument->name,
                             request->command->examples[0]);
    if (values->len > 1 && !argument->repeats)
        return pdb_error_new(PDB_USAGE, "%s takes one %s, not %zu", request->command->name, argument->name,
                             values->len);
    return NULL;
}

static struct pdb_error *choose_format(struct pdb_request *request)
{
    const char *const *formats = pdb_command_formats(request->command);
    size_t chosen = 0;
    for (size_t i = 0; i < request->parameters.len; i++) {
        const struct pdb_parameter *parameter = &request->parameters.items[i];
        if (!parameter->option && !parameter->argument)
            PDB_TRY(pdb_error_wrap(pdb_choose(request->arena, formats, parameter->value, &chosen), "--format"));
    }
    request->format = formats[chosen];
    return NULL;
}

struct pdb_error *pdb_request_parse(struct pdb_request *request)
{
    const struct pdb_command *command = request->command;
    PDB_TRY(choose_format(request));
    for (size_t g = 0; g < pdb_command_group_count(command); g++) {
        const struct pdb_option_group *group = command->groups[g];
        PDB_TRY(pdb_arena_alloc(request->arena, 1, group->struct_size, &request->options[g]));
        for (size_t i = 0; i < group->count; i++)
            PDB_TRY(parse_option(request, &group->options[i], request->options[g]));
    }
    for (size_t i = 0; i < argument_count(command); i++)
        PDB_TRY(collect_argument(request, i));
    return NULL;
}

void *pdb_request_options(const struct pdb_request *request, const struct pdb_option_group *group)
{
    for (size_t g = 0; g < pdb_command_group_count(request->command); g++)
        if (request->command->groups[g] == group)
            return request->options[g];
    return NULL;
}

bool pdb_request_has(const struct pdb_request *request, const char *name)
{
    for (size_t i = 0; i < request->parameters.len; i++)
        if (!request->parameters.items[i].argument && spells(request->parameters.items[i].name, name))
            return true;
    return false;
}

bool pdb_request_format_is(const struct pdb_request *request, const char *format)
{
    return strcmp(request->format, format) == 0;
}

bool pdb_command_has_format(const struct pdb_command *command, const char *format)
{
    for (const char *const *each = pdb_command_formats(command); *each; each++)
        if (strcmp(*each, format) == 0)
            return true;
    return false;
}

const char *pdb_request_given_format(const struct pdb_request *request)
{
    const char *format = NULL;
    for (size_t i = 0; i < request->parameters.len; i++)
        if (!request->parameters.items[i].option && !request->parameters.items[i].argument)
            format = request->parameters.items[i].value.data;
    return format;
}
