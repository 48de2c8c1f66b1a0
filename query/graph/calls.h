/* Recursion in a tree of calls. Only the outermost calls of a function add to its cum, so a stack counts once. */
#pragma once

#include "base/hash.h"

/** A path of functions. A parent's id is below its children's; call 0 is the root. */
struct pdb_call {
    pdb_id parent, function;
};

/** Marks the calls that have no call of the same function above them. The function PDB_NO_ID is never marked. */
struct pdb_error *pdb_calls_mark_outermost(const struct pdb_call *calls, size_t count, size_t functions, bool *out);
