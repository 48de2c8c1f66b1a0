/* The files of a version 4 database, which are little-endian records that point at each other. A record is checked
 * against the file once, when it is found, and its fields are then read freely. */
#pragma once

#include "base/cursor.h"

struct pdb_hpc_array {
    struct pdb_str bytes;
    size_t count, stride;
};

/** Checks the magic, the version and the footer. `kind` is "meta" or "prof". */
struct pdb_error *pdb_hpc_check_file(struct pdb_str file, const char *kind);
struct pdb_error *pdb_hpc_record(struct pdb_str file, uint64_t offset, uint64_t size, struct pdb_str *out);
/** The first `size` bytes of a section. */
struct pdb_error *pdb_hpc_section(struct pdb_str file, size_t index, uint64_t size, struct pdb_str *out);
/** Records may have grown: `stride` is what the file states, and `size` is what we read of each. */
struct pdb_error *pdb_hpc_array(struct pdb_str file, uint64_t offset, uint64_t count, uint64_t stride, size_t size,
                                struct pdb_hpc_array *out);
/** Offset 0 gives the empty string. */
struct pdb_error *pdb_hpc_string(struct pdb_str file, uint64_t offset, struct pdb_str *out);

static inline struct pdb_str pdb_hpc_item(const struct pdb_hpc_array *array, size_t index)
{
    return (struct pdb_str){array->bytes.data + index * array->stride, array->stride};
}

/** The field must lie within the record. */
static inline uint64_t pdb_hpc_field(struct pdb_str record, size_t offset, size_t width)
{
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)(uint8_t)record.data[offset + i] << (8 * i);
    return value;
}
