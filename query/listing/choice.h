/* Picks the best of the files that might be the one wanted, and notices ties. */
#pragma once

#include "query/listing/finder.h"

/** What a search came to. */
struct pdb_found_source {
    struct pdb_str bytes;
    struct pdb_str problem; /* Empty if the file was found. */
    struct pdb_str remark;  /* For a note; may be empty. */
};

/** Start it as {.arena, .wanted}. */
struct pdb_source_choice {
    struct pdb_arena *arena;
    struct pdb_wanted_source wanted;
    unsigned fit; /* Of the best so far; PDB_NO_FIT if there is none. */
    struct pdb_str path, bytes;
    struct pdb_str rival; /* A file with other text that fits as well. */
    pdb_strs namesakes;   /* Files that were turned down. */
};

/** Tells whether a file that fits so well is worth reading and offering. If not for want of fit, it is a namesake. */
struct pdb_error *pdb_choice_consider(struct pdb_source_choice *choice, struct pdb_str path, unsigned fit, bool *out);
/** Borrows the path and the bytes. Of equals the first stays. */
struct pdb_error *pdb_choice_offer(struct pdb_source_choice *choice, struct pdb_str path, unsigned fit,
                                   struct pdb_str bytes);
/** What the user should know about the choice; may be empty. */
struct pdb_error *pdb_choice_remark(const struct pdb_source_choice *choice, struct pdb_str *out);
