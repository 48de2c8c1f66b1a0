/* Asking a daemon, over the same routes as every other client. An address is unix:PATH, http://... or https://... */
#pragma once

#include "query/context.h"

/** Sends a request with the local files that it names. The answer goes to `out`; its notes and exit status go to the
 * context. Options that name files of this machine stay behind. */
struct pdb_error *pdb_remote_ask(struct pdb_context *context, const char *address, const struct pdb_request *request,
                                 struct pdb_out *out);
/** Succeeds if the daemon is ready for work. */
struct pdb_error *pdb_remote_check(const char *address);
