/* Small allocations are cut from shared chunks. A large one has a block to itself, so that it can grow in place or go
 * early. Under AddressSanitizer every allocation counts as large, so that overruns are seen. */
#include "base/arena.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/budget.h"

#ifdef __SANITIZE_ADDRESS__
enum { LARGE_SIZE = 1 };
#else
enum { LARGE_SIZE = 4096 };
#endif
enum { MIN_CHUNK_SIZE = 16 << 10, MAX_CHUNK_SIZE = 256 << 10, HUGE_SIZE = 4 << 20, ALIGNMENT = alignof(max_align_t) };

struct pdb_arena_block {
    struct pdb_arena_block *previous, *next;
    max_align_t data[];
};

struct pdb_arena_cleanup {
    struct pdb_arena_cleanup *next;
    void (*release)(void *);
    void *object;
};

static _Thread_local unsigned allocations_until_fault;

void pdb_arena_arm_fault(unsigned nth)
{
    allocations_until_fault = nth;
}

bool pdb_arena_disarm_fault(void)
{
    bool fired = allocations_until_fault == 0;
    allocations_until_fault = 0;
    return fired;
}

static struct pdb_arena_block *block_of(void *memory)
{
    return (struct pdb_arena_block *)((char *)memory - offsetof(struct pdb_arena_block, data));
}

static struct pdb_error *check_growth(const struct pdb_arena *arena, size_t extra)
{
    bool is_full = arena->limit && (extra > arena->limit || arena->size > arena->limit - extra);
    size_t passed = is_full ? arena->limit : pdb_budget_passed_by(extra);
    if (passed)
        return pdb_error_new(PDB_TOO_LARGE, "needs more than the limit of %zu MiB of memory", passed >> 20);
    if (extra > SIZE_MAX / 4 || (allocations_until_fault && --allocations_until_fault == 0))
        return pdb_error_no_memory();
    return NULL;
}

static void note_change(struct pdb_arena *arena, ptrdiff_t change)
{
    arena->size += (size_t)change;
    pdb_budget_count(change);
}

/** Points the neighbours at a block that is new or has moved. */
static void link_block(struct pdb_arena *arena, struct pdb_arena_block *block)
{
    *(block->previous ? &block->previous->next : &arena->blocks) = block;
    if (block->next)
        block->next->previous = block;
}

/** Faults and TLB misses otherwise make large tables cost more for each item than small ones. The advice covers all of
 * the block's mapping, which could not grow in place once split. */
static void ask_for_huge_pages(struct pdb_arena_block *block, size_t size)
{
    if (size < HUGE_SIZE)
        return;
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

static struct pdb_error *add_block(struct pdb_arena *arena, size_t size, bool zeroed, char **out)
{
    PDB_TRY(check_growth(arena, size));
    struct pdb_arena_block *block = zeroed ? calloc(1, sizeof *block + size) : malloc(sizeof *block + size);
    if (!block)
        return pdb_error_no_memory();
    ask_for_huge_pages(block, size);
    block->previous = NULL;
    block->next = arena->blocks;
    link_block(arena, block);
    note_change(arena, (ptrdiff_t)size);
    *out = (char *)block->data;
    return NULL;
}

static struct pdb_error *cut_from_chunk(struct pdb_arena *arena, size_t size, char **out)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t chunk_size = PDB_MIN(PDB_MAX(arena->size / 2, MIN_CHUNK_SIZE), MAX_CHUNK_SIZE);
        PDB_TRY(add_block(arena, chunk_size, false, &arena->next));
        arena->end = arena->next + chunk_size;
    }
    *out = arena->next;
    arena->next += size;
    return NULL;
}

static struct pdb_error *allocate(struct pdb_arena *arena, size_t count, size_t item_size, bool zeroed, void *out)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        return pdb_error_no_memory();
    char *memory = NULL;
    if (size >= LARGE_SIZE) {
        PDB_TRY(add_block(arena, size, zeroed, &memory));
    } else {
        PDB_TRY(cut_from_chunk(arena, size, &memory));
        if (zeroed)
            memset(memory, 0, size);
    }
    memcpy(out, &memory, sizeof memory);
    return NULL;
}

struct pdb_error *pdb_arena_alloc(struct pdb_arena *arena, size_t count, size_t item_size, void *out)
{
    return allocate(arena, count, item_size, true, out);
}

struct pdb_error *pdb_arena_alloc_raw(struct pdb_arena *arena, size_t count, size_t item_size, void *out)
{
    return allocate(arena, count, item_size, false, out);
}

struct pdb_error *pdb_arena_copy(struct pdb_arena *arena, const void *items, size_t count, size_t item_size, void *out)
{
    void *copy = NULL;
    PDB_TRY(allocate(arena, count, item_size, false, &copy));
    if (count)
        memcpy(copy, items, count * item_size);
    memcpy(out, &copy, sizeof copy);
    return NULL;
}

struct pdb_error *pdb_arena_grow(struct pdb_arena *arena, void *memory, size_t old_size, size_t new_size)
{
    void *old, *grown = NULL;
    memcpy(&old, memory, sizeof old);
    if (old_size < LARGE_SIZE) {
        PDB_TRY(allocate(arena, new_size, 1, false, &grown));
        if (old_size)
            memcpy(grown, old, old_size);
    } else {
        PDB_TRY(check_growth(arena, new_size - old_size));
        struct pdb_arena_block *block = realloc(block_of(old), sizeof *block + new_size);
        if (!block)
            return pdb_error_no_memory();
        ask_for_huge_pages(block, new_size);
        link_block(arena, block);
        note_change(arena, (ptrdiff_t)(new_size - old_size));
        grown = block->data;
    }
    memcpy(memory, &grown, sizeof grown);
    return NULL;
}

void pdb_arena_discard(struct pdb_arena *arena, void *memory, size_t size)
{
    if (size < LARGE_SIZE)
        return;
    struct pdb_arena_block *block = block_of(memory);
    *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    note_change(arena, -(ptrdiff_t)size);
    free(block);
}

struct pdb_error *pdb_arena_defer(struct pdb_arena *arena, void (*release)(void *), void *object)
{
    struct pdb_arena_cleanup *cleanup = NULL;
    struct pdb_error *err = PDB_NEW(arena, 1, &cleanup);
    if (err) {
        release(object);
        return err;
    }
    *cleanup = (struct pdb_arena_cleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
    return NULL;
}

void pdb_arena_release(struct pdb_arena *arena)
{
    for (struct pdb_arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    for (struct pdb_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    pdb_budget_count(-(ptrdiff_t)arena->size);
    *arena = (struct pdb_arena){.limit = arena->limit};
}
