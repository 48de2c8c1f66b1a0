/* Loads and saves the catalog of a space. A catalog only grows, so each side moves just what the other lacks. */
#pragma once

#include "schema/catalog.h"
#include "store/codec/block.h"
#include "store/db.h"

/** The lengths of a catalog's arrays. */
struct pdb_catalog_extent {
    size_t mappings, functions, locations, scopes, label_sets;
};

struct pdb_dictionary {
    int64_t space;
    struct pdb_catalog catalog;
    struct pdb_catalog_extent stored; /* Entries beyond this are in memory only. */
};

struct pdb_catalog_extent pdb_catalog_extent(const struct pdb_catalog *catalog);
/** Forgets the entries that were added since the extent was taken. */
void pdb_catalog_truncate(struct pdb_catalog *catalog, struct pdb_catalog_extent extent);

/** Adds the entries that were stored since the last call. After a failure, the dictionary must be thrown away. */
struct pdb_error *pdb_dictionary_load(struct pdb_dictionary *dictionary, struct pdb_db *db, struct pdb_codec *codec);
/** Stores the entries that are in memory only. After a failure, the transaction must be rolled back. */
struct pdb_error *pdb_dictionary_save(struct pdb_dictionary *dictionary, struct pdb_db *db, struct pdb_codec *codec);
