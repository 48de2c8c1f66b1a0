#include "store/ingest/jfr/pool.h"

struct pdb_error *pdb_jfr_pool_reserve(struct pdb_arena *arena, struct pdb_jfr_pool *pool, size_t extra)
{
    struct pdb_jfr_pool grown = {.cap = PDB_MAX(pool->cap, 4)};
    while (grown.cap / 4 * 3 < pool->len + extra)
        grown.cap *= 2;
    if (grown.cap == pool->cap)
        return NULL;
    PDB_TRY(PDB_NEW(arena, grown.cap, &grown.slots));
    for (size_t i = 0; i < pool->cap; i++)
        if (pool->slots[i].offset)
            pdb_jfr_pool_add(&grown, pool->slots[i]);
    pdb_arena_discard(arena, pool->slots, pool->cap * sizeof *pool->slots);
    *pool = grown;
    return NULL;
}

void pdb_jfr_pool_add(struct pdb_jfr_pool *pool, struct pdb_jfr_constant constant)
{
    struct pdb_jfr_constant *slot = pdb_jfr_pool_slot(pool, constant.key);
    pool->len += !slot->offset;
    if (!slot->offset || constant.offset < slot->offset)
        *slot = constant;
}
