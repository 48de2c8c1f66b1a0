/* Removes items in transactions that are short enough for ingest to go on between them. */
#pragma once

#include "store/retention/items.h"
#include "store/writer.h"

/** The most items in one transaction. */
enum { PDB_REMOVAL_STEP = 256 };

struct pdb_removed {
    int64_t counts[PDB_ITEM_KINDS];
};

/** Durably removes the items, in order, and counts those that were still there, also if it fails on the way. The caller
 * must hold no snapshot, which would keep the log from being reused. */
struct pdb_error *pdb_items_remove(struct pdb_writer *writer, const struct pdb_item *items, size_t count,
                                   struct pdb_removed *removed);
/** Seals the open spaces that have begun to lose profiles which came in their own time. A space that stayed open would
 * never lose its last profile, and so would keep the stacks of all that are gone. */
struct pdb_error *pdb_items_seal_spaces(struct pdb_store *store, struct pdb_writer *writer, const pdb_items *removed);
