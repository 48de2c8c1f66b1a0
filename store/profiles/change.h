/* Adds and removes profiles, inside a transaction of the writer's store. */
#pragma once

#include "store/reader.h"
#include "store/writer.h"

/** Fills the receipt but for its group. After a failure the dictionaries are as before; the caller undoes the SQL. */
struct pdb_error *pdb_store_put(struct pdb_store *store, const struct pdb_writer_limits *limits,
                                const struct pdb_entry *entry, struct pdb_receipt *out);
/** The dictionaries must have been saved. */
struct pdb_error *pdb_store_remove(struct pdb_store *store, int64_t id, bool *existed);
