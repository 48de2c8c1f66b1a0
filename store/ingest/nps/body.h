/* The body of a CPU snapshot: a table of methods and a calling-context tree for each thread. */
#pragma once

#include "base/cursor.h"
#include "schema/profile.h"

/** Fills an empty profile, which borrows nothing from the bytes. */
struct pdb_error *pdb_nps_read_body(struct pdb_str bytes, struct pdb_profile *profile);

/** Reads a string in Java's modified UTF-8 and appends it to `out` as UTF-8. */
struct pdb_error *pdb_nps_read_text(struct pdb_cursor *cursor, struct pdb_out *out);
/** Reads a 32-bit size and that many bytes. */
struct pdb_error *pdb_nps_read_block(struct pdb_cursor *cursor, struct pdb_str *out);
