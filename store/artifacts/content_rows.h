/* Contents inside a transaction, for the files of this folder. */
#pragma once

#include "store/artifacts/content.h"
#include "store/db.h"

struct pdb_str pdb_content_digest(struct pdb_str bytes, char digest[PDB_CONTENT_DIGEST_SIZE]);
/** Gives the id of the equal content, which it stores if there is none. */
struct pdb_error *pdb_content_put(struct pdb_db *db, const struct pdb_content *content, int64_t *id);
/** Runs a statement that deletes rows by id and returns their contents; then removes those that nothing uses. */
struct pdb_error *pdb_content_remove_users(struct pdb_db *db, enum pdb_sql sql, int64_t id, size_t *rows_removed);
