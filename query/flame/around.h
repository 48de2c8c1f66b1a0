/* Cuts stacks at one function, to draw its callees or its callers. Where it recurses, the outermost call counts, so no
 * sample counts twice. Stacks without it go. Both take linear time, and leave the arrays of the original as they are.
 */
#pragma once

#include "query/samples/stacks.h"

/** Each stack starts at the function. */
struct pdb_error *pdb_stacks_start_at(struct pdb_arena *arena, pdb_id name, struct pdb_stacks *stacks);
/** Each stack ends at the function. */
struct pdb_error *pdb_stacks_end_at(struct pdb_arena *arena, pdb_id name, struct pdb_stacks *stacks);
