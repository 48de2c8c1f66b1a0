/* An open ELF file: its identity, segments and function symbols. Addresses here are the file's own, as objdump and
 * addr2line print them. It lives in its arena. */
#pragma once

#include "schema/catalog.h"
#include "store/artifacts/binaries.h"

struct pdb_segment {
    uint64_t address, size, file_offset, file_size;
    bool is_executable;
};

struct pdb_symbol {
    struct pdb_str name;
    uint64_t address;
    uint64_t end;        /* Of its code. */
    uint64_t padded_end; /* Where the next symbol starts, if the table names every function. */
    size_t rank;         /* Among the names of one address, the lowest is shown. */
};

/** The names of one address, the usual one first. */
struct pdb_aliases {
    const struct pdb_symbol *items;
    size_t len;
};

struct pdb_elf {
    struct pdb_arena *arena;
    struct Elf *handle;
    int descriptor;
    bool is_local; /* A file of the user's machine, so the paths in it may be followed. */
    unsigned machine;
    unsigned parts;            /* Of enum pdb_binary_part. */
    struct pdb_str build_id;   /* Lower-case hex. */
    struct pdb_str debug_link; /* The name of its separate debug file. */
    struct pdb_str shared_id;  /* The build id of a file with debug information that it shares with others. */
    PDB_VEC(struct pdb_segment) segments;
    PDB_VEC(struct pdb_symbol) symbols; /* Read on first use. */
    bool has_read_symbols;
};

/** Never opens a device or a pipe. */
struct pdb_error *pdb_elf_open(struct pdb_arena *arena, const char *path, struct pdb_elf **out);
struct pdb_error *pdb_elf_from_bytes(struct pdb_arena *arena, struct pdb_str bytes, struct pdb_elf **out);
struct pdb_error *pdb_elf_from_store(struct pdb_arena *arena, struct pdb_store *store, const struct pdb_binary *binary,
                                     struct pdb_elf **out);

/** The whole file. */
struct pdb_str pdb_elf_bytes(const struct pdb_elf *elf);
/** Keeps libdw from seeking shared debug information at the path that the file states. */
void pdb_elf_hide_shared_link(struct pdb_elf *elf);

/** Tells whether the mapping is just what a loader makes of one of the file's executable segments. */
bool pdb_elf_fits_mapping(const struct pdb_elf *elf, const struct pdb_mapping *mapping);
/** From an offset in a mapping of the file to the file's own address. False if no segment holds it. */
bool pdb_elf_address(const struct pdb_elf *elf, const struct pdb_mapping *mapping, uint64_t offset, uint64_t *out);
/** The machine code from an address to the end of its segment; empty if there is none. */
struct pdb_str pdb_elf_code(const struct pdb_elf *elf, uint64_t address);
/** The function that holds an address; none if no symbol does. */
struct pdb_error *pdb_elf_symbol(struct pdb_elf *elf, uint64_t address, struct pdb_aliases *out);
