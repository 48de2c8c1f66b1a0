/* This runs in every query. When every location has its lines, it costs one pass over the locations and one over the
 * functions, and opens nothing. */
#include "query/symbols/symbolize.h"

#include "query/symbols/module.h"

enum { MAX_NAMES_IN_NOTE = 4 };

static bool wants_lines(const struct pdb_catalog *catalog, const struct pdb_location *location,
                        const struct pdb_symbolize_mode *mode)
{
    return (location->line_count == 0 || mode->is_forced) && location->mapping && location->kind == PDB_FRAME &&
           pdb_location_address(catalog, location) != 0;
}

static unsigned flags_of(const struct pdb_module *module, const struct pdb_symbolize_mode *mode)
{
    bool has_lines = module->debug_info && !mode->skips_lines;
    return PDB_HAS_FUNCTIONS | (has_lines ? PDB_HAS_FILENAMES | PDB_HAS_LINE_NUMBERS | PDB_HAS_INLINE_FRAMES : 0);
}

/* Adds the mapping's name to `missing` if its addresses stay bare for want of a binary. */
static struct pdb_error *symbolize_mapping(struct pdb_context *context, struct pdb_profile *profile, pdb_id mapping,
                                           const pdb_ids *locations, pdb_strs *missing)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_symbolize_mode *mode = &pdb_symbolize_options(context)->mode;
    struct pdb_catalog *catalog = &profile->catalog;
    struct pdb_module module;
    PDB_TRY(pdb_module_open(context, &scratch, profile, mapping, &module));

    size_t bare = 0;
    for (size_t i = 0; i < locations->len; i++) {
        struct pdb_location *location = &catalog->locations.items[locations->items[i]];
        uint64_t address;
        if (pdb_module_address(&module, location, &address))
            PDB_TRY(pdb_module_lines(&module, mode, address, catalog, location));
        bare += location->line_count == 0;
    }
    struct pdb_str name = pdb_module_name(&module.mapping);
    if (module.symbols && bare < locations->len)
        catalog->mappings.items[mapping].flags |= flags_of(&module, mode);
    else if (module.problem.len)
        pdb_note(context, "no symbols for %.*s: %.*s", PDB_STR_ARG(name), PDB_STR_ARG(module.problem));
    else if (bare && module.symbols && !module.debug && !(module.symbols->parts & PDB_BINARY_SYMBOLS))
        pdb_note(context, "no symbols for %.*s: it is stripped; store its debug file with `profdb binaries add FILE`",
                 PDB_STR_ARG(name));
    else if (bare && pdb_module_is_file(&module.mapping))
        return PDB_VEC_PUSH(context->arena, missing, name);
    return NULL;
}

static struct pdb_error *note_missing(struct pdb_context *context, const pdb_strs *missing)
{
    struct pdb_str names;
    size_t shown = PDB_MIN(missing->len, MAX_NAMES_IN_NOTE);
    PDB_TRY(pdb_str_join(context->arena, missing->items, shown, PDB_STR(", "), &names));
    pdb_note(context,
             "no symbols for %.*s%s: store each binary, or its debug file, with `profdb binaries add FILE`, or "
             "name its folder with --binary-path",
             PDB_STR_ARG(names), shown < missing->len ? " and others" : "");
    return NULL;
}

static struct pdb_error *add_lines(struct pdb_context *context, struct pdb_profile *profile,
                                   const struct pdb_symbolize_mode *mode)
{
    const struct pdb_catalog *catalog = &profile->catalog;
    pdb_ids *by_mapping = NULL;
    for (pdb_id id = 1; id < catalog->locations.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[id];
        if (!wants_lines(catalog, location, mode))
            continue;
        if (!by_mapping)
            PDB_TRY(PDB_NEW(profile->arena, catalog->mappings.len, &by_mapping));
        PDB_TRY(PDB_VEC_PUSH(profile->arena, &by_mapping[location->mapping], id));
    }

    pdb_strs missing = {0};
    for (pdb_id id = 1; by_mapping && id < catalog->mappings.len; id++) {
        if (by_mapping[id].len) {
            PDB_TRY(pdb_check_cancelled(context));
            PDB_TRY(symbolize_mapping(context, profile, id, &by_mapping[id], &missing));
        }
    }
    return missing.len ? note_missing(context, &missing) : NULL;
}

static struct pdb_error *demangle_all(struct pdb_catalog *catalog, const struct pdb_symbolize_mode *mode)
{
    for (size_t i = 1; i < catalog->functions.len; i++) {
        struct pdb_function *function = &catalog->functions.items[i];
        if (mode->resets_names && function->system_name.len)
            function->name = function->system_name;
        PDB_TRY(pdb_demangle(catalog->arena, mode->demangle, function));
    }
    return NULL;
}

struct pdb_error *pdb_symbolize(struct pdb_context *context, struct pdb_profile *profile)
{
    const struct pdb_symbolize_mode *mode = &pdb_symbolize_options(context)->mode;
    if (mode->is_off)
        return NULL;
    PDB_TRY(demangle_all(&profile->catalog, mode));
    pdb_catalog_forget_indexes(&profile->catalog);
    if (!mode->skips_binaries)
        PDB_TRY(add_lines(context, profile, mode));
    pdb_catalog_forget_indexes(&profile->catalog);
    return NULL;
}
