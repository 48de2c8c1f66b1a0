/* Which source sets, binaries and findings are in use, and until when. No row records that: selectors tie sources and
 * findings to series, and build ids and names tie binaries to profiles. In doubt, a thing counts as used. */
#pragma once

#include "query/retention/policy.h"
#include "store/retention/items.h"

struct pdb_dependant {
    struct pdb_item item; /* Its time is when it was added. */
    bool is_used;
    int64_t last_use; /* The start of its newest user; INT64_MAX if one is kept. */
};

/** Start it as {0}. */
struct pdb_census {
    struct pdb_arena arena;
    bool is_taken;
    PDB_VEC(struct pdb_dependant) dependants; /* By kind, then by id. */
};

struct pdb_error *pdb_census_take(struct pdb_store *store, const pdb_keeps *keeps, struct pdb_census *census);
bool pdb_census_was_used(const struct pdb_census *census, const struct pdb_item *item);
void pdb_census_release(struct pdb_census *census);

/** Appends the text of each selector that matches nothing that is stored. */
struct pdb_error *pdb_keeps_find_idle(struct pdb_store *store, struct pdb_arena *arena, const pdb_keeps *keeps,
                                      pdb_strs *out);
