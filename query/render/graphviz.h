/* Lays out DOT text with Graphviz, as a child process with a deadline. */
#pragma once

#include "base/out.h"

/** Writes the graph in a format that `dot -T` knows, such as "svg" or "png". The timeout is in nanoseconds, or 0
 * for a minute; passing it is PDB_TOO_LARGE. */
struct pdb_error *pdb_graphviz_render(struct pdb_arena *arena, struct pdb_str dot, const char *format, int64_t timeout,
                                      struct pdb_out *out);
