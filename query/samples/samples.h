/* What the outputs that list samples one by one have in common. */
#pragma once

#include "query/filter/label_units.h"
#include "query/report/report.h"

/** Loads every metric and every label. */
struct pdb_error *pdb_samples_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *out);
/** Puts the profile in canonical order, except that pprof's command line keeps the order of files. */
struct pdb_error *pdb_samples_order(const struct pdb_report *report);

/** Gives the number of locations in the stack of each scope. */
struct pdb_error *pdb_samples_depths(const struct pdb_profile *profile, uint32_t **out);
/** Refuses an output with this many frames if they are past the limit. A tree of depth n can hold n^2 / 2 of them. */
struct pdb_error *pdb_samples_check_frames(pdb_sum frames);
/** The same for an output with the stack of each sample. */
struct pdb_error *pdb_samples_check_stacks(const struct pdb_profile *profile);
/** Call it for each sample or stack written: it stops a long output that has failed or that nobody waits for. */
struct pdb_error *pdb_samples_check_output(struct pdb_context *context, size_t index);

/** Writes the member "value" and, for a number, "unit". */
struct pdb_error *pdb_label_write_json(struct pdb_label_units *units, const struct pdb_label *label,
                                       struct pdb_json *json);

/** The values of one key, all text or all numbers, that start the list; they are removed from it. False at its end. */
bool pdb_labels_next_run(struct pdb_labels *rest, struct pdb_labels *run);
