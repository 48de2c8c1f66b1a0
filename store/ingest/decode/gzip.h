/* Unpacking gzip, with a guard against bombs. */
#pragma once

#include "base/str.h"

static inline bool pdb_is_gzip(struct pdb_str bytes)
{
    return pdb_str_starts_with(bytes, PDB_STR("\x1f\x8b"));
}

/** Joins all members; other bytes after the last one are an error. Output past max_size, or that has passed 128 MiB at
 * 500 times the input, is PDB_TOO_LARGE, and is refused without being held in memory. */
struct pdb_error *pdb_gunzip(struct pdb_arena *arena, struct pdb_str packed, size_t max_size, struct pdb_str *out);
/** The same two limits, for other deflated data. */
struct pdb_error *pdb_check_expansion(const char *kind, size_t packed_size, size_t size, size_t max_size);
/** Unpacks as much as fits, or as precedes the damage, and gives its length. */
size_t pdb_gunzip_start(struct pdb_str packed, char *buffer, size_t size);
