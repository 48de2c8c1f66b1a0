/* Applies a policy, oldest first, in steps between which anything else may run. Each step leaves the database whole, so
 * a pruning may be given up at any point.
 *
 * These functions take snapshots of the store for themselves. They end the one that it is in, and leave it in none. */
#pragma once

#include "base/interner.h"
#include "query/retention/census.h"
#include "query/retention/removed.h"

/** Start it as {.policy, .writer, .now, .is_thorough}. */
struct pdb_pruning {
    const struct pdb_policy *policy;
    struct pdb_writer *writer; /* NULL for a dry run, whose sizes are estimates. */
    int64_t now;
    /* Looks for dependants without a user even if it removes no user, and replaces the rollups that it has dropped. */
    bool is_thorough;

    bool is_done;
    struct pdb_removed removed;
    int64_t size_before, size; /* As --max-size counts. */

    struct pdb_arena arena;
    bool has_begun, has_passed_any, owes_rollups;
    struct pdb_item passed; /* The last profile or dump that was removed or spared. */
    int64_t horizon;        /* What is not kept is gone up to this time. */
    struct pdb_int_interner series;
    PDB_VEC(bool) is_series_kept;
    struct pdb_census census; /* From before the removal of any last user. */
    double bytes_per_weight;  /* Of a dry run. */
};

struct pdb_error *pdb_pruning_step(struct pdb_pruning *pruning, struct pdb_store *store);
void pdb_pruning_release(struct pdb_pruning *pruning);

static inline bool pdb_pruning_is_too_large(const struct pdb_pruning *pruning)
{
    return pruning->policy->max_size && pruning->size > pruning->policy->max_size;
}

/** Removes these profiles and dumps, and then what they were the last to use. */
struct pdb_error *pdb_remove_with_dependants(struct pdb_store *store, struct pdb_writer *writer, const pdb_items *items,
                                             struct pdb_removed *removed);
