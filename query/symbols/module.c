#include "query/symbols/module.h"

struct pdb_str pdb_module_name(const struct pdb_mapping *mapping)
{
    struct pdb_str name = pdb_str_without_suffix(pdb_str_base_name(mapping->file), PDB_STR(" (deleted)"));
    return name.len ? name : mapping->build_id;
}

bool pdb_module_is_file(const struct pdb_mapping *mapping)
{
    struct pdb_str file = mapping->file;
    return pdb_module_name(mapping).len && !pdb_str_starts_with(file, PDB_STR("[")) &&
           !pdb_str_starts_with(file, PDB_STR("linux-vdso")) && !pdb_str_starts_with(file, PDB_STR("//anon"));
}

bool pdb_module_address(const struct pdb_module *module, const struct pdb_location *location, uint64_t *out)
{
    const struct pdb_elf *elf = module->code ? module->code : module->symbols;
    return elf && module->mapping.start + location->offset != 0 &&
           pdb_elf_address(elf, &module->mapping, location->offset, out);
}

/* Compilers record no mangled name for a C++ function that is local to its file, but the symbol table has one. */
static struct pdb_error *name_outermost(struct pdb_module *module, uint64_t address, struct pdb_debug_frame *frame)
{
    if (frame->is_linkage_name)
        return NULL;
    struct pdb_aliases names;
    PDB_TRY(pdb_elf_symbol(module->symbols, address, &names));
    if (names.len && address < names.items[0].end &&
        (!frame->name.len || pdb_str_starts_with(names.items[0].name, PDB_STR("_Z"))))
        frame->name = names.items[0].name;
    return NULL;
}

static struct pdb_error *intern_function(struct pdb_module *module, enum pdb_demangle_mode mode,
                                         const struct pdb_debug_frame *frame, struct pdb_catalog *catalog, pdb_id *out)
{
    struct pdb_function function = {frame->name, frame->name, frame->file, frame->start_line};
    PDB_TRY(pdb_demangle(module->symbols->arena, mode, &function));
    return pdb_catalog_function(catalog, &function, out);
}

struct pdb_error *pdb_module_lines(struct pdb_module *module, const struct pdb_symbolize_mode *mode, uint64_t address,
                                   struct pdb_catalog *catalog, struct pdb_location *location)
{
    struct pdb_debug_frame only = {0};
    pdb_debug_frames frames = {0};
    if (module->debug_info && !mode->skips_lines)
        PDB_TRY(pdb_debug_info_frames(module->debug_info, address, &frames));
    if (frames.len == 0)
        frames = (pdb_debug_frames){&only, 1, 1};
    PDB_TRY(name_outermost(module, address, &frames.items[frames.len - 1]));
    if (frames.len == 1 && !frames.items[0].name.len && !frames.items[0].file.len)
        return NULL;

    struct pdb_line *lines;
    PDB_TRY(PDB_NEW(catalog->arena, frames.len, &lines));
    for (size_t i = 0; i < frames.len; i++) {
        lines[i].line = frames.items[i].line;
        PDB_TRY(intern_function(module, mode->demangle, &frames.items[i], catalog, &lines[i].function));
    }
    location->lines = lines;
    location->line_count = (uint32_t)frames.len;
    return NULL;
}

struct pdb_error *pdb_module_explain_no_code(struct pdb_arena *arena, const struct pdb_module *module,
                                             struct pdb_str *out)
{
    if (!pdb_module_is_file(&module->mapping))
        return pdb_str_format(arena, out,
                              "no instructions: the profile names no binary for some of its functions; "
                              "give the program with --binary FILE, or use `profdb list`");
    struct pdb_str reason = module->symbols ? PDB_STR("only its debug file is at hand") : PDB_STR("it was not found");
    return pdb_str_format(arena, out,
                          "no instructions for the binary %.*s: %.*s; store the right file with `profdb binaries add "
                          "FILE`, or name its folder with --binary-path",
                          PDB_STR_ARG(pdb_module_name(&module->mapping)),
                          PDB_STR_ARG(module->problem.len ? module->problem : reason));
}
