/* The content of `list`: each matching function with the cost of its lines, and its source. */
#pragma once

#include "query/listing/listing.h"

struct pdb_routine_line {
    int64_t line; /* 0 if unknown. */
    struct pdb_cost cost;
};

/** A function name within one file. */
struct pdb_routine {
    struct pdb_str name;
    struct pdb_str file; /* Trimmed; may be empty. */
    struct pdb_cost cost;
    int64_t first_line, last_line;          /* The range to show, margins included. It may pass the end of the file. */
    PDB_VEC(struct pdb_routine_line) lines; /* Those with a cost, rising. */
    struct pdb_str path;                    /* The file as the profile names it. */
    const struct pdb_source_text *text;     /* NULL without a file. */
};
typedef PDB_VEC(struct pdb_routine) pdb_routines;

/** Loads a listing that has its context, finder and pattern. The routines are in order of name and file. */
struct pdb_error *pdb_routines_load(struct pdb_listing *listing, const pdb_strs *sources, pdb_routines *out);
