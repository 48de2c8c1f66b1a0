/* A copy of one state of the database, made beside its writer. */
#pragma once

#include "store/store.h"

struct pdb_backup {
    const char *path; /* An empty file, which becomes an ordinary SQLite database. The caller flushes it. */
    /** Called often, and first when the file is open. An error ends the backup. */
    struct pdb_error *(*on_progress)(const struct pdb_backup *backup, size_t done, size_t total);
    void *target;
};

/** Copies the store's snapshot, in memory that does not depend on its size. */
struct pdb_error *pdb_store_backup(struct pdb_store *store, const struct pdb_backup *backup);

/** Fails unless a backup may take the place of whatever is at this path. */
struct pdb_error *pdb_backup_check_place(const char *path);
/** Fails unless the file is a database that this program can open. */
struct pdb_error *pdb_backup_check_file(const char *path);
