/* A module: what is known about the binary behind one mapping, gathered from the store and from the user's machine.
 * Its code, symbols and debug information may each come from another file of the same build. */
#pragma once

#include "query/symbols/debug_info.h"
#include "query/symbols/options.h"

struct pdb_module {
    struct pdb_mapping mapping;
    struct pdb_elf *code, *symbols, *debug; /* Each may be NULL; `symbols` only if all are. */
    struct pdb_debug_info *debug_info;      /* May be NULL. */
    struct pdb_str problem;                 /* Why a binary that was found is not used; empty if none was refused. */
};

/** Finding nothing is no error. The module and its files live in the arena. */
struct pdb_error *pdb_module_open(struct pdb_context *context, struct pdb_arena *arena,
                                  const struct pdb_profile *profile, pdb_id mapping, struct pdb_module *out);

/** The binary's own address for a location of the module's mapping; false if it has none. */
bool pdb_module_address(const struct pdb_module *module, const struct pdb_location *location, uint64_t *out);
/** Sets the location's lines to the frames at an address, with functions added to the catalog under the names that
 * reports show. It stays as it is if nothing is known there. */
struct pdb_error *pdb_module_lines(struct pdb_module *module, const struct pdb_symbolize_mode *mode, uint64_t address,
                                   struct pdb_catalog *catalog, struct pdb_location *location);

/** The mapping's file, for messages. */
struct pdb_str pdb_module_name(const struct pdb_mapping *mapping);
/** False for what no file can stand for, such as "[vdso]" or a mapping with neither a name nor a build id. */
bool pdb_module_is_file(const struct pdb_mapping *mapping);
/** A sentence that says why a module has no code, and what to do. */
struct pdb_error *pdb_module_explain_no_code(struct pdb_arena *arena, const struct pdb_module *module,
                                             struct pdb_str *out);
