/* Where a database is: the path of a SQLite file, or the URL of a PostgreSQL cluster. */
#pragma once

#include "base/str.h"

bool pdb_location_is_cluster(const char *location);
/** The location as it may be shown. A URL keeps its user, hosts and database, and loses its password and parameters. */
struct pdb_error *pdb_location_name(struct pdb_arena *arena, const char *location, struct pdb_str *out);
