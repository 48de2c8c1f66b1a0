/* Readable names for C++ and Rust functions, at pprof's four levels of detail. */
#pragma once

#include "schema/catalog.h"

enum pdb_demangle_mode {
    PDB_DEMANGLE_DEFAULT,   /* geo::Grid::sum */
    PDB_DEMANGLE_TEMPLATES, /* geo::Grid<int>::sum */
    PDB_DEMANGLE_FULL,      /* geo::Grid<int>::sum(int) */
    PDB_DEMANGLE_NONE,      /* _ZN3geo4GridIiE3sumEi */
};

/** Gives a function the name that reports show, and keeps the mangled one as its system name. One that already has a
 * name beside its system name stays as it is. */
struct pdb_error *pdb_demangle(struct pdb_arena *arena, enum pdb_demangle_mode mode, struct pdb_function *function);
