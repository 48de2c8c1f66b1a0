/* What the rest of the store calls to keep source text and binaries in step with the profiles. */
#pragma once

#include "schema/profile.h"
#include "store/db.h"

/** Keeps profile->sources for the profile with this id. Call it inside the profile's transaction. */
struct pdb_error *pdb_artifacts_put_profile(struct pdb_db *db, int64_t id, const struct pdb_profile *profile);
/** Removes the text that came with a profile, unless something else uses it. Call it before deleting its row. */
struct pdb_error *pdb_artifacts_remove_profile(struct pdb_db *db, int64_t id);
/** Unpacks every content and checks its digest and its users. Appends a sentence for each fault. */
struct pdb_error *pdb_artifacts_verify(struct pdb_db *db, struct pdb_arena *arena, pdb_strs *problems);
struct pdb_error *pdb_artifacts_count(struct pdb_db *db, int64_t *source_files, int64_t *binaries);
