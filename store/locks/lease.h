/* Leases let the daemons of a cluster share out work: a key is held by one of them at a time. They are PostgreSQL's
 * advisory locks, on a connection of their own, so they end with their holder and with the primary.
 *
 * For one thread at a time. Every call may wait for the server, and none waits for another holder. */
#pragma once

#include "base/str.h"

/** Start it with the first two members. */
struct pdb_leases {
    const char *location; /* Of a cluster. */
    int64_t lapse;        /* The server ends the leases of a holder that has made no call for so long. */
    struct pdb_db *db;
    int64_t group;
};

/** The holders in a group, by numbers that last as long as their connections. */
struct pdb_members {
    PDB_VEC(int64_t) all;
    int64_t self;
};

/** Connects if need be, moves to the group, and lists it. Success shows that no lease was lost since the last call. */
struct pdb_error *pdb_leases_meet(struct pdb_leases *leases, struct pdb_arena *arena, int64_t group,
                                  struct pdb_members *out);
/** After a meeting, for a key that is not held yet. */
struct pdb_error *pdb_lease_take(struct pdb_leases *leases, int64_t key, bool *is_taken);
struct pdb_error *pdb_lease_release(struct pdb_leases *leases, int64_t key);
/** Gives up every lease, and the group. Call it after any failure. The next meeting starts anew. */
void pdb_leases_drop(struct pdb_leases *leases);
