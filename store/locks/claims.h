/* How the writers of a cluster keep out of each other's way. Storing a profile changes only rows of its service: its
 * series, headers, spaces, tracks and rollups. So a transaction that stores profiles claims their services, and any
 * other claims the whole database. Claims last until the transaction ends.
 *
 * A transaction waits only for the claims that it begins with, and takes those in one order, so none can deadlock. */
#pragma once

#include "store/reader.h"
#include "store/writer.h"

enum { PDB_MAX_CLAIMS = 128 };

struct pdb_claims {
    bool is_everything;
    size_t count;
    int64_t services[PDB_MAX_CLAIMS]; /* Hashes of their names, rising. */
};

/** What storing these needs. On a file, which has one writer, that is always everything. */
void pdb_claims_for(const struct pdb_db *db, const struct pdb_entry *entries, size_t count, struct pdb_claims *out);
/** Begins a transaction with these claims, waiting for their holders. */
struct pdb_error *pdb_claims_begin(struct pdb_store *store, const struct pdb_claims *wanted, struct pdb_claims *held);
/** Adds to a transaction's claims, if that needs no wait. */
struct pdb_error *pdb_claims_try(struct pdb_db *db, const struct pdb_claims *wanted, struct pdb_claims *held,
                                 bool *has_all);
