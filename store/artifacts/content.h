/* Contents: the bytes of source files and binaries, each stored once, in compressed chunks. */
#pragma once

#include "base/out.h"

struct pdb_store;

enum { PDB_CONTENT_DIGEST_SIZE = 16 };

/** Bytes made ready to be stored, so that the writer does not wait for the compression. */
struct pdb_content {
    char digest[PDB_CONTENT_DIGEST_SIZE];
    size_t size;
    pdb_strs chunks;
};

struct pdb_error *pdb_content_pack(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_content *out);
/** Sends a stored content to the sink, chunk by chunk. Fails with PDB_CORRUPT, at the end, unless its digest fits. */
struct pdb_error *pdb_content_read(struct pdb_store *store, int64_t id, pdb_sink *sink, void *target);
/** The same into memory. */
struct pdb_error *pdb_content_load(struct pdb_store *store, struct pdb_arena *arena, int64_t id, struct pdb_str *out);
