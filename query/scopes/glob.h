/* Glob patterns, as hpcviewer's filters spell them: * ? [a-z] [!a] {a,b}, and \ to quote. */
#pragma once

#include "base/regex.h"

/** Gives a regular expression that matches the same whole strings. A bad pattern is PDB_USAGE. */
struct pdb_error *pdb_glob_compile(struct pdb_arena *arena, struct pdb_str glob, struct pdb_regex **out);
