#include "query/select/profile_type.h"

#include "query/symbols/demangle.h"

struct pdb_profile_type pdb_profile_type_of(const struct pdb_header *header, size_t metric)
{
    const struct pdb_metric *of = &header->metrics.items[metric];
    return (struct pdb_profile_type){{of->kind, of->name, of->unit, header->period_type, header->period_unit}};
}

/* It does not split the id, as a part may hold a colon itself. */
static bool spells(struct pdb_str id, struct pdb_profile_type type)
{
    for (size_t i = 0; i < PDB_TYPE_PARTS; i++)
        if ((i > 0 && !pdb_str_skip(&id, PDB_STR(":"))) || !pdb_str_skip(&id, type.parts[i]))
            return false;
    return id.len == 0 || id.data[0] == ':';
}

size_t pdb_profile_type_find(const struct pdb_header *header, struct pdb_str id)
{
    for (size_t i = 0; i < header->metrics.len; i++)
        if (spells(id, pdb_profile_type_of(header, i)))
            return i;
    return PDB_NOWHERE;
}

struct pdb_error *pdb_pieces_keep_type(pdb_pieces *pieces, struct pdb_str id)
{
    size_t kept = 0;
    for (size_t i = 0; i < pieces->len; i++)
        if (pdb_profile_type_find(pieces->items[i].part.header, id) != PDB_NOWHERE)
            pieces->items[kept++] = pieces->items[i];
    pieces->len = kept;
    return kept ? NULL : pdb_error_new(PDB_NOT_FOUND, "no profile has the type %.*s", PDB_STR_ARG(id));
}

/* Advances the number of names that a stack has matched over a location, or makes it PDB_NOWHERE. */
static struct pdb_error *match(struct pdb_arena *arena, const struct pdb_catalog *catalog,
                               const struct pdb_location *location, const pdb_strs *names, size_t *matched)
{
    if (location->line_count == 0 && *matched < names->len)
        *matched = PDB_NOWHERE;
    for (size_t i = location->line_count; i-- > 0 && *matched < names->len;) {
        struct pdb_function function = catalog->functions.items[location->lines[i].function];
        PDB_TRY(pdb_demangle(arena, PDB_DEMANGLE_DEFAULT, &function));
        *matched = pdb_str_equal(function.name, names->items[*matched]) ? *matched + 1 : PDB_NOWHERE;
    }
    return NULL;
}

struct pdb_error *pdb_call_site_mark(struct pdb_arena *arena, const struct pdb_catalog *catalog, const pdb_strs *names,
                                     bool **out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    size_t *matched;
    PDB_TRY(PDB_NEW(&scratch, catalog->scopes.len, &matched));
    PDB_TRY(PDB_NEW(arena, catalog->scopes.len, out));
    for (size_t id = 0; id < catalog->scopes.len; id++) {
        const struct pdb_location *location = &catalog->locations.items[catalog->scopes.items[id].location];
        matched[id] = matched[catalog->scopes.items[id].parent];
        if (id > 0 && location->kind == PDB_FRAME)
            PDB_TRY(match(&scratch, catalog, location, names, &matched[id]));
        (*out)[id] = matched[id] == names->len;
    }
    return NULL;
}

struct pdb_error *pdb_call_site_keep(struct pdb_profile *profile, const pdb_strs *names)
{
    bool *is_kept;
    size_t kept = 0;
    PDB_TRY(pdb_call_site_mark(profile->arena, &profile->catalog, names, &is_kept));
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        if (is_kept[profile->samples.keys.items[i].scope])
            pdb_samples_keep(&profile->samples, i, &kept);
    pdb_samples_truncate(&profile->samples, kept);
    return NULL;
}
