/* Runs a workload again and again, with a fault or a power cut at each point in turn, and judges what is left. A sweep
 * fails with the first point at which a promise is broken. */
#pragma once

#include "base/interner.h"
#include "tests/faults/disk.h"
#include "tests/faults/fault.h"
#include "tests/faults/session.h"

struct pdb_workload {
    const char *name;
    const char *setup[4]; /* Commands that fill the database at the start, */
    int history;          /* after so many profiles of "app", a second apart. */
    bool seals;           /* As in a session, from the setup on. */
    bool was_killed;      /* The log of the setup has still to be recovered. */
    bool is_cold;         /* Opening the database is a part of it. */
    bool is_sampled;      /* The suite tries only some of its points. */

    const char *line;                  /* The command, */
    const struct pdb_command *command; /* or one of the test's own. */
    size_t adds, removes;              /* Lines of the inventory. */
    const char *proof;                 /* A condition in SQL that shows the command to have done its job. */
    /** Optional: judges the inventory just after the command, whether that failed or not. */
    struct pdb_error *(*judge)(const pdb_strs *inventory);
};

/** Start it as {.workload}. */
struct pdb_sweep {
    const struct pdb_workload *workload;
    bool ignores_syncs; /* To show that the checks can fail. */

    struct pdb_arena arena;
    const char *folder, *path, *spare_path;
    struct pdb_image start;
    /* Inventories without faults: at the start, after the command, and after one more profile. */
    pdb_strs before, after, last;
    struct pdb_str output;

    /* Most faults leave the same bytes, which are inspected once. */
    struct pdb_int_interner images;
    PDB_VEC(pdb_strs) inventories;
};

/** Sets the database up, and runs the workload without faults. */
struct pdb_error *pdb_sweep_prepare(struct pdb_sweep *sweep);
void pdb_sweep_release(struct pdb_sweep *sweep);

struct pdb_sweep_counts {
    unsigned points, tried, refused; /* The command may also get over a fault. */
};

/** Where there are more than max_tries points, spreads the tries evenly. */
struct pdb_error *pdb_sweep_faults(struct pdb_sweep *sweep, const struct pdb_fault *fault, unsigned max_tries,
                                   struct pdb_sweep_counts *out);
/** The same for power cuts. A try has several rounds: one drops what was not synced, and the others take turns with
 * the other fates. */
struct pdb_error *pdb_sweep_power_cuts(struct pdb_sweep *sweep, unsigned max_tries, unsigned rounds,
                                       struct pdb_sweep_counts *out);
