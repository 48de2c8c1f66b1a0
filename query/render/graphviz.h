/* Lays out DOT text with Graphviz, as a child process with a deadline. */
#pragma once

#include "base/out.h"

/** Writes the graph in a format that `dot -T` knows, such as "svg" or "png". */
struct pdb_error *pdb_graphviz_render(struct pdb_arena *arena, struct pdb_str dot, const char *format,
                                      struct pdb_out *out);
