/* Who may ask. Both checks run on the loop's thread, from a request's headers alone. */
#pragma once

#include "daemon/routes/exchange.h"

/** Refuses what a page from another site has made a browser send. */
struct pdb_error *pdb_access_check_site(const struct pdb_exchange *exchange);
/** Refuses a missing or unknown token with 401, and too weak a one with 403, if the daemon has tokens. */
struct pdb_error *pdb_access_check_token(struct pdb_exchange *exchange, enum pdb_access needed);
