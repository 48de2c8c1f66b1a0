/* Source lines and inlined calls from DWARF. Only the compilation units that are asked about are read. It uses libdw
 * alone, not libdwfl, so it never asks a debuginfod server. */
#pragma once

#include "query/symbols/elf_file.h"

struct pdb_debug_info;

struct pdb_debug_frame {
    struct pdb_str name; /* Mangled if the compiler recorded that; may be empty. */
    struct pdb_str file;
    int64_t line, start_line;
    bool is_linkage_name;
};
typedef PDB_VEC(struct pdb_debug_frame) pdb_debug_frames;

/** `shared` is the file that elf->shared_id names, or NULL. *out is NULL if the information cannot be read. */
struct pdb_error *pdb_debug_info_open(struct pdb_elf *elf, struct pdb_elf *shared, struct pdb_debug_info **out);
/** The frames at an address, innermost first; none if it is not described. They are valid until the next call. */
struct pdb_error *pdb_debug_info_frames(struct pdb_debug_info *info, uint64_t address, pdb_debug_frames *out);
