/* The writer's lock: a file beside the database, which the kernel unlocks when its holder dies. */
#pragma once

#include "base/str.h"

/** Gives a descriptor that holds the lock until it is closed, or -1 if the lock is taken. */
struct pdb_error *pdb_lock_take(const char *database, int *out);
struct pdb_error *pdb_lock_announce(int lock, struct pdb_str address);
/** What the present holder announced; empty if nothing. */
struct pdb_error *pdb_lock_read_address(struct pdb_arena *arena, const char *database, struct pdb_str *out);
