/* In a format with tables, two bytes can mention a string of a megabyte, and whoever hashes or copies it pays for every
 * mention. So a reader counts what its input stands for, and stops where that is out of all proportion. */
#pragma once

#include "schema/catalog.h"

/** Bytes that are left. */
struct pdb_allowance {
    size_t left;
};

enum { PDB_LEAST_ALLOWANCE = 512 << 20, PDB_ALLOWANCE_RATIO = 32 };

static inline struct pdb_allowance pdb_allowance_for(size_t input_size)
{
    return (struct pdb_allowance){PDB_MAX(input_size * PDB_ALLOWANCE_RATIO, (size_t)PDB_LEAST_ALLOWANCE)};
}

static inline struct pdb_error *pdb_allowance_spend(struct pdb_allowance *allowance, size_t size)
{
    if (size > allowance->left)
        return pdb_error_new(PDB_TOO_LARGE,
                             "too large: with its references written out, it is past the limit of %d MiB and %d times "
                             "its size",
                             PDB_LEAST_ALLOWANCE >> 20, PDB_ALLOWANCE_RATIO);
    allowance->left -= size;
    return NULL;
}

/** Reports make a frame of each inlined line, at every scope of its location. */
struct pdb_error *pdb_allowance_spend_on_inlining(struct pdb_allowance *allowance, const struct pdb_catalog *catalog);
