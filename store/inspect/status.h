/* How much a database holds. Reads no block. */
#pragma once

#include "store/store.h"

struct pdb_service_status {
    struct pdb_str name;
    int64_t series, profiles;
    int64_t first_time, last_time; /* The starts of its first and last profile. */
};

struct pdb_status {
    struct pdb_str path;
    int64_t format_version, bytes;
    int64_t profiles, series, spaces, functions, locations, scopes, rollups;
    int64_t source_files, binaries;
    int64_t dumps, graphs;
    PDB_VEC(struct pdb_service_status) services; /* By name. */
};

struct pdb_error *pdb_store_status(struct pdb_store *store, struct pdb_arena *arena, struct pdb_status *out);
