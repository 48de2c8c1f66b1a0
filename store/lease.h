/* Leases share out background work among the daemons of a cluster: a name is held by one of them at a time. They are
 * PostgreSQL's advisory locks, on a connection of their own, so they end with their holder and with the primary. A
 * holder learns of that only when it next asks, so the work must do no harm if two overlap for a moment.
 *
 * A SQLite file has one writer, who is granted every lease. Any thread may call these, and they may wait for the
 * server. */
#pragma once

#include "base/str.h"

struct pdb_leases;

/** Connects on first use, and again after a failure. Unless `lapse` is 0, the server ends all the leases of a holder
 * that has made no call for so many nanoseconds. */
struct pdb_error *pdb_leases_open(const char *location, int64_t lapse, struct pdb_leases **out);
/** Releases them all. */
void pdb_leases_close(struct pdb_leases *leases);

/** Takes the lease if it is free, or makes sure that it is still ours. Never waits for another holder. After a failure,
 * which is PDB_UNAVAILABLE while there is no primary, no lease is held. */
struct pdb_error *pdb_lease_hold(struct pdb_leases *leases, struct pdb_str name, bool *is_held);
/** Does nothing if the lease is not ours. */
void pdb_lease_release(struct pdb_leases *leases, struct pdb_str name);
