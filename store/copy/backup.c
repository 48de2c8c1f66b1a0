#include "store/copy/backup.h"

#include <sys/stat.h>
#include <unistd.h>

#include "store/copy/copy.h"
#include "store/db.h"
#include "store/locks/lock.h"
#include "store/path.h"
#include "store/sqlite/file.h"

static struct pdb_error *pass_progress_on(void *target, size_t done, size_t total)
{
    const struct pdb_backup *backup = target;
    return backup->on_progress(backup, done, total);
}

struct pdb_error *pdb_store_backup(struct pdb_store *store, const struct pdb_backup *backup)
{
    if (!pdb_db_is_cluster(pdb_store_db(store)))
        return pdb_sqlite_backup(pdb_store_db(store), backup);
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_copy copy = {
        .from = store, .to = backup->path, .arena = &arena, .on_progress = pass_progress_on, .target = (void *)backup};
    return pdb_error_wrap(pdb_copy_into_file(&copy), "cannot write the backup");
}

/* -1 if there is no such file. */
static struct pdb_error *size_of(struct pdb_arena *arena, struct pdb_str stem, const char *suffix, int64_t *out)
{
    struct pdb_str path;
    struct stat status;
    PDB_TRY(pdb_str_format(arena, &path, "%.*s%s", PDB_STR_ARG(stem), suffix));
    *out = stat(path.data, &status) == 0 ? status.st_size : -1;
    return NULL;
}

static struct pdb_error *refuse_side_file(struct pdb_arena *arena, struct pdb_str path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", "-lock", "-reserve"};
    for (size_t i = 0; i < PDB_COUNT_OF(suffixes); i++) {
        int64_t size = -1;
        if (pdb_str_ends_with(path, pdb_str_of(suffixes[i])))
            PDB_TRY(size_of(arena, pdb_str_slice(path, 0, path.len - strlen(suffixes[i])), "", &size));
        if (size >= 0)
            return pdb_error_new(PDB_USAGE, "%s is the name of a file that belongs to a database", path.data);
    }
    return NULL;
}

struct pdb_error *pdb_backup_check_place(const char *path)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    int64_t lock_size, log_size;
    PDB_TRY(pdb_path_resolve(&arena, path, &path));
    PDB_TRY(refuse_side_file(&arena, pdb_str_of(path)));
    PDB_TRY(size_of(&arena, pdb_str_of(path), "-lock", &lock_size));
    PDB_TRY(size_of(&arena, pdb_str_of(path), "-wal", &log_size));
    if (lock_size >= 0) {
        int lock;
        PDB_TRY(pdb_lock_take(path, &lock));
        if (lock < 0)
            return pdb_error_new(PDB_UNAVAILABLE, "%s: a profdb is writing to this database; stop it first", path);
        close(lock);
    }
    if (log_size > 0)
        return pdb_error_new(PDB_UNAVAILABLE,
                             "%s-wal holds commits of the database that is to be replaced, and would damage the new "
                             "one; move both files away first",
                             path);
    return NULL;
}

struct pdb_error *pdb_backup_check_file(const char *path)
{
    return pdb_db_check_file(path);
}
