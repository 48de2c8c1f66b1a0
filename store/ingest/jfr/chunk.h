/* One chunk of a Java Flight Recorder file. A chunk describes its own types, so everything is found by name. The values
 * in its constant pools are only indexed, and are decoded when an event refers to them. */
#pragma once

#include "base/cursor.h"
#include "base/interner.h"
#include "store/ingest/jfr/pool.h"

/** The fields that a profile needs, of whichever type. All others are stepped over. */
enum pdb_jfr_role {
    PDB_JFR_UNUSED,
    PDB_JFR_STACK_TRACE,
    PDB_JFR_THREAD,
    PDB_JFR_STATE,
    PDB_JFR_DURATION,
    PDB_JFR_SAMPLES,
    PDB_JFR_CONTEXT,
    PDB_JFR_BYTES,
    PDB_JFR_TLAB_SIZE,
    PDB_JFR_ID,
    PDB_JFR_NAME,
    PDB_JFR_VALUE,
    PDB_JFR_FRAMES,
    PDB_JFR_METHOD,
    PDB_JFR_LINE_NUMBER,
    PDB_JFR_TYPE,
    PDB_JFR_DESCRIPTOR,
    PDB_JFR_STRING,
    PDB_JFR_JAVA_NAME,
    PDB_JFR_OS_NAME,
    PDB_JFR_ROLES,
};

struct pdb_jfr_field {
    struct pdb_jfr_type *type;
    enum pdb_jfr_role role;
    bool is_pooled, is_array;
    bool is_varint; /* One integer or key, as most fields are. */
};

struct pdb_jfr_type {
    struct pdb_str name;
    enum pdb_jfr_encoding { PDB_JFR_STRUCT, PDB_JFR_FIXED, PDB_JFR_VARIABLE, PDB_JFR_TEXT } encoding;
    unsigned size; /* Of a number, in bytes. */
    PDB_VEC(struct pdb_jfr_field) fields;
    size_t varints; /* If a value is nothing but so many integers and keys, as a frame is; else 0. */

    struct pdb_jfr_chunk *chunk;
    struct pdb_jfr_pool pool;
    enum pdb_jfr_role resolved_as; /* Decides the table that the ids in its pool belong to. */
};

struct pdb_jfr_chunk {
    struct pdb_arena arena; /* Owns the types and the decoded texts. */
    uint32_t number;        /* From 1. */
    struct pdb_str bytes;   /* Offsets in errors count from its start. */
    uint64_t size, pools_offset, metadata_offset;
    int64_t start, duration, ticks_per_second;
    bool is_finished;

    struct pdb_jfr_chunk *previous; /* May be NULL. The JDK now and then refers to its constants. */
    PDB_VEC(struct pdb_jfr_type) types;
    struct pdb_int_interner type_ids; /* To indexes of `types`. */
    struct pdb_str_interner type_names;
    pdb_ids named_types; /* By index of name. */
};

enum { PDB_JFR_HEADER_SIZE = 68 };
#define PDB_JFR_MAGIC PDB_STR("FLR\0")

/** Reads the header at the start of the bytes, and checks nothing that depends on what follows it. */
struct pdb_error *pdb_jfr_read_header(struct pdb_jfr_chunk *chunk, struct pdb_str bytes);
/** Reads the types and indexes the pools. `bytes` must be the whole chunk by now. */
struct pdb_error *pdb_jfr_read_tables(struct pdb_jfr_chunk *chunk);
struct pdb_error *pdb_jfr_read_metadata(struct pdb_jfr_chunk *chunk, struct pdb_cursor *record);
/** Steps over a record. *content is what follows its size and its type. */
struct pdb_error *pdb_jfr_next_record(struct pdb_cursor *cursor, uint64_t *type_id, struct pdb_cursor *content);
/* Both give NULL for an unknown type. */
struct pdb_jfr_type *pdb_jfr_type_by_id(const struct pdb_jfr_chunk *chunk, uint64_t id);
struct pdb_jfr_type *pdb_jfr_type_by_name(const struct pdb_jfr_chunk *chunk, struct pdb_str name);
