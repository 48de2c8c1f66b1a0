/* From the stack traces and threads of a JFR chunk to scopes and label sets. Each constant is resolved once. */
#pragma once

#include "store/ingest/jfr/value.h"
#include "store/ingest/stacks/builder.h"

/** The frame that last led down from a scope. Stacks mostly repeat one another from the root, and a frame with the same
 * bytes in the same chunk then needs no decoding and no look-up. */
struct pdb_jfr_step {
    uint64_t bytes[2];
    uint32_t chunk; /* Its number. */
    pdb_id child;
};

/** Start it as {.stacks}. */
struct pdb_jfr_frames {
    struct pdb_stack_builder *stacks;
    struct pdb_int_interner lines;      /* Function and line. The location's id is one more. */
    PDB_VEC(struct pdb_jfr_step) steps; /* By scope. */
    PDB_VEC(uint32_t) bounds;           /* Of the frames of one stack. */
    struct pdb_out name;
    size_t lost_stacks; /* Events whose stack is in no pool. */
};

/** The stack and the thread of an event. */
struct pdb_error *pdb_jfr_sample_of(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *event,
                                    struct pdb_sample *out);
