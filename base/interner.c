#include "base/interner.h"

struct pdb_error *pdb_intern_str(struct pdb_arena *arena, struct pdb_str_interner *interner, struct pdb_str key,
                                 pdb_id *out)
{
    struct pdb_probe probe;
    PDB_TRY(pdb_index_probe(arena, &interner->index, pdb_hash_str(0, key), &probe));
    while (pdb_probe_next(&probe, out))
        if (pdb_str_equal(interner->keys.items[*out], key))
            return NULL;
    *out = (pdb_id)interner->keys.len;
    PDB_TRY(pdb_str_copy(arena, key, &key));
    PDB_TRY(PDB_VEC_PUSH(arena, &interner->keys, key));
    pdb_probe_insert(&probe, *out);
    return NULL;
}

pdb_id pdb_find_int(const struct pdb_int_interner *interner, uint64_t key)
{
    struct pdb_probe probe = pdb_index_search(&interner->index, pdb_hash_int(0, key));
    for (pdb_id id; pdb_probe_next(&probe, &id);)
        if (interner->keys.items[id] == key)
            return id;
    return PDB_NO_ID;
}

pdb_id pdb_find_str(const struct pdb_str_interner *interner, struct pdb_str key)
{
    struct pdb_probe probe = pdb_index_search(&interner->index, pdb_hash_str(0, key));
    for (pdb_id id; pdb_probe_next(&probe, &id);)
        if (pdb_str_equal(interner->keys.items[id], key))
            return id;
    return PDB_NO_ID;
}
