/* Checks binaries and stores them. */
#pragma once

#include "query/context.h"
#include "store/artifacts/binaries.h"

struct pdb_deposit {
    pdb_binaries binaries; /* Those that are now stored, duplicates too. */
    size_t duplicates;
    size_t skipped; /* Files in a folder that are no binaries. */
    size_t failed;
};

/** A file that cannot be used gets a note, and the others are stored. */
struct pdb_error *pdb_deposit_binaries(struct pdb_context *context, const pdb_strs *paths, struct pdb_deposit *deposit);
