/* A profile's stacks as a tree of printable names, for the outputs that know a frame by its name alone: flame graphs,
 * folded text and speedscope. Its shape depends on the names only, never on how the profile was put together. */
#pragma once

#include "query/report/report.h"

/** What was measured, and what a --diff-base measured in the same place. */
struct pdb_sides {
    pdb_sum value, base;
};

struct pdb_stack {
    pdb_id parent, name;              /* The parent's id is lower. */
    pdb_id first_child, next_sibling; /* 0 for none; in no particular order until pdb_stacks_sort. */
    pdb_id self;                      /* An index into `selves`; 0 if no sample ends here, as in most stacks. */
    uint32_t depth;
};

struct pdb_stacks {
    pdb_nodes names;                  /* One for each label, in byte order. */
    PDB_VEC(struct pdb_stack) items;  /* Item 0 is the empty stack, which has no name. */
    PDB_VEC(struct pdb_sides) selves; /* The sums of the samples that end at one stack. Item 0 is zeros. */
    uint32_t max_depth;
    bool has_base, has_negative;
};

/** Loads one metric of the sources, at the request's granularity. */
struct pdb_error *pdb_stacks_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *report,
                                  struct pdb_stacks *out);

static inline struct pdb_sides pdb_stacks_self(const struct pdb_stacks *stacks, pdb_id id)
{
    return stacks->selves.items[stacks->items.items[id].self];
}

/** False also where samples cancel. */
static inline bool pdb_stacks_has_cost(const struct pdb_stacks *stacks, pdb_id id)
{
    return pdb_stacks_self(stacks, id).value || pdb_stacks_self(stacks, id).base;
}

/** Puts every stack's children in order of name. */
struct pdb_error *pdb_stacks_sort(struct pdb_arena *arena, struct pdb_stacks *stacks);

/** For outputs that spell out each stack with samples: refuses too many frames. */
struct pdb_error *pdb_stacks_check_size(const struct pdb_stacks *stacks);

/** The name that such outputs give the empty stack, so that its cost is not lost. */
#define PDB_NO_STACK "[no stack]"

/** The stack after `id`, depth first; 0 after the last. A whole walk takes linear time. */
pdb_id pdb_stacks_next(const struct pdb_stacks *stacks, pdb_id id);
