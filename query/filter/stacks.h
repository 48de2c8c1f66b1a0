/* The filters that look at stacks. Each is one pass over the scopes, so its cost does not grow with their depth. */
#pragma once

#include "base/regex.h"
#include "schema/profile.h"

/** Changes the profile in place, and sets *matched if the pattern matches anything. */
typedef struct pdb_error *pdb_stack_filter(struct pdb_profile *profile, struct pdb_regex *regex, bool *matched);

/* A line matches by its function's name or file, and a location by any line or by its mapping's file. Samples with
 * empty stacks go. */
pdb_stack_filter pdb_stacks_focus;
pdb_stack_filter pdb_stacks_ignore;
pdb_stack_filter pdb_stacks_hide;
pdb_stack_filter pdb_stacks_show;
pdb_stack_filter pdb_stacks_show_from;

/* This one tests function names, less their parameters, and keeps every sample. */
pdb_stack_filter pdb_stacks_prune_from;
