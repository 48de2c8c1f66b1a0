/* A block is a checksum followed by a zstd frame. The checksum starts from the block's place in the database, so a
 * sound block in the wrong place is found out too. */
#pragma once

#include <zstd.h>

#include "base/str.h"

/** Starts as {0}, and serves one thread at a time. */
struct pdb_codec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    struct pdb_arena arena;
    PDB_VEC(char) buffer;
};

struct pdb_block_place {
    int64_t space, key;
};

uint64_t pdb_checksum(struct pdb_block_place place, struct pdb_str bytes);
bool pdb_block_is_intact(struct pdb_block_place place, struct pdb_str block);

/* The results of these two are valid until the codec's next use. */
struct pdb_error *pdb_block_seal(struct pdb_codec *codec, struct pdb_block_place place, struct pdb_str content,
                                 struct pdb_str *block);
struct pdb_error *pdb_block_open(struct pdb_codec *codec, struct pdb_block_place place, struct pdb_str block,
                                 struct pdb_str *content);

/** Gives back the memory that an unusually large block needed. */
void pdb_codec_trim(struct pdb_codec *codec);
void pdb_codec_release(struct pdb_codec *codec);
