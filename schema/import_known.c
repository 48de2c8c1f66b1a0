/* Looks a whole catalog up in another, in batches. An entry whose parts are unknown gets PDB_NO_ID in their place, and
 * so is not found either. */
#include "schema/import.h"

static pdb_id known_id(const pdb_id *new_ids, pdb_id id)
{
    return id && !new_ids[id] ? PDB_NO_ID : new_ids[id];
}

static struct pdb_error *find_functions(struct pdb_import *import)
{
    size_t total = import->from->functions.len;
    for (size_t first = 1; first < total; first += PDB_LOOKUP_BATCH)
        PDB_TRY(pdb_catalog_find_functions(import->to, &import->from->functions.items[first],
                                           PDB_MIN(total - first, PDB_LOOKUP_BATCH), &import->functions[first]));
    return NULL;
}

static struct pdb_error *find_locations(struct pdb_import *import, size_t first, size_t count)
{
    struct pdb_location keys[PDB_LOOKUP_BATCH];
    size_t line_count = 0;
    for (size_t i = 0; i < count; i++)
        line_count += import->from->locations.items[first + i].line_count;
    PDB_TRY(PDB_VEC_RESERVE(import->scratch, &import->lines, line_count + 1));

    struct pdb_line *line = import->lines.items;
    for (size_t i = 0; i < count; i++) {
        const struct pdb_location *location = &import->from->locations.items[first + i];
        keys[i] = *location;
        keys[i].lines = line;
        PDB_TRY(pdb_import_mapping(import, location->mapping, &keys[i].mapping));
        for (size_t j = 0; j < location->line_count; j++, line++) {
            *line = location->lines[j];
            line->function = known_id(import->functions, line->function);
        }
    }
    return pdb_catalog_find_locations(import->to, keys, count, &import->locations[first]);
}

/* Breadth first, since a scope's key holds its parent's new id. What lies under an unknown scope is never visited. */
static struct pdb_error *find_scopes(struct pdb_import *import)
{
    const struct pdb_scope *scopes = import->from->scopes.items;
    size_t total = import->from->scopes.len;
    pdb_id *first_child, *next_sibling, *queue;
    PDB_TRY(PDB_NEW(import->scratch, 3 * total, &first_child));
    next_sibling = first_child + total;
    queue = next_sibling + total;
    for (pdb_id id = 1; id < total; id++) {
        next_sibling[id] = first_child[scopes[id].parent];
        first_child[scopes[id].parent] = id;
    }

    size_t head = 0, tail = 0;
    for (pdb_id child = first_child[0]; child; child = next_sibling[child])
        queue[tail++] = child;
    while (head < tail) {
        struct pdb_scope keys[PDB_LOOKUP_BATCH];
        pdb_id found[PDB_LOOKUP_BATCH];
        size_t count = PDB_MIN(tail - head, PDB_LOOKUP_BATCH);
        for (size_t i = 0; i < count; i++) {
            struct pdb_scope scope = scopes[queue[head + i]];
            keys[i] = (struct pdb_scope){import->scopes[scope.parent], known_id(import->locations, scope.location)};
        }
        PDB_TRY(pdb_catalog_find_scopes(import->to, keys, count, found));
        for (size_t i = 0; i < count; i++, head++) {
            import->scopes[queue[head]] = found[i];
            for (pdb_id child = found[i] ? first_child[queue[head]] : 0; child; child = next_sibling[child])
                queue[tail++] = child;
        }
    }
    return NULL;
}

struct pdb_error *pdb_import_known(struct pdb_import *import)
{
    size_t locations = import->from->locations.len;
    PDB_TRY(find_functions(import));
    for (size_t first = 1; first < locations; first += PDB_LOOKUP_BATCH)
        PDB_TRY(find_locations(import, first, PDB_MIN(locations - first, PDB_LOOKUP_BATCH)));
    return find_scopes(import);
}
