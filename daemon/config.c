#include "daemon/config.h"

#include <sys/stat.h>

#include "daemon/config_file.h"
#include "daemon/sockets.h"

enum {
    MAX_CONFIG_SIZE = 16 << 20,
    MAX_WORKERS = 500, /* Of each of two lanes: libuv's pool has at most 1,024 threads. */
};

static struct pdb_error *parse_folders(const struct pdb_option_value *value, void *field)
{
    struct stat status;
    if (stat(value->text.data, &status) != 0 || !S_ISDIR(status.st_mode))
        return pdb_error_new(PDB_USAGE, "%s is not a folder", value->text.data);
    return pdb_parse_texts(value, field);
}

static struct pdb_error *parse_mode(const struct pdb_option_value *value, void *field)
{
    uint64_t mode;
    if (!pdb_str_to_uint(value->text, 8, &mode) || mode > ACCESSPERMS || !(mode & S_IWUSR))
        return pdb_error_new(PDB_USAGE, "%s is not an octal mode that admits the owner, such as 0660",
                             value->text.data);
    *(unsigned *)field = (unsigned)mode;
    return NULL;
}

static struct pdb_error *parse_hosts(const struct pdb_option_value *value, void *field)
{
    if (value->text.len == 0 || pdb_host_without_port(value->text).len < value->text.len ||
        strpbrk(value->text.data, "/*"))
        return pdb_error_new(PDB_USAGE, "'%s' is not a name without a port, such as profdb.example.com",
                             value->text.data);
    return pdb_parse_texts(value, field);
}

#define SERVE(name) offsetof(struct pdb_serve_options, name)
static const struct pdb_option serve_options[] = {
    {.name = "socket",
     .value_name = "PATH",
     .help = "Listen on this Unix socket",
     .parse = pdb_parse_text,
     .field = SERVE(socket)},
    {.name = "socket-mode",
     .value_name = "MODE",
     .help = "Give the socket these permissions; 0660 admits the daemon's group too",
     .fallback = "0600",
     .parse = parse_mode,
     .field = SERVE(socket_mode)},
    {.name = "listen",
     .value_name = "HOST:PORT",
     .help = "Listen on this address. Port 0 takes a free one and logs it. Beyond loopback it needs --token-file or "
             "--no-auth",
     .parse = pdb_parse_text,
     .field = SERVE(listen)},
    {.name = "token-file",
     .value_name = "FILE",
     .help = "Ask every client for a token. Each line is `read`, `write` or `admin`, and then a token",
     .parse = pdb_parse_text,
     .field = SERVE(token_file)},
    {.name = "no-auth",
     .help = "Let whoever can connect read, write and remove, even beyond loopback",
     .parse = pdb_parse_switch,
     .field = SERVE(no_auth)},
    {.name = "allow-host",
     .value_name = "NAME",
     .help = "Without tokens, also answer requests that are addressed to this name",
     .parse = parse_hosts,
     .field = SERVE(allowed_hosts),
     .flags = PDB_OPTION_REPEATS},
    {.name = "tls-cert",
     .value_name = "FILE",
     .help = "Speak HTTPS on --listen, with this certificate and any intermediate ones after it, in PEM",
     .parse = pdb_parse_text,
     .field = SERVE(tls_cert)},
    {.name = "tls-key",
     .value_name = "FILE",
     .help = "The certificate's private key, in PEM and without a passphrase",
     .parse = pdb_parse_text,
     .field = SERVE(tls_key)},
    {.name = "log-format",
     .value_name = "FORMAT",
     .help = "Write the log's lines in this form",
     .fallback = "text",
     .parse = pdb_parse_choice,
     .field = SERVE(log_format),
     .choices = (const char *const[]){"text", "json", NULL}},
    {.name = "source-root",
     .value_name = "DIR",
     .help = "Let listings show source text from this folder",
     .parse = parse_folders,
     .field = SERVE(source_roots),
     .flags = PDB_OPTION_REPEATS},
    {.name = "read-db",
     .value_name = "URL",
     .help = "Answer queries from these PostgreSQL replicas of --db, which may lag behind it",
     .parse = pdb_parse_text,
     .field = SERVE(read_db)},
    {.name = "config",
     .value_name = "FILE",
     .help = "Read options from this file, as lines of `name = \"value\"`. The command line beats it",
     .parse = pdb_parse_text,
     .field = SERVE(config)},
    {.name = "check",
     .help = "Check the options and the files that they name, and stop",
     .parse = pdb_parse_switch,
     .field = SERVE(check)},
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
    {.name = "max-query-time",
     .value_name = "D",
     .help = "Fail a query that runs for longer",
     .fallback = "5m",
     .parse = pdb_parse_duration,
     .field = LIMIT(max_query_time)},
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
     .help = "Close a connection whose client takes longer over a request's headers, or over 32 KiB of a body",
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

static struct pdb_error *add_keys(const struct pdb_request *command_line, struct pdb_str text,
                                  struct pdb_config *config)
{
    pdb_settings settings;
    PDB_TRY(pdb_config_file_parse(command_line->arena, command_line->command, text, &settings));
    for (const struct pdb_setting *setting = settings.items; setting < settings.items + settings.len; setting++) {
        if (pdb_str_is(setting->name, PDB_DATABASE_SETTING))
            config->database = config->named_database = setting->value.len > 0 ? setting->value.data : NULL;
        else if (!pdb_request_has(command_line, setting->name.data))
            PDB_TRY(pdb_request_add(&config->request, setting->name, setting->value));
    }
    return pdb_request_parse(&config->request);
}

static void point_at_groups(struct pdb_config *config)
{
    config->options = pdb_request_options(&config->request, &pdb_serve_group);
    config->limits = pdb_request_options(&config->request, &pdb_limits_group);
}

struct pdb_error *pdb_config_load(const struct pdb_request *command_line, struct pdb_config *out)
{
    *out = (struct pdb_config){.request = *command_line, .command_line = command_line};
    const struct pdb_serve_options *given = pdb_request_options(command_line, &pdb_serve_group);
    if (given->config.len > 0) {
        PDB_TRY(PDB_VEC_CLONE(command_line->arena, &out->request.parameters));
        struct pdb_file file;
        PDB_TRY(pdb_file_read(command_line->arena, given->config.data, MAX_CONFIG_SIZE, &file));
        PDB_TRY(pdb_error_wrap(add_keys(command_line, file.bytes, out), "%s", given->config.data));
    }
    point_at_groups(out);

    for (size_t i = 0; i < PDB_COUNT_OF(limit_options); i++)
        if (*(const int64_t *)((const char *)out->limits + limit_options[i].field) <= 0)
            return pdb_error_new(PDB_USAGE, "--%s must be above 0", limit_options[i].name);
    if (out->limits->workers > MAX_WORKERS)
        return pdb_error_new(PDB_USAGE, "--workers must be at most %d", MAX_WORKERS);
    return NULL;
}

/* What a running daemon cannot change. A name that ends in a dash stands for all that start with it. */
static const char *const fixed_settings[] = {"socket",     "socket-mode",     "listen",       "no-auth", "workers",
                                             "cache-size", "max-connections", "idle-timeout", "read-db", "bgv-"};
/* These can name other files, but cannot come or go: a slip in the file must not open the daemon to all. */
static const char *const guards[] = {"token-file", "tls-cert", "tls-key"};

/* The option's next value from the place *at on, or NULL. */
static const struct pdb_str *next_value(const struct pdb_request *request, const struct pdb_option *option, size_t *at)
{
    while (*at < request->parameters.len)
        if (request->parameters.items[(*at)++].option == option)
            return &request->parameters.items[*at - 1].value;
    return NULL;
}

static bool has_same_values(const struct pdb_request *a, const struct pdb_request *b, const struct pdb_option *option)
{
    for (size_t at_a = 0, at_b = 0;;) {
        const struct pdb_str *value_a = next_value(a, option, &at_a), *value_b = next_value(b, option, &at_b);
        if (!value_a || !value_b || !pdb_str_equal(*value_a, *value_b))
            return !value_a && !value_b;
    }
}

static bool is_set(const struct pdb_request *request, const struct pdb_option *option)
{
    bool has_text = false;
    const struct pdb_str *value;
    for (size_t at = 0; (value = next_value(request, option, &at));)
        has_text = value->len > 0;
    return has_text;
}

static bool needs_restart(const struct pdb_request *old, const struct pdb_request *wanted,
                          const struct pdb_option *option)
{
    for (size_t i = 0; i < PDB_COUNT_OF(guards); i++)
        if (strcmp(option->name, guards[i]) == 0)
            return is_set(old, option) != is_set(wanted, option);
    for (size_t i = 0; i < PDB_COUNT_OF(fixed_settings); i++) {
        struct pdb_str name = pdb_str_of(option->name), fixed = pdb_str_of(fixed_settings[i]);
        if (pdb_str_ends_with(fixed, PDB_STR("-")) ? pdb_str_starts_with(name, fixed) : pdb_str_equal(name, fixed))
            return !has_same_values(old, wanted, option);
    }
    return false;
}

static struct pdb_error *merge_option(const struct pdb_request *old, const struct pdb_request *wanted,
                                      const struct pdb_option *option, struct pdb_request *merged, pdb_strs *deferred)
{
    bool is_deferred = needs_restart(old, wanted, option);
    if (is_deferred)
        PDB_TRY(PDB_VEC_PUSH(merged->arena, deferred, pdb_str_of(option->name)));
    const struct pdb_str *value;
    for (size_t at = 0; (value = next_value(is_deferred ? old : wanted, option, &at));)
        PDB_TRY(pdb_request_add(merged, pdb_str_of(option->name), *value));
    return NULL;
}

struct pdb_error *pdb_config_reload(struct pdb_arena *arena, const struct pdb_config *old, struct pdb_config *out,
                                    pdb_strs *deferred)
{
    struct pdb_request command_line = *old->command_line;
    command_line.arena = arena;
    struct pdb_config wanted;
    PDB_TRY(pdb_config_load(&command_line, &wanted));
    if (!pdb_str_equal(pdb_str_of(wanted.named_database), pdb_str_of(old->named_database)))
        PDB_TRY(PDB_VEC_PUSH(arena, deferred, PDB_STR(PDB_DATABASE_SETTING)));

    const struct pdb_command *command = command_line.command;
    *out = *old;
    out->request = (struct pdb_request){.arena = arena, .command = command, .now = command_line.now};
    for (size_t g = 0; g < pdb_command_group_count(command); g++)
        for (size_t i = 0; i < command->groups[g]->count; i++)
            PDB_TRY(
                merge_option(&old->request, &wanted.request, &command->groups[g]->options[i], &out->request, deferred));
    PDB_TRY(pdb_request_parse(&out->request));
    point_at_groups(out);
    return NULL;
}

bool pdb_config_equal(const struct pdb_config *a, const struct pdb_config *b)
{
    const struct pdb_command *command = a->request.command;
    for (size_t g = 0; g < pdb_command_group_count(command); g++)
        for (size_t i = 0; i < command->groups[g]->count; i++)
            if (!has_same_values(&a->request, &b->request, &command->groups[g]->options[i]))
                return false;
    return true;
}
