/* A daemon that only shows, for `profdb web`: it has no writer and no service but HTTP, and takes only the page and the
 * commands that any reader may run. */
#pragma once

#include "query/context.h"

struct pdb_viewing {
    const char *settings; /* JSON for the page. */
    /** Hears the page's address, once it can be opened. */
    struct pdb_error *(*ready)(const struct pdb_viewing *viewing, struct pdb_str address);
    /** Runs a request of the page in place of its command's own function, on a worker's thread. */
    struct pdb_error *(*run)(const struct pdb_viewing *viewing, struct pdb_context *context,
                             struct pdb_request *request);
    void *state;
};
