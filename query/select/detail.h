/* Tells when a query can do without lines and addresses. It then reads outlines, and the builds of a service merge into
 * one small tree. The answer must be the same either way. */
#pragma once

#include "query/select/selection.h"

/** Whether the request's options let a report that shows nodes alone go by function. */
bool pdb_request_suits_functions(const struct pdb_context *context);
/** Whether the pieces that were selected do. */
struct pdb_error *pdb_selection_suits_functions(const struct pdb_selection *selection, bool *suits);
/** Without a build id, a binary must fit the addresses of all calls, named or not, before it is used. Tells whether the
 * header has such a one that will be opened: unless opens_all is set, that is only for frames without a name. */
bool pdb_header_checks_call_sites(const struct pdb_header *header, bool opens_all);
