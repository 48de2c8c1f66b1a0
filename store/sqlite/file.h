/* What only a connection to a SQLite file can do. */
#pragma once

#include "store/copy/backup.h"
#include "store/db.h"

/** Copies page by page. The connection must be inside a transaction, or commits would make the copy start again. */
struct pdb_error *pdb_sqlite_backup(struct pdb_db *db, const struct pdb_backup *backup);
/** Gives up the writer's reserve of disk space, until a commit finds room for it again. */
void pdb_sqlite_lend_reserve(struct pdb_db *db);
/** Makes the running statement fail. Any thread may call it. */
void pdb_sqlite_interrupt(struct pdb_db *db);
