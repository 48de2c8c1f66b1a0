/* GET /api/v1/backup: the database, as a file. It is copied to a nameless file first and sent from there, so a slow
 * client holds neither a worker nor a snapshot, which would make the log grow. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/api/protocol.h"
#include "daemon/routes/routes.h"
#include "store/copy/backup.h"
#include "store/location.h"
#include "store/path.h"
#include "store/retention/items.h"

/* /tmp is often small, or memory. */
static struct pdb_error *choose_folder(struct pdb_exchange *exchange, const char **out)
{
    const char *database = exchange->daemon->config->database;
    *out = getenv("TMPDIR");
    if (*out && **out)
        return NULL;
    *out = "/var/tmp";
    return pdb_location_is_cluster(database) ? NULL : pdb_path_folder(&exchange->arena, database, out);
}

/* To find out by trying would make uploads fail meanwhile. */
static struct pdb_error *check_room(struct pdb_store *store, const char *folder)
{
    int64_t size;
    PDB_TRY(pdb_store_size(store, &size));
    if (pdb_path_free_space(folder) >= size)
        return NULL;
    return pdb_error_new(PDB_UNAVAILABLE, "the daemon has no room for a temporary copy of the database; point its "
                                          "TMPDIR at another disk, or run `profdb --db FILE backup` on its machine");
}

static struct pdb_error *on_progress(const struct pdb_backup *backup, size_t done, PDB_UNUSED size_t total)
{
    const struct pdb_exchange *exchange = backup->target;
    /* From here on, not even a crash leaves the copy behind. A copy from a cluster needs its name to the end. */
    if (done == 0 && !pdb_location_is_cluster(exchange->daemon->config->database))
        unlink(backup->path);
    return pdb_exchange_is_cancelled(exchange) ? pdb_error_new(PDB_CANCELLED, "interrupted") : NULL;
}

static struct pdb_error *copy_to_response(struct pdb_exchange *exchange, struct pdb_store *store, const char *folder)
{
    struct pdb_response *response = &exchange->response;
    struct pdb_str path;
    struct stat status;
    PDB_TRY(pdb_str_format(&exchange->arena, &path, "%s/.profdb-XXXXXX", folder));
    int file = mkostemp((char *)path.data, O_CLOEXEC);
    if (file < 0)
        return pdb_error_system(errno, "cannot create a temporary file in %s", folder);
    response->spill = fdopen(file, "r");
    struct pdb_error *err = response->spill
                                ? pdb_store_backup(store, &(struct pdb_backup){path.data, on_progress, exchange})
                                : pdb_error_no_memory();
    unlink(path.data);
    if (!response->spill)
        close(file);
    PDB_TRY(err);
    if (fstat(file, &status) != 0)
        return pdb_error_system(errno, "cannot measure the backup");
    response->size = (size_t)status.st_size;
    return NULL;
}

static struct pdb_error *answer(struct pdb_exchange *exchange, struct pdb_worker *worker)
{
    struct pdb_store *store;
    const char *folder;
    exchange->deadline = INT64_MAX;
    PDB_TRY(pdb_worker_store(worker, &store));
    PDB_TRY(choose_folder(exchange, &folder));
    PDB_TRY(check_room(store, folder));
    PDB_TRY(copy_to_response(exchange, store, folder));
    PDB_TRY(pdb_exchange_add_header(exchange, PDB_EXIT_HEADER, "0"));
    exchange->response.media_type = "application/vnd.sqlite3";
    exchange->response.status = 200;
    return NULL;
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    exchange->lane = &exchange->daemon->queries;
    return pdb_routes_allow(exchange, "GET, POST");
}

const struct pdb_route pdb_backup_route = {
    .path = PDB_API_PATH "backup", .door = PDB_DOOR_API, .admit = admit, .answer = answer};
