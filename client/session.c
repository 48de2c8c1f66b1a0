#include "client/session.h"

#include <stdlib.h>
#include <time.h>

#include "client/commands.h"
#include "client/interrupt.h"
#include "client/output.h"
#include "client/paths.h"
#include "client/remote.h"
#include "client/terminal.h"
#include "store/location.h"

#define LOCK_RETRY_INTERVAL (20 * PDB_MILLISECOND)
enum { QUIET_LOCK_TRIES = 50, MAX_DAEMON_TRIES = 25 };

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct pdb_error *pdb_session_database(const struct pdb_session *session, const char **path)
{
    *path = session->globals->db.data ? session->globals->db.data : variable("PROFDB_DB");
    if (*path)
        return pdb_location_check(*path);

    const char *data = variable("XDG_DATA_HOME");
    const char *home = variable("HOME");
    if (!data && !home)
        return pdb_error_new(PDB_USAGE, "there is no home folder for the database; give --db FILE");
    struct pdb_str fallback;
    PDB_TRY(pdb_str_format(session->arena, &fallback, "%s%s/profdb/profdb.db", data ? data : home,
                           data ? "" : "/.local/share"));
    *path = fallback.data;
    return NULL;
}

struct pdb_error *pdb_session_wait_for_writer(struct pdb_context *context, const char *database,
                                              struct pdb_writer **writer, struct pdb_str *daemon)
{
    *writer = NULL;
    for (unsigned tries = 1, daemon_tries = 0;; tries++) {
        struct pdb_error *err = pdb_writer_open(database, writer);
        if (pdb_error_code(err) != PDB_UNAVAILABLE || pdb_location_is_cluster(database))
            return err;
        pdb_error_free(err);
        PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
        struct pdb_str address;
        PDB_TRY(pdb_writer_find_daemon(&scratch, database, &address));
        if (address.len > 0) {
            PDB_TRY(pdb_str_copy(context->arena, address, &address));
            err = pdb_remote_check(address.data);
            if (!err) {
                *daemon = address;
                return NULL;
            }
            /* One that is just going away leaves the lock to us. */
            if (++daemon_tries == MAX_DAEMON_TRIES)
                return pdb_error_wrap(err, "a daemon holds the lock of %s", database);
            pdb_error_free(err);
        }
        if (tries == QUIET_LOCK_TRIES)
            pdb_note(context, "waiting for another process that writes to %s", database);
        nanosleep(&(struct timespec){.tv_nsec = LOCK_RETRY_INTERVAL}, NULL);
    }
}

static struct pdb_error *host_store(struct pdb_context *context, struct pdb_store **out)
{
    struct pdb_session *session = context->host_data;
    if (session->server)
        return pdb_error_new(PDB_NOT_FOUND, "the database is with the daemon at %s", session->server);
    if (!session->store) {
        const char *database;
        struct pdb_store *store;
        PDB_TRY(pdb_session_database(session, &database));
        PDB_TRY(pdb_store_open(database, &store));
        struct pdb_error *err = pdb_store_begin(store);
        if (err) {
            pdb_store_close(store);
            return err;
        }
        session->store = store;
    }
    *out = session->store;
    return NULL;
}

/* If a daemon holds the lock this fails, and sets session->server so that the request is handed over. */
static struct pdb_error *host_writer(struct pdb_context *context, struct pdb_writer **out)
{
    struct pdb_session *session = context->host_data;
    if (!session->writer) {
        const char *database;
        struct pdb_str daemon = {0};
        PDB_TRY(pdb_session_database(session, &database));
        PDB_TRY(pdb_session_wait_for_writer(context, database, &session->writer, &daemon));
        session->server = daemon.data;
        if (session->server)
            return pdb_error_new(PDB_UNAVAILABLE, "%s is served by the daemon at %s", database, session->server);
        pdb_interrupt_defer();
    }
    *out = session->writer;
    return NULL;
}

/* A command that loads two sides, or opens a binary twice, has the same thing to say each time. */
static void host_note(struct pdb_context *context, struct pdb_str message)
{
    struct pdb_session *session = context->host_data;
    size_t printed = session->notes.keys.len;
    pdb_id id;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_intern_str(session->arena, &session->notes, message, &id);
    if (err || id == printed)
        pdb_terminal_note(message);
}

static void host_progress(PDB_UNUSED struct pdb_context *context, size_t done, size_t total)
{
    pdb_terminal_progress(done, total);
}

static bool host_is_cancelled(PDB_UNUSED const struct pdb_context *context)
{
    return pdb_interrupt_is_pending();
}

static struct pdb_error *host_ask_daemon(struct pdb_context *context, const struct pdb_request *request,
                                         struct pdb_out *out)
{
    const struct pdb_session *session = context->host_data;
    return pdb_remote_ask(context, session->server, request, out);
}

static const struct pdb_host host = {
    .store = host_store,
    .writer = host_writer,
    .note = host_note,
    .progress = host_progress,
    .is_cancelled = host_is_cancelled,
    .ask_daemon = host_ask_daemon,
};

static void close_database(struct pdb_session *session)
{
    if (session->store)
        pdb_store_end(session->store);
    pdb_store_close(session->store);
    pdb_writer_close(session->writer);
    session->store = NULL;
    session->writer = NULL;
}

static struct pdb_error *run_remotely(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    for (size_t i = 0; i < request->parameters.len; i++) {
        const struct pdb_option *option = request->parameters.items[i].option;
        if (option && option->flags & PDB_OPTION_LOCAL && !option->sent_as)
            pdb_note(context, "--%s is ignored: the daemon cannot see the files of this machine", option->name);
    }
    if (request->command->run_remotely)
        return request->command->run_remotely(context);
    return host_ask_daemon(context, request, context->out);
}

static struct pdb_error *run_command(struct pdb_context *context, struct pdb_request *request)
{
    struct pdb_session *session = context->host_data;
    const struct pdb_command *command = request->command;
    struct pdb_named_paths named;
    PDB_TRY(pdb_paths_find(context->arena, request, &named));
    PDB_TRY(pdb_paths_download(request, &named.paths));

    bool needs_no_database = !command->writes && named.paths.len > 0 && !named.names_stored_data;
    if (needs_no_database || pdb_cli_command_is_local(command))
        return command->run(context);
    if (!session->server) {
        struct pdb_error *err = command->run(context);
        if (!session->server)
            return err;
        /* The command asked for the writer, and a daemon has it. */
        pdb_error_free(err);
        close_database(session);
    }
    return run_remotely(context);
}

static bool would_overwrite_database(const struct pdb_session *session, const char *output)
{
    const char *database;
    PDB_SCOPED(pdb_error_release) struct pdb_error *has_none = pdb_session_database(session, &database);
    return output && !has_none && pdb_is_same_file(output, database);
}

struct pdb_error *pdb_session_run(struct pdb_arena *arena, struct pdb_command_line *line, enum pdb_exit *exit)
{
    PDB_SCOPED(close_database) struct pdb_session session = {.arena = arena, .globals = &line->globals};
    if (!line->globals.db.data)
        session.server = line->globals.server.data ? line->globals.server.data : variable("PROFDB_SERVER");
    if (would_overwrite_database(&session, line->globals.output.data))
        return pdb_error_new(PDB_USAGE, "-o %s would overwrite the database", line->globals.output.data);
    struct pdb_output *output;
    PDB_TRY(pdb_output_open(arena, line->globals.output.data, &output));

    struct pdb_out out = {.arena = arena, .sink = pdb_output_write, .target = output};
    struct pdb_context context = {.arena = arena,
                                  .request = &line->request,
                                  .out = &out,
                                  .host = &host,
                                  .host_data = &session,
                                  .may_read_disk = true};
    struct pdb_error *err = NULL;
    if (line->globals.version)
        pdb_out_text(&out, "profdb " PDB_VERSION "\n");
    else
        err = run_command(&context, &line->request);
    err = pdb_error_first(err, pdb_out_flush(&out));
    pdb_terminal_clear_progress();
    *exit = context.exit;
    if (output->reader_left) {
        pdb_error_free(err);
        return NULL;
    }
    return err ? err : pdb_output_commit(output);
}
