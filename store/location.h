/* Where a database is: the path of a SQLite file, or the URL of a PostgreSQL cluster. */
#pragma once

#include "base/str.h"

bool pdb_location_is_cluster(const char *location);
/** The location as it may be shown. A URL keeps its user, hosts and database, and loses its password and parameters. */
struct pdb_error *pdb_location_name(struct pdb_arena *arena, const char *location, struct pdb_str *out);
/** Puts that name before the message of an error. NULL passes through. */
struct pdb_error *pdb_location_error(struct pdb_error *err, const char *location);
/** Refuses, without quoting it, a mistyped URL whose password might otherwise be taken for a file or a host. */
struct pdb_error *pdb_location_check(const char *location);
