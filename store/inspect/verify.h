/* Reads all that a database holds and checks it. Damage is reported, and the check goes on. */
#pragma once

#include "store/store.h"

typedef PDB_VEC(int64_t) pdb_profile_ids;

struct pdb_problem {
    struct pdb_str message;
    pdb_profile_ids profiles; /* Those that cannot be trusted because of it, rising. */
};

/** Start it as {.store, .arena, .on_progress, .is_cancelled, .target}. */
struct pdb_verification {
    struct pdb_store *store;
    struct pdb_arena *arena;
    /** Called after each block; an error ends the check. */
    struct pdb_error *(*on_progress)(const struct pdb_verification *check);
    /** Asked by another thread, during the checks that SQLite makes in one go. May be NULL. */
    bool (*is_cancelled)(const struct pdb_verification *check);
    void *target;

    int64_t expected_profiles;
    int64_t profiles, rollups; /* Checked so far. */
    PDB_VEC(struct pdb_problem) problems;
};

/** Fails only if it cannot go on, as when it is cancelled. */
struct pdb_error *pdb_store_verify(struct pdb_verification *check);
