/* Fits the model to pprof's, which has whole numbers only and knows inlining only inside a location. */
#pragma once

#include "query/report/report.h"

/** Loads every metric and label, applies --noinlines, joins inlined locations with their callers, and orders it all. */
struct pdb_error *pdb_fit_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *out);

/** Leaves every metric with exponent 0: in a finer unit if its family has one, and else rounded, with a note. */
void pdb_fit_whole_numbers(const struct pdb_report *report);
