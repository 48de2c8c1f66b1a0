/* Says what was removed. */
#pragma once

#include "base/json.h"
#include "store/retention/removal.h"

/** As JSON keys and labels of metrics: "profiles", "source_sets". */
const char *pdb_item_kind_key(enum pdb_item_kind kind);
bool pdb_removed_is_empty(const struct pdb_removed *removed);
/** Such as "0 profiles" or "12 profiles, 1 compiler dump and 2 binaries". */
void pdb_removed_write_text(struct pdb_out *out, const struct pdb_removed *removed);
struct pdb_error *pdb_removed_text(struct pdb_arena *arena, const struct pdb_removed *removed, struct pdb_str *out);
/** Adds a member for each kind to the open object. */
void pdb_removed_write_json(struct pdb_json *json, const struct pdb_removed *removed);
struct pdb_short_text pdb_size_text(int64_t bytes);
/** Adds to an error what had been removed before it, if anything. */
struct pdb_error *pdb_error_after_removing(struct pdb_error *err, const struct pdb_removed *removed);
