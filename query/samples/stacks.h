/* A profile's stacks as a tree of printable names, for the outputs that know a frame by its name alone: flame graphs,
 * folded text and speedscope. Its order depends on the names only, never on how the profile was put together. */
#pragma once

#include "query/render/report.h"

/** What was measured, and what a --diff-base measured in the same place. */
struct pdb_sides {
    pdb_sum value, base;
};

struct pdb_stack {
    struct pdb_sides self;            /* Of the samples that end here. */
    pdb_id parent, name;              /* The parent's id is lower. */
    pdb_id first_child, next_sibling; /* In order of name; 0 for none. */
    uint32_t depth;
};

struct pdb_stacks {
    pdb_nodes names;                 /* One for each label, in byte order. */
    PDB_VEC(struct pdb_stack) items; /* Item 0 is the empty stack, which has no name. */
    uint32_t max_depth;
    bool has_base, has_negative;
};

/** Loads one metric of the sources, at the request's granularity. */
struct pdb_error *pdb_stacks_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *report,
                                  struct pdb_stacks *out);

static inline bool pdb_stack_has_samples(const struct pdb_stack *stack)
{
    return stack->self.value || stack->self.base;
}

/** For outputs that spell out each stack with samples: refuses too many frames. */
struct pdb_error *pdb_stacks_check_size(const struct pdb_stacks *stacks);

/** The name that such outputs give the empty stack, so that its cost is not lost. */
#define PDB_NO_STACK "[no stack]"

/** The stack after `id`, depth first; 0 after the last. A whole walk takes linear time. */
pdb_id pdb_stacks_next(const struct pdb_stacks *stacks, pdb_id id);
