/* The constants of one type in one chunk, by key. Looking them up is most of the reader's time, and that is spent
 * waiting for memory. So, unlike a pdb_index, the table holds the constants themselves, and neighbouring keys stay
 * neighbours. */
#pragma once

#include "base/hash.h"

struct pdb_jfr_constant {
    uint64_t key;
    uint32_t offset;          /* In the chunk; 0 in a free slot. */
    pdb_id resolved_plus_one; /* What the reader made of the value, once it has. */
};

/** It starts as {0}. */
struct pdb_jfr_pool {
    struct pdb_jfr_constant *slots;
    size_t len, cap; /* cap is 0 or a power of two. */
};

/** Makes room for `extra` more constants. */
struct pdb_error *pdb_jfr_pool_reserve(struct pdb_arena *arena, struct pdb_jfr_pool *pool, size_t extra);
/** Needs room. Of a key that repeats, the earliest in the chunk counts. */
void pdb_jfr_pool_add(struct pdb_jfr_pool *pool, struct pdb_jfr_constant constant);

/** The key's slot, or the free one that it would take. The steps are seeded, so no choice of keys makes the way long.
 */
static inline struct pdb_jfr_constant *pdb_jfr_pool_slot(const struct pdb_jfr_pool *pool, uint64_t key)
{
    for (uint64_t at = key + pdb_hash_int(0, key >> 16);; at += pdb_hash_int(1, key) | 1) {
        struct pdb_jfr_constant *slot = &pool->slots[at & (pool->cap - 1)];
        if (slot->key == key || !slot->offset)
            return slot;
    }
}

/** NULL if the key is not there. */
static inline struct pdb_jfr_constant *pdb_jfr_pool_find(const struct pdb_jfr_pool *pool, uint64_t key)
{
    struct pdb_jfr_constant *slot = pool->cap ? pdb_jfr_pool_slot(pool, key) : NULL;
    return slot && slot->offset ? slot : NULL;
}
