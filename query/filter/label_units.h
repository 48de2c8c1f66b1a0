/* The unit of a numeric label: the first that the profile gives its key; else "bytes" for the keys "request" and
 * "alignment"; else the key itself. */
#pragma once

#include "base/interner.h"
#include "schema/profile.h"

/** Start it as {.profile = profile}. The first question reads every label set, and answers for all keys. */
struct pdb_label_units {
    const struct pdb_profile *profile;
    size_t sets_read;
    bool are_mixed; /* Some key has been seen with two units. */
    struct pdb_str_interner keys;
    pdb_strs units; /* By key. */
};

struct pdb_error *pdb_label_units_find(struct pdb_label_units *units, struct pdb_str key, struct pdb_str *out);
