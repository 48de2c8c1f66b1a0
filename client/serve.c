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

static struct pdb_error *run_serve(struct pdb_context *context)
{
    const struct pdb_session *session = context->host_data;
    if (session->globals->server.data)
        return pdb_error_new(PDB_USAGE, "serve takes no --server; it listens on --socket and --listen");
    struct pdb_config config;
    PDB_TRY(pdb_config_load(context->request, &config));
    if (session->globals->db.data || !config.database)
        PDB_TRY(pdb_session_database(session, &config.database));
    config.is_reloadable = true;
    PDB_TRY(pdb_daemon_check(&config));
    if (config.options->check)
        return report_valid(context, &config);

    PDB_SCOPED(release_writer) struct pdb_writer *writer = NULL;
    struct pdb_str other;
    PDB_TRY(pdb_session_wait_for_writer(context, config.database, &writer, &other));
    if (!writer)
        return pdb_error_new(PDB_UNAVAILABLE, "%s is already served by the daemon at %s", config.database, other.data);
    return pdb_daemon_run(&config, writer);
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
