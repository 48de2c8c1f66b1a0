/* Reading stored dumps. */
#pragma once

#include "schema/dump.h"
#include "store/store.h"

struct pdb_stored_dump {
    int64_t id, time;
    struct pdb_labels labels;
};
typedef PDB_VEC(struct pdb_stored_dump) pdb_stored_dumps;
typedef PDB_VEC(struct pdb_record) pdb_records;

/** The dumps of a range of time, oldest first. */
struct pdb_error *pdb_dumps_list(struct pdb_store *store, struct pdb_arena *arena, struct pdb_range range,
                                 pdb_stored_dumps *out);
/** PDB_NOT_FOUND if there is none. */
struct pdb_error *pdb_dump_find(struct pdb_store *store, struct pdb_arena *arena, int64_t id,
                                struct pdb_stored_dump *out);
/** The dump that holds the graph with this id, and the graph's index there. PDB_NOT_FOUND if there is none. */
struct pdb_error *pdb_dump_find_graph(struct pdb_store *store, int64_t graph, int64_t *dump, int64_t *index);

/** Both by index. Every index that a record names has been checked. */
struct pdb_error *pdb_dump_records(struct pdb_store *store, struct pdb_arena *arena, int64_t dump, pdb_records *groups,
                                   pdb_records *graphs);
