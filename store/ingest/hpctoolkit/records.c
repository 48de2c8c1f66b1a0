#include "store/ingest/hpctoolkit/records.h"

#include <inttypes.h>
#include <stdio.h>

enum { HEADER_SIZE = 0x10, SECTION_ENTRY_SIZE = 0x10, VERSION_OFFSET = 0x0e };

struct pdb_error *pdb_hpc_check_file(struct pdb_str file, const char *kind)
{
    char magic[16], footer[16];
    snprintf(magic, sizeof magic, "HPCTOOLKIT%s", kind);
    snprintf(footer, sizeof footer, "_%s.db", kind);
    if (file.len < HEADER_SIZE)
        return pdb_error_new(PDB_MALFORMED, "it is cut short: it has only %zu bytes", file.len);
    if (!pdb_str_starts_with(file, pdb_str_of(magic)))
        return pdb_error_new(PDB_MALFORMED, "it does not start with %s", magic);
    uint64_t version = pdb_hpc_field(file, VERSION_OFFSET, 1);
    if (version != 4)
        return pdb_error_new(PDB_UNSUPPORTED, "it has version %" PRIu64 "; profdb reads version 4", version);
    if (!pdb_str_ends_with(file, pdb_str_of(footer)))
        return pdb_error_new(PDB_MALFORMED, "it is cut short: it does not end with %s", footer);
    return NULL;
}

struct pdb_error *pdb_hpc_record(struct pdb_str file, uint64_t offset, uint64_t size, struct pdb_str *out)
{
    if (offset > file.len)
        return pdb_error_new(PDB_MALFORMED, "offset %" PRIu64 " is outside the file of %zu bytes", offset, file.len);
    return pdb_cursor_take(&(struct pdb_cursor){file, offset}, size, out);
}

struct pdb_error *pdb_hpc_section(struct pdb_str file, size_t index, uint64_t size, struct pdb_str *out)
{
    struct pdb_str entry;
    PDB_TRY(pdb_hpc_record(file, HEADER_SIZE + index * SECTION_ENTRY_SIZE, SECTION_ENTRY_SIZE, &entry));
    uint64_t offset = pdb_hpc_field(entry, 0x08, 8);
    if (offset < HEADER_SIZE)
        return pdb_error_new(PDB_MALFORMED, "section %zu is missing", index);
    return pdb_error_wrap(pdb_hpc_record(file, offset, size, out), "section %zu", index);
}

struct pdb_error *pdb_hpc_array(struct pdb_str file, uint64_t offset, uint64_t count, uint64_t stride, size_t size,
                                struct pdb_hpc_array *out)
{
    *out = (struct pdb_hpc_array){.count = count, .stride = stride};
    if (count == 0)
        return NULL;
    if (stride < size)
        return pdb_error_new(PDB_MALFORMED, "byte %" PRIu64 ": records of %" PRIu64 " bytes are too small; need %zu",
                             offset, stride, size);
    if (count > file.len / stride)
        return pdb_error_new(PDB_MALFORMED, "byte %" PRIu64 ": %" PRIu64 " records reach outside the file", offset,
                             count);
    return pdb_hpc_record(file, offset, count * stride, &out->bytes);
}

struct pdb_error *pdb_hpc_string(struct pdb_str file, uint64_t offset, struct pdb_str *out)
{
    PDB_TRY(pdb_hpc_record(file, offset, 0, out));
    if (offset == 0)
        return NULL;
    const char *end = memchr(file.data + offset, '\0', file.len - offset);
    if (!end)
        return pdb_error_new(PDB_MALFORMED, "byte %" PRIu64 ": a string has no end", offset);
    out->len = (size_t)(end - out->data);
    return NULL;
}
