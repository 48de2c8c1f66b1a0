/* The stored form of terms. A volume is a run of chunks, each of which packs the terms that follow the last one's. */
#pragma once

#include "base/out.h"
#include "schema/terms.h"
#include "store/store.h"

/** Appends a term to the unpacked bytes of a chunk. */
void pdb_volume_write_term(struct pdb_out *out, const struct pdb_term *term);

/** As much of one volume as has been asked for. Start it as {0}. */
struct pdb_volume {
    struct pdb_arena arena;
    int64_t dump, number;
    struct pdb_terms terms;
};

struct pdb_term_address {
    int64_t dump, volume;
    pdb_id term;
    enum pdb_term_kind kind;
};

/** Makes volume->terms hold this term. Only a change of volume drops what it held before. */
struct pdb_error *pdb_volume_load(struct pdb_store *store, struct pdb_term_address address, struct pdb_volume *volume);
void pdb_volume_release(struct pdb_volume *volume);
