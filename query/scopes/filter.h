/* Scope filters. They remove scopes from the tree and give their own costs to the nearest scope that stays, so the
 * total and every remaining inclusive value keep their values. */
#pragma once

#include "query/context.h"
#include "query/scopes/tree.h"

enum pdb_removal { PDB_REMOVE_SELF = 1, PDB_REMOVE_DESCENDANTS = 2 };

struct pdb_scope_filter {
    struct pdb_str text; /* As given. */
    unsigned removals;
    struct pdb_regex *pattern;
};
typedef PDB_VEC(struct pdb_scope_filter) pdb_scope_filters;

/** Appends MODE:GLOB to a pdb_scope_filters. */
pdb_option_parser pdb_parse_scope_filter;

/** Gives a note for each filter that matches nothing. */
struct pdb_error *pdb_tree_filter(struct pdb_context *context, const pdb_scope_filters *filters, struct pdb_tree *tree);
