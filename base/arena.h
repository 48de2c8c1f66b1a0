/* Arenas. Things that die together (one import, one query) share an arena, and so do the containers that hold them:
 * nothing has a destructor of its own. An arena starts as {0} and belongs to one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct pdb_arena {
    size_t limit; /* Bytes past which allocation fails with PDB_TOO_LARGE; 0 for none. */
    size_t size;  /* Bytes taken from the system. */
    char *next, *end;
    struct pdb_arena_block *blocks;
    struct pdb_arena_cleanup *cleanups;
};

/** Stores in *(void **)out room for count items: zeroed, aligned for any type, and not NULL even for none. */
struct pdb_error *pdb_arena_alloc(struct pdb_arena *arena, size_t count, size_t item_size, void *out);
/** The same without zeroing, for memory that is about to be overwritten. */
struct pdb_error *pdb_arena_alloc_raw(struct pdb_arena *arena, size_t count, size_t item_size, void *out);
/** Typed form: PDB_NEW(arena, 3, &nodes) points nodes at three zeroed items. */
#define PDB_NEW(arena, count, out) pdb_arena_alloc((arena), (count), sizeof **(out), (out))
/** Points *out at a copy of count items. */
#define PDB_COPY(arena, items, count, out) pdb_arena_copy((arena), (items), (count), sizeof *(items), (out))
struct pdb_error *pdb_arena_copy(struct pdb_arena *arena, const void *items, size_t count, size_t item_size, void *out);

/** Grows *(void **)memory, an allocation of exactly old_size bytes or NULL. A large one leaves no copy behind. */
struct pdb_error *pdb_arena_grow(struct pdb_arena *arena, void *memory, size_t old_size, size_t new_size);
/** Gives a large allocation of exactly this size back early; a small one stays until the arena goes. */
void pdb_arena_discard(struct pdb_arena *arena, void *memory, size_t size);

/** Calls release(object) when the arena goes, last in first out; on failure, at once. For libraries' objects. */
struct pdb_error *pdb_arena_defer(struct pdb_arena *arena, void (*release)(void *), void *object);
/** Frees everything. The arena keeps its limit and can be used again. */
void pdb_arena_release(struct pdb_arena *arena);

/** For tests: the nth allocation that this thread asks of the system from now on fails. */
void pdb_arena_arm_fault(unsigned nth);
/** Tells whether the armed fault fired. */
bool pdb_arena_disarm_fault(void);
