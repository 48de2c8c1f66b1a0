#include "daemon/config.h"

#include <confuse.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_CONFIG_SIZE = 16 << 20 };

static struct pdb_error *parse_folders(const struct pdb_option_value *value, void *field)
{
    struct stat status;
    if (stat(value->text.data, &status) != 0 || !S_ISDIR(status.st_mode))
        return pdb_error_new(PDB_USAGE, "%s is not a folder", value->text.data);
    return pdb_parse_texts(value, field);
}

#define SERVE(name) offsetof(struct pdb_serve_options, name)
static const struct pdb_option serve_options[] = {
    {.name = "socket",
     .value_name = "PATH",
     .help = "Listen on this Unix socket, which only its owner may use",
     .parse = pdb_parse_text,
     .field = SERVE(socket)},
    {.name = "listen",
     .value_name = "HOST:PORT",
     .help = "Listen on this loopback address. Port 0 takes a free one and logs it",
     .parse = pdb_parse_text,
     .field = SERVE(listen)},
    {.name = "source-root",
     .value_name = "DIR",
     .help = "Let listings show source text from this folder",
     .parse = parse_folders,
     .field = SERVE(source_roots),
     .flags = PDB_OPTION_REPEATS},
    {.name = "config",
     .value_name = "FILE",
     .help = "Read options from this file, as lines of `name = \"value\"`. The command line beats it",
     .parse = pdb_parse_text,
     .field = SERVE(config)},
    {.name = "check", .help = "Check the options and stop", .parse = pdb_parse_switch, .field = SERVE(check)},
};
const struct pdb_option_group pdb_serve_group = PDB_OPTION_GROUP("Daemon", serve_options, struct pdb_serve_options);

#define LIMIT(name) offsetof(struct pdb_limits, name)
static const struct pdb_option limit_options[] = {
    {.name = "max-body",
     .value_name = "BYTES",
     .help = "Refuse a larger request body",
     .fallback = "512MiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_body)},
    {.name = "max-pending",
     .value_name = "BYTES",
     .help = "Slow senders down while unfinished requests hold more than this",
     .fallback = "64MiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_pending)},
    {.name = "max-wait",
     .value_name = "D",
     .help = "Answer 429 to a sender that has been kept waiting for this long",
     .fallback = "30s",
     .parse = pdb_parse_duration,
     .field = LIMIT(max_wait)},
    {.name = "max-answer",
     .value_name = "BYTES",
     .help = "Fail a query whose answer is larger",
     .fallback = "1GiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_answer)},
    {.name = "max-query-memory",
     .value_name = "BYTES",
     .help = "Fail a query that needs more memory",
     .fallback = "2GiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_query_memory)},
    {.name = "max-connections",
     .value_name = "N",
     .help = "Let further clients of a socket wait",
     .fallback = "512",
     .parse = pdb_parse_count,
     .field = LIMIT(max_connections)},
    {.name = "workers",
     .value_name = "N",
     .help = "Run this many queries at once, and as many writes beside them",
     .fallback = "4",
     .parse = pdb_parse_count,
     .field = LIMIT(workers)},
    {.name = "cache-size",
     .value_name = "BYTES",
     .help = "Keep this much of the stored stacks in memory for each query worker, and three times as much for writing",
     .fallback = "64MiB",
     .parse = pdb_parse_size,
     .field = LIMIT(cache_size)},
    {.name = "idle-timeout",
     .value_name = "D",
     .help = "Close a connection whose client is silent for this long",
     .fallback = "2m",
     .parse = pdb_parse_duration,
     .field = LIMIT(idle_timeout)},
    {.name = "stop-timeout",
     .value_name = "D",
     .help = "After SIGTERM, wait this long for queries and slow clients",
     .fallback = "20s",
     .parse = pdb_parse_duration,
     .field = LIMIT(stop_timeout)},
    {.name = "max-unpacked",
     .value_name = "BYTES",
     .help = "Refuse an agent's request whose gzip data unpacks to more",
     .fallback = "64MiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_unpacked)},
    {.name = "max-series",
     .value_name = "N",
     .help = "Refuse a new series from agents and scrapes when this many were active in the last hour",
     .fallback = "100000",
     .parse = pdb_parse_count,
     .field = LIMIT(max_series)},
    {.name = "max-label-values",
     .value_name = "N",
     .help = "The same for the values of one label in one service",
     .fallback = "10000",
     .parse = pdb_parse_count,
     .field = LIMIT(max_label_values)},
    {.name = "max-labels",
     .value_name = "N",
     .help = "Refuse a series with more labels from agents and scrapes",
     .fallback = "128",
     .parse = pdb_parse_count,
     .field = LIMIT(max_labels)},
    {.name = "max-label-size",
     .value_name = "BYTES",
     .help = "The same for a longer name or value of a label",
     .fallback = "4KiB",
     .parse = pdb_parse_size,
     .field = LIMIT(max_label_size)},
};
const struct pdb_option_group pdb_limits_group = PDB_OPTION_GROUP("Limits", limit_options, struct pdb_limits);

/* libconfuse gives its error function no state of ours. */
static _Thread_local struct pdb_error *syntax_error;

PDB_PRINTF(2, 0) static void on_syntax_error(cfg_t *file, const char *format, va_list arguments)
{
    char message[256];
    vsnprintf(message, sizeof message, format, arguments);
    if (!syntax_error)
        syntax_error = pdb_error_new(PDB_USAGE, "line %d: %s", file->line, message);
}

static void release_file(cfg_t **file)
{
    if (*file)
        cfg_free(*file);
}

/* Every value is read as text, and left to the option's own parser. */
static struct pdb_error *list_keys(const struct pdb_request *request, cfg_opt_t **out)
{
    PDB_VEC(cfg_opt_t) keys = {0};
    PDB_TRY(PDB_VEC_PUSH(request->arena, &keys, (cfg_opt_t)CFG_STR("db", NULL, CFGF_NODEFAULT)));
    for (size_t i = 0; i < PDB_MAX_GROUPS && request->command->groups[i]; i++) {
        const struct pdb_option_group *group = request->command->groups[i];
        for (const struct pdb_option *option = group->options; option < group->options + group->count; option++) {
            cfg_opt_t key = CFG_STR(option->name, NULL, CFGF_NODEFAULT);
            key.flags |= option->flags & PDB_OPTION_REPEATS ? CFGF_LIST : CFGF_NONE;
            if (strcmp(option->name, "config") != 0 && strcmp(option->name, "check") != 0)
                PDB_TRY(PDB_VEC_PUSH(request->arena, &keys, key));
        }
    }
    PDB_TRY(PDB_VEC_PUSH(request->arena, &keys, (cfg_opt_t)CFG_END()));
    *out = keys.items;
    return NULL;
}

static struct pdb_error *parse_file(struct pdb_arena *arena, struct pdb_str text, cfg_t *file)
{
    pdb_str_skip(&text, PDB_STR("\xef\xbb\xbf"));
    if (pdb_str_find(text, PDB_STR("\0")) != PDB_NOWHERE)
        return pdb_error_new(PDB_USAGE, "not a text file in UTF-8");
    PDB_TRY(pdb_str_copy(arena, text, &text));
    cfg_set_error_function(file, on_syntax_error);
    syntax_error = NULL;
    int status = cfg_parse_buf(file, text.data);
    PDB_TRY(syntax_error);
    return status == CFG_SUCCESS ? NULL : pdb_error_new(PDB_USAGE, "line %d: a syntax error", file->line);
}

static struct pdb_error *add_keys(const struct pdb_request *command_line, struct pdb_str text,
                                  struct pdb_config *config)
{
    cfg_opt_t *keys;
    PDB_TRY(list_keys(command_line, &keys));
    PDB_SCOPED(release_file) cfg_t *file = cfg_init(keys, CFGF_NONE);
    if (!file)
        return pdb_error_no_memory();
    PDB_TRY(parse_file(command_line->arena, text, file));

    struct pdb_str database = {0};
    if (cfg_size(file, "db") > 0)
        PDB_TRY(pdb_str_copy(command_line->arena, pdb_str_of(cfg_getstr(file, "db")), &database));
    config->database = database.len > 0 ? database.data : NULL;
    for (const cfg_opt_t *key = keys + 1; key->name; key++)
        for (unsigned i = 0; !pdb_request_has(command_line, key->name) && i < cfg_size(file, key->name); i++)
            PDB_TRY(
                pdb_request_add(&config->request, pdb_str_of(key->name), pdb_str_of(cfg_getnstr(file, key->name, i))));
    return pdb_request_parse(&config->request);
}

struct pdb_error *pdb_config_load(const struct pdb_request *command_line, struct pdb_config *out)
{
    *out = (struct pdb_config){.request = *command_line};
    const struct pdb_serve_options *given = pdb_request_options(command_line, &pdb_serve_group);
    if (given->config.len > 0) {
        struct pdb_file file;
        PDB_TRY(pdb_file_read(command_line->arena, given->config.data, MAX_CONFIG_SIZE, &file));
        PDB_TRY(pdb_error_wrap(add_keys(command_line, file.bytes, out), "%s", given->config.data));
    }
    out->options = pdb_request_options(&out->request, &pdb_serve_group);
    out->limits = pdb_request_options(&out->request, &pdb_limits_group);

    for (size_t i = 0; i < PDB_COUNT_OF(limit_options); i++)
        if (*(const int64_t *)((const char *)out->limits + limit_options[i].field) <= 0)
            return pdb_error_new(PDB_USAGE, "--%s must be above 0", limit_options[i].name);
    return NULL;
}
