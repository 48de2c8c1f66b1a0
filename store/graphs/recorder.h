/* Collects the records of one dump, packed, and writes them to the database when it is told to.
 *
 * A stream is known to repeat another only once it ends. Then one that is already there, whole or as the start of a
 * longer one, is dropped; and one that goes on where an earlier one was cut takes that one's place. */
#pragma once

#include <xxhash.h>

#include "base/out.h"
#include "schema/dump.h"
#include "store/codec/block.h"
#include "store/graphs/ingest.h"

/** Start it as {.writer, .entry}. A NULL writer stores nothing. */
struct pdb_recorder {
    struct pdb_writer *writer;
    struct pdb_dump_entry entry; /* May change until the first flush. */
    int64_t dump;                /* 0 until then. */
    int64_t graphs;
    XXH128_hash_t last_graph;
    bool has_failed; /* Then it can only be released. */

    struct pdb_codec codec;
    int64_t volume;
    size_t packed; /* The terms of the volume below this id have been packed. */

    /* What the next flush will write. */
    struct pdb_unflushed {
        struct pdb_arena arena;
        struct pdb_out open_block;
        size_t open_block_first;
        PDB_VEC(struct pdb_unflushed_block) blocks;
        PDB_VEC(struct pdb_unflushed_record) records;
        bool has_graph;
    } unflushed;
};

/** The digest is that of the stream up to the record's end. */
struct pdb_error *pdb_recorder_add(struct pdb_recorder *recorder, const struct pdb_terms *terms,
                                   const struct pdb_record *record, XXH128_hash_t digest);
/** Makes what was added durable. */
struct pdb_error *pdb_recorder_flush(struct pdb_recorder *recorder);

struct pdb_dump_end {
    XXH128_hash_t digest;
    bool is_whole;

    /* Results. */
    int64_t original; /* The dump that this one repeats, or 0. */
    int64_t replaced; /* A shorter dump that is gone now, or 0. */
};

/** The last flush. */
struct pdb_error *pdb_recorder_finish(struct pdb_recorder *recorder, struct pdb_dump_end *end);
void pdb_recorder_release(struct pdb_recorder *recorder);
