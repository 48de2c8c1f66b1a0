#include "base/hash.h"

#include <sys/random.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MIN_SLOTS = 16 };

uint64_t pdb_hash_seed;

/** A secret seed keeps an input from being made of keys that collide. */
__attribute__((constructor)) static void choose_seed(void)
{
    if (getrandom(&pdb_hash_seed, sizeof pdb_hash_seed, GRND_NONBLOCK) < 0)
        pdb_hash_seed = (uint64_t)time(NULL) ^ (uintptr_t)&pdb_hash_seed;
}

uint64_t pdb_hash_str(uint64_t hash, struct pdb_str str)
{
    return XXH3_64bits_withSeed(str.data, str.len, hash ^ pdb_hash_seed);
}

struct pdb_error *pdb_index_reserve(struct pdb_arena *arena, struct pdb_index *index, size_t extra)
{
    if (extra >= INT32_MAX - index->len)
        return pdb_error_new(PDB_TOO_LARGE, "more than %d entries in one table", INT32_MAX);
    size_t cap = PDB_MAX(index->cap, MIN_SLOTS);
    while (cap < 2 * (index->len + extra))
        cap *= 2;
    if (cap == index->cap)
        return NULL;

    struct pdb_slot *slots;
    PDB_TRY(PDB_NEW(arena, cap, &slots));
    for (size_t i = 0; i < index->cap; i++) {
        if (!index->slots[i].id_plus_one)
            continue;
        size_t at = index->slots[i].hash & (cap - 1);
        while (slots[at].id_plus_one)
            at = (at + 1) & (cap - 1);
        slots[at] = index->slots[i];
    }
    pdb_arena_discard(arena, index->slots, index->cap * sizeof *slots);
    index->slots = slots;
    index->cap = cap;
    return NULL;
}
