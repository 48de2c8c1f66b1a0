/* Reducing: a report says what it needs of each location of one space, and only that joins the result. */
#pragma once

#include "query/graph/node.h"
#include "schema/tally.h"

struct pdb_loaded;

/** What is kept of a location. */
enum pdb_detail {
    PDB_KEEP_NOTHING, /* Stacks pass over it. One that ended there ends at the blank location. */
    PDB_KEEP_NAMES,   /* Its functions, without their start lines. */
    PDB_KEEP_LINES,   /* All but the mapping and the address. */
    PDB_KEEP_MODULE,  /* That, and the name of its binary, which builds share. */
    PDB_KEEP_ALL,
    PDB_KEEP_CALLERS, /* All of it, and all of every stack down to it. */
};

struct pdb_reducer {
    /** Optional: raises details, by location, from PDB_KEEP_NOTHING. The part is the symbolised and filtered profile of
     * one space. It goes, with its arena, after the call. */
    struct pdb_error *(*judge)(void *argument, const struct pdb_loaded *part, enum pdb_detail *details);
    void *argument;
    bool opens_binaries;  /* The report does, even for frames that have names. */
    bool needs_positives; /* It is only for loads in which no value is negative. */
    bool joins_no_spaces; /* Samples of different spaces are seldom equal, and may repeat. */
};

/** Raises the details to what tells the nodes of these options apart. */
struct pdb_error *pdb_details_for_nodes(const struct pdb_profile *part, const struct pdb_node_options *options,
                                        enum pdb_detail *details);

/** Start it with pdb_reduction_init. */
struct pdb_reduction {
    struct pdb_profile *result;
    size_t metric;
    /* Samples of opposite sign stay apart: one that cancelled here would take its calls out of the report. */
    struct pdb_tally positive, negative;
};

void pdb_reduction_init(struct pdb_reduction *reduction, struct pdb_profile *result, size_t metric);
/** Spoils the part. `mappings` has the result's id for each of the part's. */
struct pdb_error *pdb_reduction_add(struct pdb_reduction *reduction, struct pdb_profile *part, const pdb_id *mappings,
                                    const enum pdb_detail *details);
/** Gives the result its samples. */
struct pdb_error *pdb_reduction_finish(struct pdb_reduction *reduction);
