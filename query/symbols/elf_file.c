#include "query/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "query/symbols/search.h"

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static void close_elf(void *object)
{
    struct pdb_elf *elf = object;
    elf_end(elf->handle);
    if (elf->descriptor >= 0)
        close(elf->descriptor);
}

static struct pdb_error *new_elf(struct pdb_arena *arena, struct pdb_elf **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    **out = (struct pdb_elf){.arena = arena, .descriptor = -1};
    return pdb_arena_defer(arena, close_elf, *out);
}

static struct pdb_error *to_hex(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_str *out)
{
    struct pdb_out hex = {.arena = arena};
    pdb_out_hex(&hex, bytes);
    return pdb_out_take(&hex, out);
}

static struct pdb_str section_name(Elf *handle, const GElf_Shdr *header)
{
    size_t names;
    return pdb_str_of(elf_getshdrstrndx(handle, &names) == 0 ? elf_strptr(handle, names, header->sh_name) : NULL);
}

/* The section holds a path, a NUL and a build id. */
static struct pdb_error *read_shared_id(struct pdb_elf *elf, Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf)
        return NULL;
    struct pdb_str link = {data->d_buf, data->d_size}, path;
    pdb_str_split(&link, '\0', &path);
    return to_hex(elf->arena, link, &elf->shared_id);
}

static struct pdb_error *read_sections(struct pdb_elf *elf)
{
    bool has_sections = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
        GElf_Shdr header;
        has_sections = true;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        struct pdb_str name = section_name(elf->handle, &header);
        if (header.sh_flags & SHF_EXECINSTR)
            elf->parts |= PDB_BINARY_CODE;
        else if (header.sh_type == SHT_SYMTAB)
            elf->parts |= PDB_BINARY_SYMBOLS;
        else if (pdb_str_is(name, ".debug_info") || pdb_str_is(name, ".zdebug_info"))
            elf->parts |= PDB_BINARY_DEBUG;
        else if (pdb_str_is(name, ".gnu_debugaltlink"))
            PDB_TRY(read_shared_id(elf, section));
    }
    return has_sections ? NULL : pdb_error_new(PDB_MALFORMED, "an ELF file without sections: is it cut short?");
}

static struct pdb_error *read_segments(struct pdb_elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf->handle, i, &header); i++)
        if (header.p_type == PT_LOAD)
            PDB_TRY(PDB_VEC_PUSH(elf->arena, &elf->segments,
                                 (struct pdb_segment){header.p_vaddr, header.p_memsz, header.p_offset, header.p_filesz,
                                                      header.p_flags & PF_X}));
    return NULL;
}

static struct pdb_error *read_elf(struct pdb_elf *elf)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    errno = 0;
    elf->handle = elf_begin(elf->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    GElf_Ehdr header;
    if (!elf->handle || !gelf_getehdr(elf->handle, &header))
        return errno == ENOMEM ? pdb_error_no_memory() : pdb_error_new(PDB_MALFORMED, "not an ELF file");
    elf->machine = header.e_machine;
    PDB_TRY(read_sections(elf));
    PDB_TRY(read_segments(elf));

    GElf_Word checksum;
    elf->debug_link = pdb_str_of(dwelf_elf_gnu_debuglink(elf->handle, &checksum));
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf->handle, &id);
    return size > 0 ? to_hex(elf->arena, (struct pdb_str){id, (size_t)size}, &elf->build_id) : NULL;
}

struct pdb_error *pdb_elf_open(struct pdb_arena *arena, const char *path, struct pdb_elf **out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pdb_error_system(errno, "%s", path);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return pdb_error_new(PDB_MALFORMED, "%s: not an ELF file", path);
    PDB_TRY(new_elf(arena, out));
    (*out)->is_local = true;
    (*out)->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if ((*out)->descriptor < 0)
        return pdb_error_system(errno, "%s", path);
    return pdb_error_wrap(read_elf(*out), "%s", path);
}

/* A file in memory has a descriptor like any other, through which objdump can read it. */
static struct pdb_error *new_elf_in_memory(struct pdb_arena *arena, struct pdb_elf **out)
{
    PDB_TRY(new_elf(arena, out));
    (*out)->descriptor = memfd_create("binary", MFD_CLOEXEC);
    return (*out)->descriptor < 0 ? pdb_error_system(errno, "cannot hold a binary in memory") : NULL;
}

static struct pdb_error *append_bytes(void *target, struct pdb_str bytes)
{
    const struct pdb_elf *elf = target;
    while (bytes.len > 0) {
        ssize_t written = write(elf->descriptor, bytes.data, bytes.len);
        if (written < 0)
            return pdb_error_system(errno, "cannot hold a binary in memory");
        bytes = pdb_str_slice(bytes, (size_t)written, bytes.len);
    }
    return NULL;
}

struct pdb_error *pdb_elf_from_bytes(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_elf **out)
{
    PDB_TRY(new_elf_in_memory(arena, out));
    PDB_TRY(append_bytes(*out, bytes));
    return read_elf(*out);
}

struct pdb_error *pdb_elf_from_store(struct pdb_arena *arena, struct pdb_store *store, const struct pdb_binary *binary,
                                     struct pdb_elf **out)
{
    PDB_TRY(new_elf_in_memory(arena, out));
    PDB_TRY(pdb_content_read(store, binary->content, append_bytes, *out));
    return read_elf(*out);
}

struct pdb_str pdb_elf_bytes(const struct pdb_elf *elf)
{
    struct pdb_str file = {0};
    file.data = elf_rawfile(elf->handle, &file.len);
    return file;
}

void pdb_elf_hide_shared_link(struct pdb_elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            pdb_str_contains(section_name(elf->handle, &header), PDB_STR("debugaltlink"))) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* The executable segment whose pages end where the mapping does, and the address at which the mapping then starts.
 * A separate debug file keeps the addresses of its segments but not their offsets. */
static bool find_mapped_segment(const struct pdb_elf *elf, const struct pdb_mapping *mapping, uint64_t *start)
{
    uint64_t size = mapping->limit - mapping->start;
    for (size_t i = 0; i < elf->segments.len; i++) {
        const struct pdb_segment *segment = &elf->segments.items[i];
        for (uint64_t page = 4096; segment->is_executable && page <= 65536; page *= 4) {
            *start = ((segment->address + segment->size + page - 1) & -page) - size;
            bool is_in_place = elf->parts & PDB_BINARY_CODE
                                   ? mapping->file_offset + segment->address == *start + segment->file_offset
                                   : mapping->file_offset == 0 || *start == (segment->address & -page);
            if (is_in_place && *start <= segment->address &&
                (*start == (segment->address & -page) || *start == elf->segments.items[0].address))
                return true;
        }
    }
    return false;
}

bool pdb_elf_fits_mapping(const struct pdb_elf *elf, const struct pdb_mapping *mapping)
{
    uint64_t start;
    return find_mapped_segment(elf, mapping, &start);
}

bool pdb_elf_address(const struct pdb_elf *elf, const struct pdb_mapping *mapping, uint64_t offset, uint64_t *out)
{
    bool is_placeholder = !mapping->start && !mapping->file_offset && (!mapping->limit || mapping->limit == UINT64_MAX);
    if (is_placeholder) {
        *out = offset;
        return true;
    }
    if (find_mapped_segment(elf, mapping, out)) {
        *out += offset;
        return true;
    }
    uint64_t in_file = mapping->file_offset + offset;
    for (size_t i = 0; i < elf->segments.len; i++) {
        const struct pdb_segment *segment = &elf->segments.items[i];
        uint64_t first =
            elf->parts & PDB_BINARY_CODE ? segment->file_offset : segment->address - elf->segments.items[0].address;
        *out = in_file - first + segment->address;
        if (segment->is_executable && in_file - first < segment->size)
            return true;
    }
    return false;
}

struct pdb_str pdb_elf_code(const struct pdb_elf *elf, uint64_t address)
{
    struct pdb_str file = pdb_elf_bytes(elf);
    for (size_t i = 0; elf->parts & PDB_BINARY_CODE && i < elf->segments.len; i++) {
        const struct pdb_segment *segment = &elf->segments.items[i];
        if (segment->is_executable && address - segment->address < segment->file_size)
            return pdb_str_slice(pdb_str_slice(file, segment->file_offset, file.len), address - segment->address,
                                 segment->file_size);
    }
    return (struct pdb_str){0};
}

static struct pdb_error *read_symbol_table(struct pdb_elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        GElf_Shdr home;
        int type = GELF_ST_TYPE(entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF ||
            !gelf_getshdr(elf_getscn(elf->handle, entry.st_shndx), &home))
            continue;
        struct pdb_str name = pdb_str_of(elf_strptr(elf->handle, header->sh_link, entry.st_name));
        uint64_t address = elf->machine == EM_ARM ? entry.st_value & ~UINT64_C(1) : entry.st_value;
        struct pdb_symbol symbol = {
            .name = pdb_str_slice(name, 0, pdb_str_find(name, PDB_STR("@"))),
            .address = address,
            .end = address + entry.st_size,
            .padded_end = home.sh_addr + home.sh_size,
            .rank = (size_t)i + (GELF_ST_BIND(entry.st_info) == STB_GLOBAL ? 0 : INT32_MAX),
        };
        if (symbol.name.len)
            PDB_TRY(PDB_VEC_PUSH(elf->arena, &elf->symbols, symbol));
    }
    return NULL;
}

static int compare_symbols(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_symbol *a = left, *b = right;
    if (a->address != b->address)
        return PDB_COMPARE(a->address, b->address);
    return a->end != b->end ? PDB_COMPARE(b->end, a->end) : PDB_COMPARE(a->rank, b->rank);
}

static struct pdb_error *read_symbols(struct pdb_elf *elf)
{
    bool is_complete = elf->parts & PDB_BINARY_SYMBOLS;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == (is_complete ? SHT_SYMTAB : SHT_DYNSYM))
            PDB_TRY(read_symbol_table(elf, section, &header));
    }
    PDB_SORT(elf->symbols.items, elf->symbols.len, compare_symbols, NULL);

    uint64_t next = UINT64_MAX;
    for (size_t i = elf->symbols.len; i-- > 0;) {
        struct pdb_symbol *symbol = &elf->symbols.items[i];
        if (i + 1 < elf->symbols.len && symbol[1].address != symbol->address)
            next = symbol[1].address;
        symbol->padded_end = PDB_MIN(symbol->padded_end, next);
        if (symbol->end == symbol->address)
            symbol->end = symbol->padded_end;
        if (!is_complete)
            symbol->padded_end = symbol->end;
    }
    elf->has_read_symbols = true;
    return NULL;
}

struct pdb_error *pdb_elf_symbol(struct pdb_elf *elf, uint64_t address, struct pdb_aliases *out)
{
    if (!elf->has_read_symbols)
        PDB_TRY(read_symbols(elf));
    const struct pdb_symbol *symbols = elf->symbols.items;
    size_t end = PDB_COUNT_UP_TO(symbols, elf->symbols.len, address, address), first = end;
    while (first > 0 && symbols[first - 1].address == symbols[end - 1].address)
        first--;
    bool is_inside = first < end && address < PDB_MAX(symbols[first].end, symbols[first].padded_end);
    *out = is_inside ? (struct pdb_aliases){symbols + first, end - first} : (struct pdb_aliases){0};
    return NULL;
}
