#include "store/codec/block.h"

#include <endian.h>
#include <xxhash.h>

enum {
    CHECKSUM_SIZE = 8,
    COMPRESSION_LEVEL = 3,
    MAX_CONTENT = 900 << 20, /* SQLite's limit on a row is 10^9 bytes. */
    USUAL_BUFFER = 4 << 20,
};

uint64_t pdb_checksum(struct pdb_block_place place, struct pdb_str bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.len, ((uint64_t)place.space << 40) + (uint64_t)place.key);
}

bool pdb_block_is_intact(struct pdb_block_place place, struct pdb_str block)
{
    uint64_t checksum = htole64(pdb_checksum(place, pdb_str_slice(block, CHECKSUM_SIZE, block.len)));
    return block.len > CHECKSUM_SIZE && memcmp(block.data, &checksum, CHECKSUM_SIZE) == 0;
}

struct pdb_error *pdb_block_seal(struct pdb_codec *codec, struct pdb_block_place place, struct pdb_str content,
                                 struct pdb_str *block)
{
    if (content.len > MAX_CONTENT)
        return pdb_error_new(PDB_TOO_LARGE, "too large to store: a block may hold %d MiB", MAX_CONTENT >> 20);
    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    if (!codec->compressor)
        return pdb_error_no_memory();
    size_t bound = ZSTD_compressBound(content.len);
    PDB_TRY(PDB_VEC_RESERVE(&codec->arena, &codec->buffer, CHECKSUM_SIZE + bound));

    char *frame = codec->buffer.items + CHECKSUM_SIZE;
    size_t size = ZSTD_compressCCtx(codec->compressor, frame, bound, content.data, content.len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return pdb_error_no_memory(); /* With room for the worst case, nothing else can fail. */
    uint64_t checksum = htole64(pdb_checksum(place, (struct pdb_str){frame, size}));
    memcpy(codec->buffer.items, &checksum, CHECKSUM_SIZE);
    *block = (struct pdb_str){codec->buffer.items, CHECKSUM_SIZE + size};
    return NULL;
}

struct pdb_error *pdb_block_open(struct pdb_codec *codec, struct pdb_block_place place, struct pdb_str block,
                                 struct pdb_str *content)
{
    struct pdb_str frame = pdb_str_slice(block, CHECKSUM_SIZE, block.len);
    if (!pdb_block_is_intact(place, block))
        return pdb_error_new(PDB_CORRUPT, "stored data is damaged: its checksum is wrong");
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.len);
    if (size > MAX_CONTENT)
        return pdb_error_new(PDB_CORRUPT, "stored data is damaged: its size is wrong");

    if (!codec->decompressor)
        codec->decompressor = ZSTD_createDCtx();
    if (!codec->decompressor)
        return pdb_error_no_memory();
    PDB_TRY(PDB_VEC_RESERVE(&codec->arena, &codec->buffer, size));
    if (ZSTD_decompressDCtx(codec->decompressor, codec->buffer.items, size, frame.data, frame.len) != size)
        return pdb_error_new(PDB_CORRUPT, "stored data is damaged: it does not decompress");
    *content = (struct pdb_str){codec->buffer.items, size};
    return NULL;
}

void pdb_codec_trim(struct pdb_codec *codec)
{
    if (codec->buffer.cap > USUAL_BUFFER)
        pdb_codec_release(codec);
}

void pdb_codec_release(struct pdb_codec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    pdb_arena_release(&codec->arena);
    *codec = (struct pdb_codec){0};
}
