/* Interners number distinct keys 0, 1, 2... in order of arrival. With an array beside it, an interner is a map: a key
 * is new exactly when its id equals the array's length. Both start as {0}. */
#pragma once

#include "base/hash.h"

struct pdb_int_interner {
    PDB_VEC(uint64_t) keys;
    struct pdb_index index;
};

struct pdb_str_interner {
    pdb_strs keys; /* Copies. */
    struct pdb_index index;
};

/** One integer key for two ids. */
static inline uint64_t pdb_id_pair(pdb_id high, pdb_id low)
{
    return (uint64_t)high << 32 | low;
}

static inline struct pdb_error *pdb_intern_int(struct pdb_arena *arena, struct pdb_int_interner *interner, uint64_t key,
                                               pdb_id *out)
{
    struct pdb_probe probe;
    PDB_TRY(pdb_index_probe(arena, &interner->index, pdb_hash_int(0, key), &probe));
    while (pdb_probe_next(&probe, out))
        if (interner->keys.items[*out] == key)
            return NULL;
    *out = (pdb_id)interner->keys.len;
    PDB_TRY(PDB_VEC_PUSH(arena, &interner->keys, key));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

struct pdb_error *pdb_intern_str(struct pdb_arena *arena, struct pdb_str_interner *interner, struct pdb_str key,
                                 pdb_id *out);

/* These give PDB_NO_ID for a key that was never interned. */
pdb_id pdb_find_int(const struct pdb_int_interner *interner, uint64_t key);
pdb_id pdb_find_str(const struct pdb_str_interner *interner, struct pdb_str key);
