/* From SOURCE and GRAPH arguments to dumps. */
#pragma once

#include "query/context.h"
#include "query/select/options.h"
#include "store/graphs/dumps.h"

struct pdb_ir_dump {
    struct pdb_stored_dump stored; /* Its id is 0 for a file. */
    struct pdb_file file;          /* As pdb_bgv_open gives it. */
};

struct pdb_ir_choice {
    pdb_stored_dumps stored; /* Each once, oldest first. */
    pdb_found_list files;
};

/** No SOURCE at all chooses every stored dump. One that matches nothing is an error that says what there is. */
struct pdb_error *pdb_ir_choose(struct pdb_context *context, const pdb_strs *sources, const struct pdb_window *window,
                                struct pdb_ir_choice *out);
/** A file that holds no dump is an error if the user named it, and otherwise gives false. */
struct pdb_error *pdb_ir_open_file(struct pdb_context *context, struct pdb_arena *arena, const struct pdb_found *found,
                                   struct pdb_ir_dump *out, bool *is_dump);
/** Finds the dump that a GRAPH names, and the graph's index there, which in a file may be past the end. */
struct pdb_error *pdb_ir_locate(struct pdb_context *context, struct pdb_str text, struct pdb_ir_dump *dump,
                                int64_t *index);

/** A line with the id, the time and the labels. */
void pdb_ir_write_dump(struct pdb_out *out, const struct pdb_stored_dump *dump);
