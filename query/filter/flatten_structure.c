/* Makes call stacks of a tree with loops, lines, blocks and entries. A frame takes the line of the innermost of those
 * in which its sample, or its call, lies. An entry is no caller, and stays only as a frame for its own cost. */
#include "base/interner.h"
#include "query/filter/flatten_steps.h"

/** What an old scope becomes. */
struct image {
    pdb_id scope;  /* Where its own cost goes. */
    pdb_id caller; /* The new parent of its frame. */
    pdb_id frame;  /* The old location of that frame or entry. */
};

struct flattener {
    struct pdb_catalog *catalog;
    struct pdb_arena *scratch;
    struct pdb_int_interner pairs; /* Of a frame's location and one inside it, */
    pdb_ids merged;                /* and the location that stands for both. */
};

static struct pdb_error *merge_locations(struct flattener *flattener, pdb_id frame, pdb_id inner, pdb_id *out)
{
    struct pdb_catalog *catalog = flattener->catalog;
    struct pdb_location location = catalog->locations.items[frame ? frame : inner];
    const struct pdb_location *place = &catalog->locations.items[inner];
    location.kind = PDB_FRAME;
    location.last_line = 0;
    location.offset = frame ? location.offset : 0;
    if (frame != inner && location.line_count && place->line_count) {
        struct pdb_line *lines;
        PDB_TRY(pdb_arena_copy(flattener->scratch, location.lines, location.line_count, sizeof *lines, &lines));
        location.lines = lines;
        lines[0].line = place->lines[0].line;

        /* Listings go by the file of the line, which need not be the one where the function starts. */
        struct pdb_function function = catalog->functions.items[lines[0].function];
        struct pdb_str file = catalog->functions.items[place->lines[0].function].file;
        if (file.len && !pdb_str_equal(file, function.file)) {
            function.file = file;
            function.start_line = 0;
            PDB_TRY(pdb_catalog_function(catalog, &function, &lines[0].function));
        }
    }
    return pdb_catalog_location(catalog, &location, out);
}

static struct pdb_error *find_merged(struct flattener *flattener, pdb_id frame, pdb_id inner, pdb_id *out)
{
    pdb_id pair;
    PDB_TRY(pdb_intern_int(flattener->scratch, &flattener->pairs, pdb_id_pair(frame, inner), &pair));
    if (pair == flattener->merged.len) {
        PDB_TRY(merge_locations(flattener, frame, inner, out));
        PDB_TRY(PDB_VEC_PUSH(flattener->scratch, &flattener->merged, *out));
    }
    *out = flattener->merged.items[pair];
    return NULL;
}

struct pdb_error *pdb_flatten_structure(struct pdb_profile *profile)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    struct pdb_catalog *catalog = &profile->catalog;
    struct flattener flattener = {.catalog = catalog, .scratch = &scratch};
    const struct pdb_scope *scopes;
    size_t count;
    struct image *images;
    PDB_TRY(pdb_flatten_take_scopes(profile, &scopes, &count));
    PDB_TRY(PDB_NEW(&scratch, count, &images));

    for (size_t i = 1; i < count; i++) {
        struct image above = images[scopes[i].parent], *image = &images[i];
        enum pdb_location_kind kind = catalog->locations.items[scopes[i].location].kind;
        *image = above;
        if (kind == PDB_FRAME || kind == PDB_ENTRY) {
            bool has_caller = above.frame && catalog->locations.items[above.frame].kind != PDB_ENTRY;
            image->caller = has_caller ? above.scope : above.caller;
            image->frame = scopes[i].location;
        }
        pdb_id location = scopes[i].location;
        if (kind != PDB_FRAME)
            PDB_TRY(find_merged(&flattener, image->frame, location, &location));
        PDB_TRY(pdb_catalog_scope(catalog, image->caller, location, &image->scope));
    }
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        profile->samples.keys.items[i].scope = images[profile->samples.keys.items[i].scope].scope;
    return NULL;
}
