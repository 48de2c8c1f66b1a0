/* The instructions behind a weblist: those around each wanted address, from its binary; or, without the binary, one
 * synthetic instruction for each wanted location. */
#pragma once

#include "query/listing/listing.h"

struct pdb_instruction {
    pdb_id mapping;
    uint64_t address, end;   /* In the process; made up for a location that has none. */
    uint64_t object_address; /* In the binary. */
    struct pdb_str text;
    bool is_synthetic;
    const struct pdb_line *lines; /* Innermost first. */
    size_t line_count;
    pdb_ids locations; /* Those that it covers. */
    pdb_id account;
};
typedef PDB_VEC(struct pdb_instruction) pdb_instructions;

/** `is_wanted` goes by location. The result is in order of address, and its accounts are charged. Functions that only
 * the debug information names are added to the catalog. */
struct pdb_error *pdb_instructions_find(struct pdb_listing *listing, const bool *is_wanted, pdb_instructions *out);
