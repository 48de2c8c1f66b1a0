#include "query/symbols/call_sites.h"

#include <elf.h>

/* The length of an x86 "call r/m" from its opcode on, by its ModRM and SIB bytes. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
    unsigned mod = modrm >> 6, rm = modrm & 7U;
    if (mod == 3)
        return 2;
    bool has_sib = rm == 4;
    bool has_long_offset = mod == 2 || (mod == 0 && (has_sib ? sib & 7U : rm) == 5);
    return 2U + has_sib + (has_long_offset ? 4 : mod);
}

static bool x86_call_ends_at(const struct pdb_elf *elf, uint64_t end)
{
    for (size_t length = 2; length <= 7; length++) {
        struct pdb_str code = pdb_elf_code(elf, end - length);
        const uint8_t *bytes = (const uint8_t *)code.data;
        if (code.len < length)
            continue;
        if (bytes[0] == 0xe8 && length == 5)
            return true;
        if (bytes[0] == 0xff && (bytes[1] & 0x38) == 0x10 &&
            indirect_call_length(bytes[1], length > 2 ? bytes[2] : 0) == length)
            return true;
    }
    return false;
}

/* BL, or BLR with or without pointer authentication. */
static bool arm64_call_ends_at(const struct pdb_elf *elf, uint64_t end)
{
    struct pdb_str code = pdb_elf_code(elf, end - 4);
    const uint8_t *bytes = (const uint8_t *)code.data;
    return code.len >= 4 && ((bytes[3] & 0xfc) == 0x94 || ((bytes[3] & 0xfe) == 0xd6 && bytes[2] == 0x3f));
}

/* Profilers record a return address as it is, or less 1. */
static bool follows_call(const struct pdb_elf *elf, uint64_t address)
{
    if (elf->machine == EM_AARCH64)
        return arm64_call_ends_at(elf, (address + 1) & ~UINT64_C(3));
    return x86_call_ends_at(elf, address + 1) || x86_call_ends_at(elf, address);
}

struct pdb_error *pdb_call_sites_check(const struct pdb_profile *profile, pdb_id mapping, const struct pdb_elf *elf,
                                       struct pdb_call_sites *out)
{
    *out = (struct pdb_call_sites){0};
    bool is_known = elf->machine == EM_X86_64 || elf->machine == EM_386 || elf->machine == EM_AARCH64;
    if (!is_known || !(elf->parts & PDB_BINARY_CODE))
        return NULL;

    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_catalog *catalog = &profile->catalog;
    bool *is_checked;
    PDB_TRY(PDB_NEW(&scratch, catalog->locations.len, &is_checked));
    for (size_t i = 1; i < catalog->scopes.len; i++) {
        pdb_id caller = catalog->scopes.items[catalog->scopes.items[i].parent].location;
        const struct pdb_location *location = &catalog->locations.items[caller];
        if (location->mapping != mapping || is_checked[caller] || !pdb_location_address(catalog, location))
            continue;
        is_checked[caller] = true;
        uint64_t address;
        out->checked++;
        out->bare += location->line_count == 0;
        out->fitting += pdb_elf_address(elf, &catalog->mappings.items[mapping], location->offset, &address) &&
                        follows_call(elf, address);
    }
    return NULL;
}
