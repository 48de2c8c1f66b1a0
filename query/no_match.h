#pragma once

#include "base/str.h"

/** The error for an RE argument that fits no function. */
PDB_NEW_ERROR struct pdb_error *pdb_no_function_matches(struct pdb_str pattern);
