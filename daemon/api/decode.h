/* From an HTTP request to the request of a command. */
#pragma once

#include "daemon/routes/exchange.h"

/** Adds the parameters and uploads of the URL and the body, and parses the request. Uploads borrow from the exchange.
 * Counts the members of a tar body that are neither files nor folders. */
struct pdb_error *pdb_decode_request(const struct pdb_exchange *exchange, struct pdb_request *request, size_t *skipped);
