/* Tells when a query can do without lines and addresses. It then reads outlines, and the builds of a service merge into
 * one small tree. The answer must be the same either way. */
#pragma once

#include "query/select/selection.h"

/** Whether the request's options let a report that shows nodes alone go by function. */
bool pdb_request_suits_functions(const struct pdb_context *context);
/** Whether the pieces that were selected do. */
struct pdb_error *pdb_selection_suits_functions(const struct pdb_selection *selection, bool *suits);
