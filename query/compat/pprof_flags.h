/* pprof's command line, for scripts that were written for it. */
#pragma once

#include "base/str.h"

/** Turns the words after "pprof" into a command line of ours, which starts with the name of another command. */
struct pdb_error *pdb_pprof_translate(struct pdb_arena *arena, const pdb_strs *words, pdb_strs *out);
