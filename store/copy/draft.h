/* A database that is being filled, under a name that nothing else reads: the file NAME-unfinished-copy, or the
 * schema profdb_copy. It outlasts a failure, and has one writer at a time. */
#pragma once

#include "store/db.h"

/** Declare it PDB_SCOPED(pdb_draft_close) and start it as {0}. */
struct pdb_draft {
    struct pdb_db *db;

    struct pdb_arena arena;
    const char *location, *file;
    bool has_lock;
    int lock;
};

/** Finds or makes the draft of a database that does not exist yet. */
struct pdb_error *pdb_draft_open(const char *location, struct pdb_draft *out);
/** Durably gives it the database's name. Outside a transaction. */
struct pdb_error *pdb_draft_publish(struct pdb_draft *draft);
void pdb_draft_close(struct pdb_draft *draft);

/** Closes a file's writer, and fails unless the file then holds everything, without its log. */
struct pdb_error *pdb_draft_close_file(const char *path, struct pdb_db **db);
