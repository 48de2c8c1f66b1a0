/* Ids sorted into buckets in linear time: the children of each node, the instances at each node, the samples of each
 * rank. */
#pragma once

#include "base/hash.h"

struct pdb_groups {
    pdb_id *starts; /* Group g is members[starts[g]] up to members[starts[g + 1]]. */
    pdb_id *members;
    size_t count;
};

/** Puts each index below `count` in the group that its key names, in rising order; PDB_NO_ID names none. Keys lie
 * `stride` bytes apart, so they can be a field of an array's items. */
struct pdb_error *pdb_groups_build(struct pdb_arena *arena, const pdb_id *keys, size_t stride, size_t count,
                                   size_t group_count, struct pdb_groups *out);
/** Sorts each group's members. */
void pdb_groups_sort(struct pdb_groups *groups, int (*compare)(const void *, const void *, void *),
                     const void *context);
/** For groups that are the children of a tree's nodes: node 0 and all below it, depth first. */
struct pdb_error *pdb_groups_preorder(struct pdb_arena *arena, const struct pdb_groups *children, pdb_ids *out);

static inline const pdb_id *pdb_group_members(const struct pdb_groups *groups, size_t group)
{
    return groups->members + groups->starts[group];
}

static inline size_t pdb_group_size(const struct pdb_groups *groups, size_t group)
{
    return groups->starts[group + 1] - groups->starts[group];
}
