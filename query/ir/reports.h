/* The `ir` commands, and the options of each. */
#pragma once

#include "query/context.h"

extern const struct pdb_option_group pdb_ir_list_group, pdb_ir_show_group, pdb_ir_search_group, pdb_ir_diff_group,
    pdb_ir_source_group, pdb_ir_remove_group;

struct pdb_error *pdb_ir_list(struct pdb_context *context);
struct pdb_error *pdb_ir_show(struct pdb_context *context);
struct pdb_error *pdb_ir_search(struct pdb_context *context);
struct pdb_error *pdb_ir_diff(struct pdb_context *context);
struct pdb_error *pdb_ir_source(struct pdb_context *context);
struct pdb_error *pdb_ir_remove(struct pdb_context *context);
