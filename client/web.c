/* The command `web`: the web page on a loopback port. Each of its queries runs as the command line would run it, so
 * files give the same numbers, symbols and source text, and nothing is stored. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "client/commands.h"
#include "client/paths.h"
#include "client/remote.h"
#include "client/session.h"
#include "daemon/daemon.h"
#include "daemon/outbound/http_client.h"
#include "daemon/sockets.h"
#include "daemon/web/viewing.h"
#include "query/browse/browse.h"
#include "query/graph/node.h"
#include "query/symbols/symbolize.h"
#include "query/upload.h"

struct web_options {
    struct pdb_str listen, metric, base;
    bool no_browser;
};

#define FIELD(name) offsetof(struct web_options, name)

static const struct pdb_option options[] = {
    {"listen", "HOST:PORT", "Listen on this loopback address; port 0 is a free one", "127.0.0.1:0", pdb_parse_text,
     .field = FIELD(listen)},
    {"no-browser", .help = "Only print the address, even on a desktop", .parse = pdb_parse_switch,
     .field = FIELD(no_browser)},
    {"metric", "[KIND:]NAME", "The metric to show first", .parse = pdb_parse_text, .field = FIELD(metric)},
    {"diff-base", "SOURCE", "Start with a comparison against this", .parse = pdb_parse_text, .field = FIELD(base),
     .flags = PDB_OPTION_IS_SOURCE},
};
static const struct pdb_option_group group = PDB_OPTION_GROUP("The page", options, struct web_options);

struct web {
    struct pdb_context *context; /* Of the command line. */
    const struct web_options *options;
    const char *server;
    pdb_strs paths;    /* Those that the user named: no other can be shown. */
    pdb_files streams; /* Those among them that can be read only once. */
};

static bool is_at_or_below(struct pdb_str path, struct pdb_str top)
{
    if (!pdb_str_skip(&path, top) || (path.len && path.data[0] != '/' && !pdb_str_ends_with(top, PDB_STR("/"))))
        return false;
    for (struct pdb_str part; pdb_str_split(&path, '/', &part);)
        if (pdb_str_is(part, ".."))
            return false;
    return true;
}

static struct pdb_error *check_path(const struct web *web, struct pdb_str path)
{
    for (size_t i = 0; i < web->paths.len; i++)
        if (is_at_or_below(path, web->paths.items[i]))
            return NULL;
    return pdb_error_new(PDB_DENIED, "%.*s is not among the paths that `profdb web` was given", PDB_STR_ARG(path));
}

/** Passes on where symbols and source text are found. */
static struct pdb_error *add_own_options(const struct web *web, struct pdb_request *request)
{
    const struct pdb_request *own = web->context->request;
    for (size_t i = 0; i < own->parameters.len; i++) {
        const struct pdb_parameter *parameter = &own->parameters.items[i];
        if (parameter->option && pdb_command_option(request->command, parameter->name) == parameter->option)
            PDB_TRY(pdb_request_add(request, parameter->name, parameter->value));
    }
    const char *format = request->format;
    PDB_TRY(pdb_request_parse(request));
    request->format = format;
    return NULL;
}

static struct pdb_error *run_query(const struct pdb_viewing *viewing, struct pdb_context *context,
                                   struct pdb_request *request)
{
    const struct web *web = viewing->state;
    /* A profile that came with a request could name any file of the user's as its source. */
    if (request->uploads.len)
        return pdb_error_new(PDB_DENIED, "`profdb web` takes no files with a request");
    request->uploads = web->streams;
    PDB_TRY(add_own_options(web, request));
    struct pdb_named_paths named;
    PDB_TRY(pdb_paths_find(context->arena, request, &named));
    for (size_t i = 0; i < named.paths.len; i++)
        PDB_TRY(check_path(web, named.paths.items[i]));
    if (web->server && (named.names_stored_data || !named.paths.len))
        return pdb_remote_ask(context, web->server, request, context->out);
    context->may_read_disk = true;
    return request->command->run(context);
}

static struct pdb_error *read_streams(struct web *web)
{
    web->streams = web->context->request->uploads; /* The downloads. */
    for (const struct pdb_str *path = web->paths.items; path < web->paths.items + web->paths.len; path++) {
        struct stat status;
        bool lasts = stat(path->data, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
        if (!lasts && !pdb_is_http_url(*path))
            PDB_TRY(
                pdb_upload_path(web->context->arena, (struct pdb_origin){.may_read_disk = true}, *path, &web->streams));
    }
    return NULL;
}

/** Runs a command on the sources, only to learn whether it can. */
static struct pdb_error *try_command(const struct pdb_viewing *viewing, const char *name)
{
    const struct web *web = viewing->state;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_request request = {&arena, pdb_cli_command_find(pdb_str_of(name)), .now = pdb_time_now()};
    PDB_TRY(pdb_request_add_words(&request, &web->context->request->arguments[0]));
    PDB_TRY(pdb_request_parse(&request));
    struct pdb_out out = {.arena = &arena};
    struct pdb_context context = *web->context;
    context.arena = &arena;
    context.request = &request;
    context.out = &out;
    return run_query(viewing, &context, &request);
}

/** Fails at once if the sources hold neither profiles nor compiler graphs. */
static struct pdb_error *choose_view(const struct pdb_viewing *viewing, struct pdb_str *view)
{
    struct pdb_error *err = try_command(viewing, "metrics");
    if (!err)
        return NULL;
    PDB_SCOPED(pdb_error_release) struct pdb_error *has_no_graphs = try_command(viewing, "ir ls");
    if (has_no_graphs)
        return err;
    pdb_error_free(err);
    *view = PDB_STR("compiler");
    return NULL;
}

static void add_to_state(struct pdb_out *state, const char *name, struct pdb_str value)
{
    if (!value.len)
        return;
    pdb_out_printf(state, "%s%s=", state->buffer.len ? "&" : "", name);
    pdb_escape_url(state, value);
}

/** `start` is the page's first state, as in the fragment of its URL. */
static struct pdb_error *make_settings(struct pdb_viewing *viewing)
{
    const struct web *web = viewing->state;
    const pdb_strs *sources = &web->context->request->arguments[0];
    struct pdb_out out = {.arena = web->context->arena};
    struct pdb_str view = {0}, text;
    if (sources->len)
        PDB_TRY(choose_view(viewing, &view));
    for (size_t i = 0; i < sources->len; i++)
        add_to_state(&out, "source", sources->items[i]);
    add_to_state(&out, "base", web->options->base);
    add_to_state(&out, "metric", web->options->metric);
    add_to_state(&out, "view", view);
    PDB_TRY(pdb_out_take(&out, &text));

    out = (struct pdb_out){.arena = web->context->arena};
    struct pdb_json json = {.out = &out};
    pdb_json_object(&json, NULL);
    pdb_json_str(&json, "start", text);
    pdb_json_bool(&json, "read_only", true);
    pdb_json_end_object(&json);
    PDB_TRY(pdb_out_take(&out, &text));
    viewing->settings = text.data;
    return NULL;
}

static struct pdb_error *announce(const struct pdb_viewing *viewing, struct pdb_str address)
{
    const struct web *web = viewing->state;
    struct pdb_context *context = web->context;
    struct pdb_str url;
    PDB_TRY(pdb_str_format(context->arena, &url, "%.*s/", PDB_STR_ARG(address)));
    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "url", url);
        pdb_json_end_object(&json);
    } else {
        pdb_out_printf(context->out, "The page is at %s until Ctrl-C.\n", url.data);
    }
    /* Without a browser, the printed address will do. */
    if (!web->options->no_browser && isatty(STDOUT_FILENO) && (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")))
        posix_spawnp(NULL, "xdg-open", NULL, NULL, (char *const[]){"xdg-open", (char *)url.data, NULL}, environ);
    return pdb_out_flush(context->out);
}

static struct pdb_error *run_web(struct pdb_context *context)
{
    const struct pdb_session *session = context->host_data;
    struct web web = {context, pdb_request_options(context->request, &group), .server = session->server};
    struct pdb_viewing viewing = {.ready = announce, .run = run_query, .state = &web};

    struct pdb_request serve = {context->arena, &pdb_serve_command, .now = context->request->now};
    struct pdb_config config;
    struct pdb_endpoint endpoint;
    PDB_TRY(pdb_error_wrap(pdb_endpoint_parse(web.options->listen, &endpoint), "--listen"));
    if (!endpoint.is_loopback)
        return pdb_error_new(PDB_USAGE, "web listens on loopback only; for other machines, see `profdb serve`");
    PDB_TRY(pdb_request_add(&serve, PDB_STR("listen"), web.options->listen));
    PDB_TRY(pdb_request_parse(&serve));
    PDB_TRY(pdb_config_load(&serve, &config));
    PDB_TRY(pdb_session_database(session, &config.database));
    config.viewing = &viewing;

    struct pdb_named_paths named;
    PDB_TRY(pdb_paths_find(context->arena, context->request, &named));
    web.paths = named.paths;
    PDB_TRY(read_streams(&web));
    PDB_TRY(make_settings(&viewing));
    return pdb_daemon_run(&config, NULL);
}

const struct pdb_command pdb_web_command = {
    .name = "web",
    .topic = PDB_TOPIC_REPORT,
    .summary = "Explore profiles in a browser",
    .description = "Shows the daemon's web page on a free loopback port, until Ctrl-C. It stores nothing, and needs no "
                   "database for files. Without a SOURCE it starts at the list of stored services.",
    .examples = {"profdb web cpu.pb.gz --source-path .", "profdb web after.pb.gz --diff-base before.pb.gz",
                 "profdb web ./hpctoolkit-app-database/", "profdb web shop --listen 127.0.0.1:8080"},
    .arguments = {PDB_OPTIONAL_SOURCES_ARGUMENT},
    .groups = {&group, &pdb_symbolize_group, &pdb_source_path_group},
    .run = run_web,
};
