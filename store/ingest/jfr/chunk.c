/* A chunk's header, its records and its constant pools. */
#include <inttypes.h>

#include "store/ingest/input.h"
#include "store/ingest/jfr/value.h"

_Static_assert(PDB_MAX_INPUT_SIZE <= UINT32_MAX, "a constant's offset has 32 bits");

enum { METADATA_RECORD, POOLS_RECORD };
enum { SUPPORTED_VERSION = 2, COMPRESSED_INTEGERS = 1 };

struct pdb_error *pdb_jfr_read_header(struct pdb_jfr_chunk *chunk, struct pdb_str bytes)
{
    enum { MAJOR, MINOR, SIZE, POOLS, METADATA, START, DURATION, START_TICKS, TICKS_PER_SECOND, STATE, FLAGS, FIELDS };
    static const size_t widths[FIELDS] = {2, 2, 8, 8, 8, 8, 8, 8, 8, 1, 3};
    if (!pdb_str_starts_with(bytes, PDB_JFR_MAGIC))
        return pdb_error_new(PDB_MALFORMED, "not the start of a JFR chunk");
    struct pdb_cursor cursor = {bytes, PDB_JFR_MAGIC.len};
    uint64_t fields[FIELDS] = {0};
    for (size_t i = 0; i < FIELDS; i++) {
        PDB_TRY(pdb_error_wrap(pdb_cursor_big_endian(&cursor, widths[i], &fields[i]), "the header is cut short"));
        if (i == MINOR && fields[MAJOR] != SUPPORTED_VERSION)
            return pdb_error_new(PDB_MALFORMED, "JFR version %" PRIu64 ".%" PRIu64 " cannot be read, only version %d",
                                 fields[MAJOR], fields[MINOR], SUPPORTED_VERSION);
    }
    if (!(fields[FLAGS] & COMPRESSED_INTEGERS))
        return pdb_error_new(PDB_MALFORMED, "a recording without compressed integers cannot be read");
    chunk->size = fields[SIZE];
    chunk->pools_offset = fields[POOLS];
    chunk->metadata_offset = fields[METADATA];
    chunk->start = (int64_t)fields[START];
    chunk->duration = (int64_t)fields[DURATION];
    chunk->ticks_per_second = (int64_t)fields[TICKS_PER_SECOND];
    chunk->is_finished = fields[STATE] == 0;
    return NULL;
}

struct pdb_error *pdb_jfr_next_record(struct pdb_cursor *cursor, uint64_t *type_id, struct pdb_cursor *content)
{
    uint64_t size;
    *content = *cursor;
    PDB_TRY(pdb_jfr_varint(content, &size));
    PDB_TRY(pdb_jfr_varint(content, type_id));
    if (size < content->offset - cursor->offset || size > pdb_cursor_left(cursor))
        return pdb_cursor_error(cursor, "a record cannot have the size %" PRIu64, size);
    cursor->offset += size;
    content->bytes.len = cursor->offset;
    return NULL;
}

/* The record must end by `end`. */
static struct pdb_error *open_record(const struct pdb_jfr_chunk *chunk, uint64_t offset, size_t end, uint64_t expected,
                                     struct pdb_cursor *content)
{
    if (offset < PDB_JFR_HEADER_SIZE || offset >= end)
        return pdb_error_new(PDB_MALFORMED, "the offset %" PRIu64 " is out of range", offset);
    uint64_t type_id;
    PDB_TRY(pdb_jfr_next_record(&(struct pdb_cursor){{chunk->bytes.data, end}, offset}, &type_id, content));
    return type_id == expected ? NULL : pdb_cursor_error(content, "the record is of another type");
}

static struct pdb_error *index_pool(struct pdb_jfr_chunk *chunk, struct pdb_cursor *cursor)
{
    uint64_t type_id, count;
    PDB_TRY(pdb_jfr_varint(cursor, &type_id));
    PDB_TRY(pdb_jfr_count(cursor, &count));
    struct pdb_jfr_type *type = pdb_jfr_type_by_id(chunk, type_id);
    if (!type)
        return pdb_cursor_error(cursor, "a pool has the unknown type %" PRIu64, type_id);
    PDB_TRY(pdb_jfr_pool_reserve(&chunk->arena, &type->pool, count));
    for (; count; count--) {
        uint64_t key;
        PDB_TRY(pdb_jfr_varint(cursor, &key));
        pdb_jfr_pool_add(&type->pool, (struct pdb_jfr_constant){.key = key, .offset = (uint32_t)cursor->offset});
        PDB_TRY(pdb_jfr_read(cursor, type, NULL));
    }
    return NULL;
}

/* The records form a chain from the last to the first. */
static struct pdb_error *index_pools(struct pdb_jfr_chunk *chunk)
{
    uint64_t delta = 1;
    for (uint64_t offset = chunk->pools_offset, end = chunk->bytes.len; delta; end = offset, offset += delta) {
        struct pdb_cursor record;
        uint64_t kind, count;
        PDB_TRY(open_record(chunk, offset, end, POOLS_RECORD, &record));
        PDB_TRY(pdb_jfr_skip_varints(&record, 2)); /* Its time and duration. */
        PDB_TRY(pdb_jfr_varint(&record, &delta));
        PDB_TRY(pdb_cursor_big_endian(&record, 1, &kind));
        PDB_TRY(pdb_jfr_count(&record, &count));
        for (; count; count--)
            PDB_TRY(index_pool(chunk, &record));
    }
    return NULL;
}

struct pdb_error *pdb_jfr_read_tables(struct pdb_jfr_chunk *chunk)
{
    if (chunk->ticks_per_second <= 0)
        return pdb_error_new(PDB_MALFORMED, "the clock has %" PRId64 " ticks a second", chunk->ticks_per_second);
    struct pdb_cursor record;
    struct pdb_error *err = open_record(chunk, chunk->metadata_offset, chunk->bytes.len, METADATA_RECORD, &record);
    PDB_TRY(pdb_error_wrap(err ? err : pdb_jfr_read_metadata(chunk, &record), "metadata"));
    return pdb_error_wrap(index_pools(chunk), "constant pools");
}
