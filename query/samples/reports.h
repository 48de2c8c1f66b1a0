/* pprof's reports on samples rather than on a graph. Each loads the sources with the request's options and writes to
 * context->out: JSON if that is the request's format, else pprof's text. */
#pragma once

#include "query/context.h"

/** Every sample, with its labels and its stack. */
struct pdb_error *pdb_report_traces(struct pdb_context *context, const pdb_strs *sources);
/** The cost of each value of each sample label. */
struct pdb_error *pdb_report_tags(struct pdb_context *context, const pdb_strs *sources);
