/* What `verify` and `status` ask about compiler graphs. */
#pragma once

#include "store/store.h"

/** Unpacks every dump and opens every graph. Appends a line for each dump that is damaged. */
struct pdb_error *pdb_dumps_verify(struct pdb_store *store, struct pdb_arena *arena, pdb_strs *problems);
struct pdb_error *pdb_dumps_count(struct pdb_store *store, int64_t *dumps, int64_t *graphs);
