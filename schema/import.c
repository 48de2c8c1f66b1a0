#include "schema/import.h"

#include <ctype.h>

struct pdb_error *pdb_import_init(struct pdb_import *import, struct pdb_arena *scratch, const struct pdb_catalog *from,
                                  struct pdb_catalog *to)
{
    *import = (struct pdb_import){.from = from, .to = to, .scratch = scratch};
    PDB_TRY(PDB_NEW(scratch, from->mappings.len, &import->mappings));
    PDB_TRY(PDB_NEW(scratch, from->functions.len, &import->functions));
    PDB_TRY(PDB_NEW(scratch, from->locations.len, &import->locations));
    PDB_TRY(PDB_NEW(scratch, from->scopes.len, &import->scopes));
    return PDB_NEW(scratch, from->label_sets.len, &import->label_sets);
}

struct pdb_error *pdb_import_mapping(struct pdb_import *import, pdb_id mapping, pdb_id *out)
{
    if (mapping && !import->mappings[mapping])
        PDB_TRY(pdb_catalog_mapping(import->to, &import->from->mappings.items[mapping], &import->mappings[mapping]));
    *out = import->mappings[mapping];
    return NULL;
}

static bool is_plain(struct pdb_str name)
{
    return name.len && (isalpha((unsigned char)name.data[0]) || name.data[0] == '_');
}

/* Reports know a nameless function by its binary and start line, and simplifying can leave nothing of "<init>". */
static bool keeps_a_name(const struct pdb_function *function)
{
    return is_plain(function->name) && (function->system_name.len == 0 || is_plain(function->system_name));
}

bool pdb_location_is_known_by_names(const struct pdb_catalog *catalog, const struct pdb_location *location)
{
    for (uint32_t i = 0; i < location->line_count; i++)
        if (!keeps_a_name(&catalog->functions.items[location->lines[i].function]))
            return false;
    return location->kind == PDB_FRAME && location->line_count > 0;
}

static struct pdb_error *import_function(struct pdb_import *import, pdb_id id, pdb_id *out)
{
    if (id && !import->functions[id]) {
        struct pdb_function function = import->from->functions.items[id];
        if (import->by_function && keeps_a_name(&function))
            function.start_line = 0;
        PDB_TRY(pdb_catalog_function(import->to, &function, &import->functions[id]));
    }
    *out = import->functions[id];
    return NULL;
}

static struct pdb_error *copy_location(struct pdb_import *import, pdb_id id)
{
    struct pdb_location location = import->from->locations.items[id];
    bool by_names = import->by_function && pdb_location_is_known_by_names(import->from, &location);
    if (by_names)
        location = (struct pdb_location){
            .lines = location.lines, .line_count = location.line_count, .is_inlined = location.is_inlined};
    PDB_TRY(pdb_import_mapping(import, location.mapping, &location.mapping));
    PDB_TRY(PDB_VEC_RESERVE(import->scratch, &import->lines, location.line_count));
    for (uint32_t i = 0; i < location.line_count; i++) {
        import->lines.items[i] = by_names ? (struct pdb_line){0} : location.lines[i];
        PDB_TRY(import_function(import, location.lines[i].function, &import->lines.items[i].function));
    }
    location.lines = import->lines.items;
    if (!import->scopes_are_new)
        return pdb_catalog_location(import->to, &location, &import->locations[id]);
    import->locations[id] = (pdb_id)import->to->locations.len;
    PDB_TRY(PDB_COPY(import->to->arena, import->lines.items, location.line_count, &location.lines));
    return PDB_VEC_PUSH(import->to->arena, &import->to->locations, location);
}

struct pdb_error *pdb_import_location(struct pdb_import *import, pdb_id location, pdb_id *out)
{
    if (location && !import->locations[location])
        PDB_TRY(copy_location(import, location));
    *out = import->locations[location];
    return NULL;
}

/** Copies a scope whose parent has been imported. */
static inline struct pdb_error *copy_scope(struct pdb_import *import, pdb_id id)
{
    struct pdb_catalog *to = import->to;
    struct pdb_scope scope = import->from->scopes.items[id];
    scope.parent = import->scopes[scope.parent];
    if (scope.location && !import->locations[scope.location])
        PDB_TRY(copy_location(import, scope.location));
    scope.location = import->locations[scope.location];
    if (!import->scopes_are_new)
        return pdb_catalog_scope(to, scope.parent, scope.location, &import->scopes[id]);
    import->scopes[id] = (pdb_id)to->scopes.len;
    return PDB_VEC_PUSH(to->arena, &to->scopes, scope);
}

struct pdb_error *pdb_import_new_scope(struct pdb_import *import, pdb_id scope)
{
    pdb_ids *path = &import->path;
    path->len = 0;
    for (pdb_id at = scope; at && !import->scopes[at]; at = import->from->scopes.items[at].parent)
        PDB_TRY(PDB_VEC_PUSH(import->scratch, path, at));
    while (path->len)
        PDB_TRY(copy_scope(import, path->items[--path->len]));
    return NULL;
}

struct pdb_error *pdb_import_scopes(struct pdb_import *import, const pdb_id *scopes, size_t count)
{
    size_t total = import->from->scopes.len;
    const struct pdb_scope *from = import->from->scopes.items;
    bool *is_wanted;
    PDB_TRY(PDB_NEW(import->scratch, total, &is_wanted));
    for (size_t i = 0; i < count; i++)
        is_wanted[scopes[i]] = true;
    size_t wanted = 0;
    for (size_t id = total - 1; id > 0; id--) {
        is_wanted[from[id].parent] |= is_wanted[id];
        wanted += is_wanted[id];
    }
    if (import->scopes_are_new) {
        PDB_TRY(PDB_VEC_RESERVE(import->to->arena, &import->to->scopes, wanted));
        PDB_TRY(
            PDB_VEC_RESERVE(import->to->arena, &import->to->locations, PDB_MIN(wanted, import->from->locations.len)));
    }
    for (pdb_id id = 1; id < total; id++)
        if (is_wanted[id] && !import->scopes[id])
            PDB_TRY(copy_scope(import, id));
    pdb_arena_discard(import->scratch, is_wanted, total * sizeof *is_wanted);
    return NULL;
}

struct pdb_error *pdb_import_label_set(struct pdb_import *import, pdb_id label_set, pdb_id *out)
{
    if (label_set && !import->label_sets[label_set])
        PDB_TRY(pdb_catalog_label_set(import->to, import->from->label_sets.items[label_set],
                                      &import->label_sets[label_set]));
    *out = import->label_sets[label_set];
    return NULL;
}
