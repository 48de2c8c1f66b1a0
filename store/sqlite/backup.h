/* Copies a SQLite database page by page. */
#pragma once

#include "store/backup.h"
#include "store/db.h"

/** The connection must be inside a transaction: commits of others then do not make the copy start again. */
struct pdb_error *pdb_sqlite_backup(struct pdb_db *db, const struct pdb_backup *backup);
