/* The command `serve`: the daemon, on the database that the command line chose. */
#include "client/commands.h"
#include "client/session.h"
#include "daemon/config.h"
#include "daemon/daemon.h"
#include "daemon/services/services.h"

static void release_writer(struct pdb_writer **writer)
{
    pdb_writer_close(*writer);
}

/* The daemon would create one that is absent. */
static struct pdb_error *check_database(const char *location)
{
    struct pdb_store *store = NULL;
    struct pdb_error *err = pdb_store_open(location, &store);
    pdb_store_close(store);
    return pdb_error_ignore(err, PDB_NOT_FOUND);
}

static struct pdb_error *report_valid(struct pdb_context *context, const struct pdb_config *config)
{
    PDB_TRY(check_database(config->database));
    if (config->options->read_db.data)
        PDB_TRY(check_database(config->options->read_db.data));
    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_json_bool(&json, "valid", true);
        pdb_json_end_object(&json);
    } else {
        pdb_out_text(context->out, "The configuration is valid.\n");
    }
    return NULL;
}

static void log_note(PDB_UNUSED struct pdb_context *context, struct pdb_str message)
{
    pdb_log("%.*s", PDB_STR_ARG(message));
}

/* Looks at the settings as they were spelled, since one of the others may be wrong. */
static bool asks_for_json_log(const struct pdb_request *settings)
{
    const struct pdb_option *option = pdb_command_option(settings->command, PDB_STR("log-format"));
    for (size_t i = settings->parameters.len; i-- > 0;)
        if (settings->parameters.items[i].option == option)
            return pdb_str_is(settings->parameters.items[i].value, "json");
    return false;
}

static struct pdb_error *serve(struct pdb_context *context, struct pdb_config *config)
{
    const struct pdb_session *session = context->host_data;
    if (session->globals->db.data || !config->database)
        PDB_TRY(pdb_session_database(session, &config->database));
    config->is_reloadable = true;
    PDB_TRY(pdb_daemon_check(config));
    if (config->options->check)
        return report_valid(context, config);

    PDB_SCOPED(release_writer) struct pdb_writer *writer = NULL;
    struct pdb_host host = *context->host;
    struct pdb_context logging = *context;
    host.note = log_note;
    logging.host = &host;
    struct pdb_str other;
    PDB_TRY(pdb_session_wait_for_writer(&logging, config->database, &writer, &other));
    if (!writer)
        return pdb_error_new(PDB_UNAVAILABLE, "%s is already served by the daemon at %s", config->database, other.data);
    return pdb_daemon_run(config, writer);
}

static struct pdb_error *run_serve(struct pdb_context *context)
{
    const struct pdb_session *session = context->host_data;
    if (session->globals->server.data)
        return pdb_error_new(PDB_USAGE, "serve takes no --server; it listens on --socket and --listen");
    const struct pdb_serve_options *given = pdb_request_options(context->request, &pdb_serve_group);
    struct pdb_config config;
    struct pdb_error *err = pdb_config_load(context->request, &config);
    bool has_json_log = !given->check && asks_for_json_log(&config.request);
    pdb_log_set_format(has_json_log ? PDB_LOG_JSON : PDB_LOG_TEXT);
    err = err ? err : serve(context, &config);
    if (!err || !has_json_log)
        return err;
    pdb_log_error("%s", pdb_error_message(err));
    context->exit = pdb_error_code(err) == PDB_USAGE ? PDB_EXIT_USAGE : PDB_EXIT_FAILED;
    pdb_error_free(err);
    return NULL;
}

const struct pdb_command pdb_serve_command = {
    .name = "serve",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Run the daemon, which stores uploads and answers queries over HTTP",
    .description = "It runs until SIGTERM or Ctrl-C, and then finishes the requests that it has accepted. With neither "
                   "--socket nor --listen, it listens on $XDG_RUNTIME_DIR/profdb.sock (without that folder, beside the "
                   "database) and on " PDB_DEFAULT_LISTEN
                   ". SIGHUP makes it read the configuration file, the tokens and the certificate again.",
    .examples = {"profdb serve --socket ./profdb.sock", "profdb serve --listen 127.0.0.1:4040 --source-root ~/src",
                 "profdb serve --listen 0.0.0.0:4040 --token-file tokens --tls-cert cert.pem --tls-key key.pem",
                 "profdb serve --config profdb.conf --check"},
    .groups = {PDB_SERVE_GROUPS},
    .run = run_serve,
};
