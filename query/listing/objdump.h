/* Instructions, from objdump. */
#pragma once

#include "query/context.h"
#include "query/symbols/elf_file.h"

struct pdb_machine_code {
    uint64_t address, end; /* The binary's own. */
    struct pdb_str text;
};
typedef PDB_VEC(struct pdb_machine_code) pdb_machine_codes;

/** The instructions from `from` up to `to`, in the syntax that the request asks for. */
struct pdb_error *pdb_objdump(struct pdb_context *context, const struct pdb_elf *elf, uint64_t from, uint64_t to,
                              pdb_machine_codes *out);
