/* Hashing, and the one hash table. Hashes are seeded per process, so never store one, and sort before printing. */
#pragma once

#include "base/str.h"

/** An index into one of our arrays. */
typedef uint32_t pdb_id;
typedef PDB_VEC(pdb_id) pdb_ids;
#define PDB_NO_ID UINT32_MAX

extern uint64_t pdb_hash_seed;

/* Both add to a running hash, which starts as 0. */
uint64_t pdb_hash_str(uint64_t hash, struct pdb_str str);
static inline uint64_t pdb_hash_int(uint64_t hash, uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ value ^ pdb_hash_seed) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* An index finds items of an array that its owner keeps. It holds no keys, so the owner compares them:
 *
 *     PDB_TRY(pdb_index_probe(arena, &index, hash, &probe));
 *     while (pdb_probe_next(&probe, &id))
 *         if (equal(&items[id], key))
 *             return ...;
 *     pdb_probe_insert(&probe, new_id);
 */
struct pdb_index {
    struct pdb_slot {
        uint32_t hash, id_plus_one;
    } * slots;
    size_t len, cap; /* cap is 0 or a power of two. */
};

struct pdb_probe {
    struct pdb_index *index;
    size_t at;
    uint32_t hash;
};

/** Makes room for `extra` more ids. */
struct pdb_error *pdb_index_reserve(struct pdb_arena *arena, struct pdb_index *index, size_t extra);

/** Starts a search that will not insert. */
static inline struct pdb_probe pdb_index_search(const struct pdb_index *index, uint64_t hash)
{
    return (struct pdb_probe){(struct pdb_index *)index, (uint32_t)hash & (index->cap - 1), (uint32_t)hash};
}

/** Starts a search that may end in one insertion. */
static inline struct pdb_error *pdb_index_probe(struct pdb_arena *arena, struct pdb_index *index, uint64_t hash,
                                                struct pdb_probe *out)
{
    if (2 * index->len >= index->cap)
        PDB_TRY(pdb_index_reserve(arena, index, 1));
    *out = pdb_index_search(index, hash);
    return NULL;
}

/** Gives the next id whose hash fits. */
static inline bool pdb_probe_next(struct pdb_probe *probe, pdb_id *out)
{
    while (probe->index->cap && probe->index->slots[probe->at].id_plus_one) {
        struct pdb_slot slot = probe->index->slots[probe->at];
        probe->at = (probe->at + 1) & (probe->index->cap - 1);
        if (slot.hash == probe->hash) {
            *out = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

/** Valid once pdb_probe_next has returned false. */
static inline void pdb_probe_insert(const struct pdb_probe *probe, pdb_id id)
{
    probe->index->slots[probe->at] = (struct pdb_slot){probe->hash, id + 1};
    probe->index->len++;
}
