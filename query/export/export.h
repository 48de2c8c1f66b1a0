/* Writes the merged, filtered profile of some sources in another tool's format. Each function loads the sources with
 * the request's options and streams to context->out, in canonical order. */
#pragma once

#include "query/context.h"

/** Gzipped protobuf, with every metric and label. */
struct pdb_error *pdb_export_pprof(struct pdb_context *context, const pdb_strs *sources);
/** The text of pprof's -raw. */
struct pdb_error *pdb_export_raw(struct pdb_context *context, const pdb_strs *sources);
/** The text of pprof's -comments. */
struct pdb_error *pdb_export_comments(struct pdb_context *context, const pdb_strs *sources);
struct pdb_error *pdb_export_folded(struct pdb_context *context, const pdb_strs *sources);
struct pdb_error *pdb_export_speedscope(struct pdb_context *context, const pdb_strs *sources);
