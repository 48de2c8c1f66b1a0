/* Turns what libpq and the server say into our errors, of one line each. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/** For an attempt to connect. */
PDB_NEW_ERROR struct pdb_error *pdb_postgres_refused(const char *message, bool needs_password);
/** For a connection that has broken. */
PDB_NEW_ERROR struct pdb_error *pdb_postgres_lost(const char *message);
/** For a statement, by its SQLSTATE. A missing table is PDB_NOT_FOUND. */
PDB_NEW_ERROR struct pdb_error *pdb_postgres_failed(const char *state, const char *message);
