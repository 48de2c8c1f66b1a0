/* Copies a whole database, between any two engines: every row with its id, and the counters that give out ids. */
#pragma once

#include "store/store.h"

struct pdb_copied_table {
    struct pdb_str name;
    int64_t rows;
};

struct pdb_copy {
    struct pdb_store *from; /* Inside the snapshot that is to be copied. */
    const char *to;
    struct pdb_arena *arena;
    /** Called for each row, which counts once as it is copied and once as it is checked. An error stops the copy. */
    struct pdb_error *(*on_progress)(void *target, size_t done, size_t total);
    void *target;

    PDB_VEC(struct pdb_copied_table) tables;
    int64_t resumed_rows; /* Those that an earlier try had copied. */
};

/** Refuses a place that has a database. The copy appears there in one step, once it has been compared with its source.
 * A try that fails leaves a draft, from which the next one goes on. */
struct pdb_error *pdb_copy_run(struct pdb_copy *copy);
/** The same straight into an empty file, which is the caller's to flush, or to delete after a failure. */
struct pdb_error *pdb_copy_into_file(struct pdb_copy *copy);
