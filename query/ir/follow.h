/* Follows one node through the phases of each compilation that a walk passes. */
#pragma once

#include "query/ir/walk.h"

struct pdb_ir_event {
    const char *what;            /* "appears", "changes" or "goes"; NULL if nothing happens to the node. */
    struct pdb_str label, class; /* Of the node, as it is or last was. */
    pdb_strs changes;
};

/** Start it as {.node}. */
struct pdb_ir_follower {
    int64_t node;
    struct pdb_arena arena; /* For one dump. */
    struct pdb_terms terms;
    pdb_ids states; /* By graph: the node's term, or 0. */
};

/** Call it for every graph of a walk. The event lives in arena. */
struct pdb_error *pdb_ir_follow(struct pdb_ir_follower *follower, const struct pdb_ir_entry *entry,
                                struct pdb_arena *arena, struct pdb_ir_event *out);
void pdb_ir_follower_release(struct pdb_ir_follower *follower);
