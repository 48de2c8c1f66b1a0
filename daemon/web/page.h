/* The web page's files, which are built into the program. The page itself uses only the routes under /api/v1/. */
#pragma once

#include "daemon/routes/routes.h"

/** "/", and all that it loads from "/web/". They hold no data, and so need no token. It takes any other path too, and
 * so is the last route. */
extern const struct pdb_route pdb_web_route;
