/* Copies one snapshot of a file into another. */
#include "store/sqlite/file.h"

#include "store/sqlite/connection.h"

enum { PAGES_IN_STEP = 1024 };

static struct pdb_error *copy_pages(sqlite3 *source, sqlite3 *target, const struct pdb_backup *backup)
{
    /* A copy that fails is thrown away, so it needs no journal. */
    PDB_TRY(pdb_sqlite_execute(target, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
    sqlite3_backup *copy = sqlite3_backup_init(target, "main", source, "main");
    if (!copy)
        return pdb_sqlite_error(target, sqlite3_errcode(target));
    struct pdb_error *err = NULL;
    int code = SQLITE_OK;
    while (!err && code == SQLITE_OK) {
        int total = sqlite3_backup_pagecount(copy);
        err = backup->on_progress(backup, (size_t)(total - sqlite3_backup_remaining(copy)), (size_t)PDB_MAX(total, 1));
        if (!err)
            code = sqlite3_backup_step(copy, PAGES_IN_STEP);
    }
    sqlite3_backup_finish(copy);
    return err || code == SQLITE_DONE ? err : pdb_sqlite_error(target, code);
}

struct pdb_error *pdb_sqlite_backup(struct pdb_db *db, const struct pdb_backup *backup)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    sqlite3 *target = NULL;
    struct pdb_error *err = pdb_sqlite_open_handle(&arena, backup->path, "mode=rw", &target);
    if (!err)
        err = copy_pages(pdb_sqlite_of(db)->handle, target, backup);
    sqlite3_close(target);
    return pdb_error_wrap(err, "cannot write the backup");
}
