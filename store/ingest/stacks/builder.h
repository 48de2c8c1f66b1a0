/* Builds a profile from weighted stacks of named frames, which is what the text and JSON formats come down to. */
#pragma once

#include "base/interner.h"
#include "schema/tally.h"
#include "store/ingest/format.h"

#define PDB_CPU_KIND PDB_STR("process_cpu")

/** Start it as {.reading}. */
struct pdb_stack_builder {
    struct pdb_reading *reading;
    struct pdb_tally tally;
    struct pdb_index branches;
    struct pdb_str_interner names;
    pdb_ids named_locations;
    size_t skipped_lines, first_skipped_line;
};

/** The first metric is the default. Add all before the first sample. */
struct pdb_error *pdb_stack_builder_add_metric(struct pdb_stack_builder *stacks, struct pdb_str kind,
                                               struct pdb_str name, struct pdb_str unit);
/** The location of a frame that has only a name. */
struct pdb_error *pdb_stack_builder_named(struct pdb_stack_builder *stacks, struct pdb_str name, pdb_id *location);
/** The location of a line of a function. */
struct pdb_error *pdb_stack_builder_line(struct pdb_stack_builder *stacks, const struct pdb_function *function,
                                         int64_t line, pdb_id *location);
/** Moves *scope to its child at this location. */
struct pdb_error *pdb_stack_builder_enter(struct pdb_stack_builder *stacks, pdb_id location, pdb_id *scope);
/** The label set of a thread; 0 for an empty name. */
struct pdb_error *pdb_stack_builder_thread(struct pdb_stack_builder *stacks, struct pdb_str name, pdb_id *label_set);
struct pdb_error *pdb_stack_builder_add(struct pdb_stack_builder *stacks, struct pdb_sample key, size_t metric,
                                        pdb_sum value);
void pdb_stack_builder_skip_line(struct pdb_stack_builder *stacks, size_t number);
/** Hands the samples to the profile, and reports the skipped lines. */
struct pdb_error *pdb_stack_builder_finish(struct pdb_stack_builder *stacks);
