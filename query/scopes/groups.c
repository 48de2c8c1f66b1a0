#include "query/scopes/groups.h"

static pdb_id key_at(const pdb_id *keys, size_t stride, size_t index)
{
    return keys[index * (stride / sizeof *keys)];
}

struct pdb_error *pdb_groups_build(struct pdb_arena *arena, const pdb_id *keys, size_t stride, size_t count,
                                   size_t group_count, struct pdb_groups *out)
{
    out->count = group_count;
    PDB_TRY(PDB_NEW(arena, group_count + 1, &out->starts));
    PDB_TRY(PDB_NEW(arena, count, &out->members));
    for (size_t i = 0; i < count; i++)
        if (key_at(keys, stride, i) != PDB_NO_ID)
            out->starts[key_at(keys, stride, i)]++;
    for (size_t group = 0; group < group_count; group++)
        out->starts[group + 1] += out->starts[group];
    for (size_t i = count; i-- > 0;)
        if (key_at(keys, stride, i) != PDB_NO_ID)
            out->members[--out->starts[key_at(keys, stride, i)]] = (pdb_id)i;
    return NULL;
}

void pdb_groups_sort(struct pdb_groups *groups, int (*compare)(const void *, const void *, void *), const void *context)
{
    for (size_t group = 0; group < groups->count; group++)
        if (pdb_group_size(groups, group) > 1)
            PDB_SORT(groups->members + groups->starts[group], pdb_group_size(groups, group), compare, context);
}

struct pdb_error *pdb_groups_preorder(struct pdb_arena *arena, const struct pdb_groups *children, pdb_ids *out)
{
    pdb_ids pending = {0};
    *out = (pdb_ids){0};
    PDB_TRY(PDB_VEC_RESERVE(arena, out, children->count));
    PDB_TRY(PDB_VEC_PUSH(arena, &pending, 0));
    while (pending.len) {
        pdb_id node = pending.items[--pending.len];
        out->items[out->len++] = node;
        for (size_t i = pdb_group_size(children, node); i-- > 0;)
            PDB_TRY(PDB_VEC_PUSH(arena, &pending, pdb_group_members(children, node)[i]));
    }
    return NULL;
}
