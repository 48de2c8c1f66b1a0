#include "store/spaces/sketch.h"

#include "schema/import.h"
#include "store/reader.h"

struct pdb_error *pdb_sketch_update(struct pdb_sketch *sketch, const struct pdb_catalog *space)
{
    size_t known = sketch->scopes.len;
    if (known == space->scopes.len)
        return NULL;
    if (known == 0)
        PDB_TRY(pdb_catalog_init(&sketch->catalog, space->arena));
    PDB_TRY(PDB_VEC_RESERVE(space->arena, &sketch->scopes, space->scopes.len - known));

    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, &scratch, space, &sketch->catalog));
    import.by_function = true;
    memcpy(import.scopes, sketch->scopes.items, known * sizeof *import.scopes);
    for (size_t id = known; id < space->scopes.len; id++)
        PDB_TRY(pdb_import_scope(&import, (pdb_id)id, &sketch->scopes.items[id]));
    sketch->scopes.len = space->scopes.len;
    return NULL;
}

struct pdb_error *pdb_store_sketch(struct pdb_store *store, int64_t space, const struct pdb_sketch **out)
{
    return pdb_cache_sketch(&store->cache, space, out);
}
