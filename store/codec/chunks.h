/* The content of a chunk: consecutive entries of one array of a catalog. */
#pragma once

#include "schema/catalog.h"
#include "store/codec/pack.h"

struct pdb_chunk_format {
    size_t size; /* Entries in every chunk but the last. */
    void (*pack)(struct pdb_out *out, const struct pdb_catalog *catalog, size_t first, size_t count);
    /** Sets the array's length to first + count, and fills it from `first`. Checks what the entries refer to. */
    struct pdb_error *(*unpack)(struct pdb_unpacker *in, struct pdb_catalog *catalog, size_t first, size_t count);
};

extern const struct pdb_chunk_format pdb_location_chunks, pdb_scope_chunks, pdb_label_set_chunks;
