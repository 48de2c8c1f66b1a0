/* tagroot and tagleaf: label values as frames above and below each stack. */
#include "query/filter/filter.h"

#include "base/interner.h"
#include "base/units.h"

struct grafting {
    struct pdb_arena *scratch;
    struct pdb_catalog *catalog;
    struct pdb_str unit;
    struct pdb_int_interner grafts; /* Keys: a new root, and a scope. */
    pdb_ids copies;                 /* By graft: that scope's copy under that root. */
    pdb_ids path;
};

/** A frame whose file is the key and whose function is the key's values. */
static struct pdb_error *tag_location(const struct grafting *grafting, struct pdb_labels labels, struct pdb_str key,
                                      pdb_id *out)
{
    struct pdb_out name = {.arena = grafting->scratch};
    const char *separator = "";
    for (size_t i = 0; i < labels.len; i++) {
        const struct pdb_label *label = &labels.items[i];
        if (!pdb_str_equal(label->key, key))
            continue;
        struct pdb_short_text buffer;
        pdb_out_text(&name, separator);
        if (label->unit.len)
            pdb_out_text(&name, pdb_unit_text((double)label->number, label->unit, grafting->unit).text);
        else
            pdb_out_str(&name, pdb_label_value(label, &buffer));
        separator = ",";
    }
    struct pdb_function function = {.file = key};
    struct pdb_line line = {0};
    PDB_TRY(pdb_out_take(&name, &function.name));
    PDB_TRY(pdb_catalog_function(grafting->catalog, &function, &line.function));
    return pdb_catalog_location(grafting->catalog, &(struct pdb_location){.lines = &line, .line_count = 1}, out);
}

/** For each label set, the location of each key. */
static struct pdb_error *tag_locations(const struct grafting *grafting, const pdb_strs *keys, pdb_id **out)
{
    size_t set_count = grafting->catalog->label_sets.len;
    PDB_TRY(PDB_NEW(grafting->scratch, set_count * keys->len, out));
    for (size_t id = 0; id < set_count; id++)
        for (size_t k = 0; k < keys->len; k++)
            PDB_TRY(tag_location(grafting, grafting->catalog->label_sets.items[id], keys->items[k],
                                 &(*out)[id * keys->len + k]));
    return NULL;
}

static struct pdb_error *descend(struct pdb_catalog *catalog, const pdb_id *locations, size_t count, pdb_id *scope)
{
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_catalog_scope(catalog, *scope, locations[i], scope));
    return NULL;
}

/** Replaces *scope by the same stack under another root. Each scope is copied once for each root. */
static struct pdb_error *graft(struct grafting *grafting, pdb_id root, pdb_id *scope)
{
    struct pdb_catalog *catalog = grafting->catalog;
    pdb_id copy = root;
    for (pdb_id at = *scope; at; at = catalog->scopes.items[at].parent) {
        pdb_id known = pdb_find_int(&grafting->grafts, pdb_id_pair(root, at));
        if (known < grafting->copies.len) {
            copy = grafting->copies.items[known];
            break;
        }
        PDB_TRY(PDB_VEC_PUSH(grafting->scratch, &grafting->path, at));
    }
    while (grafting->path.len) {
        pdb_id at = grafting->path.items[--grafting->path.len], ignored;
        PDB_TRY(pdb_catalog_scope(catalog, copy, catalog->scopes.items[at].location, &copy));
        PDB_TRY(pdb_intern_int(grafting->scratch, &grafting->grafts, pdb_id_pair(root, at), &ignored));
        PDB_TRY(PDB_VEC_PUSH(grafting->scratch, &grafting->copies, copy));
    }
    *scope = copy;
    return NULL;
}

struct pdb_error *pdb_filter_add_tag_frames(const struct pdb_filter_options *options, struct pdb_profile *profile)
{
    size_t above = options->tagroot.len, below = options->tagleaf.len;
    if (above == 0 && below == 0)
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    struct grafting grafting = {.scratch = &scratch, .catalog = &profile->catalog, .unit = options->unit};
    pdb_id *roots, *leaves;
    PDB_TRY(tag_locations(&grafting, &options->tagroot, &roots));
    PDB_TRY(tag_locations(&grafting, &options->tagleaf, &leaves));
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        struct pdb_sample *sample = &profile->samples.keys.items[i];
        pdb_id root = 0;
        PDB_TRY(descend(&profile->catalog, roots + sample->label_set * above, above, &root));
        if (root)
            PDB_TRY(graft(&grafting, root, &sample->scope));
        PDB_TRY(descend(&profile->catalog, leaves + sample->label_set * below, below, &sample->scope));
    }
    profile->summaries.len = 0;
    return NULL;
}
