/* Writes the merged, filtered profile of some sources in another tool's format. Each function loads the sources with
 * the request's options and writes to context->out.
 *
 * With as_pprof_does, files keep their own order and duplicate samples. Otherwise the order is canonical. */
#pragma once

#include "query/context.h"

/** Gzipped protobuf, with every metric and label. */
struct pdb_error *pdb_export_pprof(struct pdb_context *context, const pdb_strs *sources, bool as_pprof_does);
/** The text of pprof's -raw. */
struct pdb_error *pdb_export_raw(struct pdb_context *context, const pdb_strs *sources, bool as_pprof_does);
/** The text of pprof's -comments. */
struct pdb_error *pdb_export_comments(struct pdb_context *context, const pdb_strs *sources, bool as_pprof_does);

struct pdb_error *pdb_export_folded(struct pdb_context *context, const pdb_strs *sources);
struct pdb_error *pdb_export_speedscope(struct pdb_context *context, const pdb_strs *sources);
