/* The stored form of terms. A volume is a run of blocks, each of which packs the terms that follow the last one's. */
#pragma once

#include "base/out.h"
#include "schema/terms.h"
#include "store/codec/block.h"
#include "store/store.h"

/** Appends a term to the unpacked bytes of a block. */
void pdb_volume_pack_term(struct pdb_out *out, const struct pdb_term *term);

/** As much of one volume as has been asked for. Start it as {0}. */
struct pdb_volume {

    int64_t dump, number;
    struct pdb_terms terms;

    struct pdb_arena arena;
    struct pdb_codec codec;
    pdb_ids parts; /* Room for one term. */
    PDB_VEC(int64_t) numbers;
};

struct pdb_term_address {
    int64_t dump, volume;
    pdb_id term;
    enum pdb_term_kind kind;
};

/** Appends the terms of one unpacked block. */
struct pdb_error *pdb_volume_unpack(struct pdb_volume *volume, struct pdb_str content);
/** Makes volume->terms hold this term. Only a change of volume drops what it held before. */
struct pdb_error *pdb_volume_load(struct pdb_store *store, struct pdb_term_address address, struct pdb_volume *volume);
void pdb_volume_release(struct pdb_volume *volume);
