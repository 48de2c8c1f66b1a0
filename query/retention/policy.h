/* What to keep: the options that `prune` and `serve` share. */
#pragma once

#include "query/option.h"
#include "query/select/selector.h"

struct pdb_keep {
    struct pdb_str text;
    pdb_selector selector;
};
typedef PDB_VEC(struct pdb_keep) pdb_keeps;

struct pdb_policy {
    int64_t max_age, max_size; /* 0 for no limit. */
    pdb_keeps keeps;
};

extern const struct pdb_option_group pdb_policy_group; /* struct pdb_policy */

static inline bool pdb_policy_has_limit(const struct pdb_policy *policy)
{
    return policy->max_age || policy->max_size;
}

struct pdb_error *pdb_keeps_test(const pdb_keeps *keeps, struct pdb_labels labels, bool *is_kept);
