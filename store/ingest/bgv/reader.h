/* Reads BGV, Graal's binary graph format, record by record: every version from the headerless dialect to 8.0, and
 * streams that were joined. Memory is that of the pool and of one volume of terms, however long the stream is. */
#pragma once

#include <xxhash.h>

#include "schema/dump.h"
#include "store/ingest/bgv/source.h"

struct pdb_bgv_reader;

/** The reader lives in arena, and goes with it. */
struct pdb_error *pdb_bgv_reader_new(struct pdb_arena *arena, struct pdb_bgv_source source,
                                     struct pdb_bgv_reader **out);

/** Gives the next record, which is valid until the next call, or NULL at the end. It waits for no byte past the record.
 * An error names the graph, the node and the byte of the unpacked stream; nothing can be read after one. */
struct pdb_error *pdb_bgv_reader_next(struct pdb_bgv_reader *reader, const struct pdb_record **out);

/** The volume of the last record. It only grows, until a record of the next volume is read. */
const struct pdb_terms *pdb_bgv_reader_terms(const struct pdb_bgv_reader *reader);
/** Of every byte up to the end of the last record. */
XXH128_hash_t pdb_bgv_reader_digest(struct pdb_bgv_reader *reader);
/** At the end: a warning if the stream was cut short, else the empty string. */
struct pdb_str pdb_bgv_reader_warning(const struct pdb_bgv_reader *reader);
/** Tells whether the stream has reached a point where it could end with nothing left open. */
bool pdb_bgv_reader_is_whole(const struct pdb_bgv_reader *reader);

/* A source may ask these while it is being read. */
bool pdb_bgv_reader_is_inside_record(const struct pdb_bgv_reader *reader);
size_t pdb_bgv_reader_memory(const struct pdb_bgv_reader *reader);
