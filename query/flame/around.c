#include "query/flame/around.h"

#include "base/interner.h"

static struct pdb_error *add_self(struct pdb_arena *arena, struct pdb_stacks *stacks, pdb_id id, struct pdb_sides cost)
{
    pdb_id *self = &stacks->items.items[id].self;
    if (!*self) {
        *self = (pdb_id)stacks->selves.len;
        PDB_TRY(PDB_VEC_PUSH(arena, &stacks->selves, (struct pdb_sides){0}));
    }
    stacks->selves.items[*self].value += cost.value;
    stacks->selves.items[*self].base += cost.base;
    return NULL;
}

struct pdb_error *pdb_stacks_start_at(struct pdb_arena *arena, pdb_id name, struct pdb_stacks *stacks)
{
    const struct pdb_stacks whole = *stacks;
    *stacks = (struct pdb_stacks){.names = whole.names, .has_base = whole.has_base, .has_negative = whole.has_negative};
    PDB_TRY(PDB_VEC_RESIZE(arena, &stacks->items, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &stacks->selves, 1));
    struct pdb_int_interner paths = {0};
    pdb_id *cut; /* By stack of the whole: what it becomes, or 0. */
    PDB_TRY(PDB_NEW(arena, whole.items.len, &cut));
    for (pdb_id id = 1; id < whole.items.len; id++) {
        const struct pdb_stack *stack = &whole.items.items[id];
        pdb_id parent = cut[stack->parent], path;
        if (!parent && stack->name != name)
            continue;
        PDB_TRY(pdb_intern_int(arena, &paths, pdb_id_pair(parent, stack->name), &path));
        cut[id] = path + 1;
        if (cut[id] == stacks->items.len) {
            const struct pdb_stack *above = &stacks->items.items[parent];
            struct pdb_stack added = {parent, stack->name, .next_sibling = above->first_child,
                                      .depth = above->depth + 1};
            PDB_TRY(PDB_VEC_PUSH(arena, &stacks->items, added));
            stacks->items.items[parent].first_child = cut[id];
            stacks->max_depth = PDB_MAX(stacks->max_depth, added.depth);
        }
        if (stack->self)
            PDB_TRY(add_self(arena, stacks, cut[id], pdb_stacks_self(&whole, id)));
    }
    return NULL;
}

struct pdb_error *pdb_stacks_end_at(struct pdb_arena *arena, pdb_id name, struct pdb_stacks *stacks)
{
    const struct pdb_stacks whole = *stacks;
    PDB_TRY(PDB_VEC_CLONE(arena, &stacks->items));
    memset(&stacks->selves, 0, sizeof stacks->selves);
    PDB_TRY(PDB_VEC_RESIZE(arena, &stacks->selves, 1));
    pdb_id *outermost; /* By stack: the first call of the function in it, or 0. */
    PDB_TRY(PDB_NEW(arena, whole.items.len, &outermost));
    for (pdb_id id = 0; id < whole.items.len; id++) {
        const struct pdb_stack *stack = &whole.items.items[id];
        stacks->items.items[id].self = 0;
        outermost[id] = outermost[stack->parent] || stack->name != name ? outermost[stack->parent] : id;
        if (outermost[id] && stack->self)
            PDB_TRY(add_self(arena, stacks, outermost[id], pdb_stacks_self(&whole, id)));
    }
    return NULL;
}
