#include "store/copy/draft.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "store/engine.h"
#include "store/location.h"
#include "store/locks/lock.h"
#include "store/path.h"

static struct pdb_error *check_absence(const char *location)
{
    struct pdb_db *db = NULL;
    struct pdb_error *err =
        pdb_location_is_cluster(location) ? pdb_db_open(location, PDB_DB_WRITE, &db) : pdb_db_check_file(location);
    pdb_db_close(db);
    if (err)
        return pdb_error_ignore(err, PDB_NOT_FOUND);
    return pdb_location_error(pdb_error_new(PDB_DENIED, "it already holds a database, which a copy never replaces"),
                              location);
}

/* The database's own lock also keeps a daemon from creating it meanwhile. */
static struct pdb_error *open_file(struct pdb_draft *draft)
{
    struct pdb_str file;
    PDB_TRY(pdb_path_resolve(&draft->arena, draft->location, &draft->location));
    PDB_TRY(pdb_lock_take(draft->location, &draft->lock));
    draft->has_lock = draft->lock >= 0;
    if (!draft->has_lock)
        return pdb_error_new(PDB_UNAVAILABLE, "%s: another copy, or a daemon, is writing to it", draft->location);
    PDB_TRY(check_absence(draft->location));

    PDB_TRY(pdb_str_format(&draft->arena, &file, "%s-unfinished-copy", draft->location));
    draft->file = file.data;
    struct pdb_error *err = pdb_db_open(draft->file, PDB_DB_WRITE, &draft->db);
    if (pdb_error_code(err) != PDB_NOT_FOUND)
        return err;
    pdb_error_free(err);
    PDB_TRY(pdb_db_create(draft->file));
    return pdb_db_open(draft->file, PDB_DB_WRITE, &draft->db);
}

struct pdb_error *pdb_draft_open(const char *location, struct pdb_draft *out)
{
    out->location = location;
    PDB_TRY(check_absence(location)); /* Before the lock, so that a stranger's file gets no lock file beside it. */
    if (pdb_location_is_cluster(location))
        return pdb_location_error(pdb_postgres_open_draft(location, &out->db), location);
    return open_file(out);
}

static struct pdb_error *publish_file(struct pdb_draft *draft)
{
    const char *folder;
    PDB_TRY(pdb_draft_close_file(draft->file, &draft->db));
    PDB_TRY(pdb_sqlite_remove_leftovers(&draft->arena, draft->location));
    if (rename(draft->file, draft->location) != 0)
        return pdb_error_system(errno, "%s", draft->location);
    PDB_TRY(pdb_path_folder(&draft->arena, draft->location, &folder));
    return pdb_path_sync(folder);
}

static struct pdb_error *publish_schema(struct pdb_db *db)
{
    PDB_TRY(pdb_db_begin(db));
    PDB_TRY(pdb_db_run(db, PDB_SQL_PUBLISH_DRAFT, PDB_NO_PARAMS));
    return pdb_db_commit(db);
}

struct pdb_error *pdb_draft_publish(struct pdb_draft *draft)
{
    if (draft->file)
        return publish_file(draft);
    return pdb_location_error(pdb_error_wrap(publish_schema(draft->db), "cannot put the copy in place"),
                              draft->location);
}

struct pdb_error *pdb_draft_close_file(const char *path, struct pdb_db **db)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str log, reserve;
    pdb_db_close(*db);
    *db = NULL;
    PDB_TRY(pdb_str_format(&arena, &reserve, "%s-reserve", path));
    unlink(reserve.data); /* The file is about to lose this name. */
    PDB_TRY(pdb_str_format(&arena, &log, "%s-wal", path));
    if (access(log.data, F_OK) == 0)
        return pdb_error_new(PDB_IO, "%s cannot be completed: the disk is full, or another program has it open", path);
    return NULL;
}

void pdb_draft_close(struct pdb_draft *draft)
{
    pdb_db_close(draft->db);
    if (draft->has_lock)
        close(draft->lock);
    pdb_arena_release(&draft->arena);
}
