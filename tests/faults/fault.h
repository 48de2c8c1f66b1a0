/* Makes the nth of some kind of call fail. All of it is linked into the test program, which has one thread; the product
 * has no hooks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pdb_site {
    PDB_SITE_ARENA = 1,  /* One allocation from an arena, however small. */
    PDB_SITE_SQLITE = 2, /* SQLite's malloc and realloc. */
    PDB_SITE_HEAP = 4,   /* Everybody else's: ours, zstd's and the C library's. */
    PDB_SITE_READ = 8,
    PDB_SITE_WRITE = 16,
    PDB_SITE_SYNC = 32,
    PDB_SITE_TRUNCATE = 64,

    PDB_SITES_OF_MEMORY = PDB_SITE_ARENA | PDB_SITE_SQLITE | PDB_SITE_HEAP,
    PDB_SITES_OF_WRITING = PDB_SITE_WRITE | PDB_SITE_SYNC | PDB_SITE_TRUNCATE,
};

struct pdb_fault {
    const char *name;
    unsigned sites;       /* The calls that are counted. */
    unsigned later_sites; /* Those that keep failing after the nth; 0 if it fails once. */
    int error_number;
};

/* The linker's names for a function in CMake's list WRAPPED, and for its stand-in. */
#define REAL(name) __real_##name
#define WRAP(name) __wrap_##name

/** What the clock shows. */
extern int64_t pdb_steady_time;

/** Call it before SQLite is first used. */
void pdb_fault_install(void);
/** With an nth of 0, it only counts. */
void pdb_fault_arm(const struct pdb_fault *fault, unsigned nth);
/** Gives the number of calls that were counted. */
unsigned pdb_fault_disarm(void);
bool pdb_fault_has_struck(void);
/** Counts a call. If it must fail, sets errno and gives true. */
bool pdb_fault_strikes(enum pdb_site site);
