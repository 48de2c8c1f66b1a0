/* From the stack traces and threads of a JFR chunk to scopes and label sets. Each constant is resolved once. */
#pragma once

#include "store/ingest/jfr/value.h"
#include "store/ingest/stacks/builder.h"

/** Start it as {.stacks}. */
struct pdb_jfr_frames {
    struct pdb_stacks *stacks;
    struct pdb_int_interner lines; /* Function and line. The location's id is one more. */
    pdb_ids path;
    struct pdb_out name;
    size_t lost_stacks; /* Events whose stack is in no pool. */
};

/** The stack and the thread of an event. */
struct pdb_error *pdb_jfr_sample_of(struct pdb_jfr_frames *frames, const struct pdb_jfr_object *event,
                                    struct pdb_sample *out);
