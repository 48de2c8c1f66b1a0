/* Our SQL is written for SQLite. These make PostgreSQL's of it. */
#pragma once

#include "base/str.h"

/** Writes $1 for ?1, and leaves `main.` out. */
struct pdb_error *pdb_dialect_statement(struct pdb_arena *arena, struct pdb_str text, struct pdb_str *out);
/** Changes the types. A comment that starts with "PostgreSQL:" takes the place of the code on its line. */
struct pdb_error *pdb_dialect_schema(struct pdb_arena *arena, struct pdb_str script, struct pdb_str *out);
