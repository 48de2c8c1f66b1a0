/* The command `backup`. The file is always written here; a daemon only sends its bytes. */
#include <errno.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "client/commands.h"
#include "client/interrupt.h"
#include "client/output.h"
#include "client/session.h"
#include "query/retention/removed.h"
#include "store/copy/backup.h"
#include "store/path.h"

static struct pdb_error *check_target(const struct pdb_session *session, const char *path)
{
    struct stat status;
    const char *database;
    bool is_dangling = lstat(path, &status) == 0 && stat(path, &status) != 0;
    if (!*path || strcmp(path, "-") == 0 || is_dangling || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return pdb_error_new(PDB_USAGE, "'%s' is no name of a regular file", path);
    if (session->globals->output.data &&
        (strcmp(path, session->globals->output.data) == 0 || pdb_is_same_file(path, session->globals->output.data)))
        return pdb_error_new(PDB_USAGE, "-o %s would overwrite the backup", path);
    if (!session->server) {
        PDB_TRY(pdb_session_database(session, &database));
        if (pdb_is_same_file(path, database))
            return pdb_error_new(PDB_USAGE, "%s is the database itself", path);
    }
    return pdb_backup_check_place(path);
}

static struct pdb_error *on_progress(const struct pdb_backup *backup, size_t done, size_t total)
{
    struct pdb_context *context = backup->target;
    context->host->progress(context, done, total);
    return pdb_check_cancelled(context);
}

static struct pdb_error *fill(struct pdb_context *context, struct pdb_output *file)
{
    const struct pdb_session *session = context->host_data;
    if (!session->server) {
        struct pdb_store *store;
        PDB_TRY(context->host->store(context, &store));
        pdb_interrupt_defer(); /* A copy from a cluster has side files to remove. */
        return pdb_store_backup(store, &(struct pdb_backup){file->scratch, on_progress, context});
    }
    struct pdb_request request = {.arena = context->arena, .command = context->request->command};
    struct pdb_out out = {.arena = context->arena, .sink = pdb_output_write, .target = file};
    struct pdb_error *err = context->host->ask_daemon(context, &request, &out);
    PDB_TRY(pdb_error_first(err, pdb_out_flush(&out)));
    return pdb_error_wrap(pdb_backup_check_file(file->scratch), "the daemon's answer");
}

static void write_result(struct pdb_context *context, struct pdb_str path, int64_t size)
{
    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "file", path);
        pdb_json_int(&json, "bytes", size);
        pdb_json_end_object(&json);
        return;
    }
    pdb_out_printf(context->out, "Wrote %s to ", pdb_size_text(size).text);
    pdb_escape_text(context->out, path);
    pdb_out_char(context->out, '\n');
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_str path = context->request->arguments[0].items[0];
    struct pdb_output *file;
    struct stat status;
    const char *folder;
    PDB_TRY(check_target(context->host_data, path.data));
    PDB_TRY(pdb_output_open_private(context->arena, path.data, &file));
    PDB_TRY(fill(context, file));
    if (fstat(file->fd, &status) != 0)
        return pdb_error_system(errno, "%s", path.data);
    PDB_TRY(pdb_backup_check_place(path.data)); /* Again, as that may have taken long. */
    PDB_TRY(pdb_output_commit(file));
    PDB_TRY(pdb_path_folder(context->arena, file->target, &folder));
    PDB_TRY(pdb_path_sync(folder));
    write_result(context, path, status.st_size);
    return NULL;
}

const struct pdb_command pdb_backup_command = {
    .name = "backup",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Write a consistent copy of the database, while it is in use",
    .description = "FILE is an ordinary database on this machine, which only its owner may read. It appears, or is "
                   "replaced, only once it is whole. To restore, stop the daemon and back the backup up to the "
                   "database's name.",
    .examples = {"profdb backup monday.db", "profdb --server https://profiles.example.com backup monday.db",
                 "profdb --db monday.db backup /var/lib/profdb/profdb.db"},
    .arguments = {{.name = "FILE", .parameter = "file"}},
    .access = PDB_ACCESS_ADMIN,
    .run = run,
};
