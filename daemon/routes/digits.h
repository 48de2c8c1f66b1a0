/* Bytes that travel as text. */
#pragma once

#include "base/str.h"

/** Each value is the number of bits in a digit. */
enum pdb_digits { PDB_HEXADECIMAL = 4, PDB_BASE64 = 6 };

/** Takes both of base64's alphabets, with or without padding, and skips line breaks. */
struct pdb_error *pdb_digits_decode(struct pdb_arena *arena, struct pdb_str text, enum pdb_digits kind,
                                    struct pdb_str *out);
