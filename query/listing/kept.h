/* Finds source text that is kept: inside the profile, or in a stored set whose selector matches the profile's labels.
 */
#pragma once

#include "base/interner.h"
#include "query/listing/choice.h"
#include "query/select/selector.h"

struct pdb_kept_set {
    int64_t id;
    pdb_selector selector;
};

/** Start it as {.context = context}. */
struct pdb_kept_sources {
    struct pdb_context *context;
    bool is_open;
    struct pdb_store *store;           /* NULL without a database. */
    PDB_VEC(struct pdb_kept_set) sets; /* In order of preference. */
    struct pdb_int_interner content_ids;
    pdb_strs contents;
};

/** `found` is false if no kept file fits; out->remark may then still say why. */
struct pdb_error *pdb_kept_sources_find(struct pdb_kept_sources *kept, const struct pdb_source_owner *owner,
                                        struct pdb_wanted_source wanted, struct pdb_found_source *out, bool *found);
struct pdb_error *pdb_kept_sources_hash(struct pdb_kept_sources *kept, struct pdb_labels labels, uint64_t *out);
