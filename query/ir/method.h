/* Chooses graphs by the methods that they compile, inlined ones included. */
#pragma once

#include "query/ir/walk.h"

/** Tells whether the graph's groups, or the stack of one of its nodes, name such a method. A NULL pattern takes all. */
struct pdb_error *pdb_ir_has_method(const struct pdb_ir_entry *entry, struct pdb_regex *pattern, bool *out);
