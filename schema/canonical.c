#include "schema/canonical.h"

#include "schema/import.h"
#include "schema/tally.h"

#define COMPARE_IN_TURN(order) \
    do {                       \
        int order_ = (order);  \
        if (order_)            \
            return order_;     \
    } while (0)

static int compare_lines(const struct pdb_catalog *catalog, const struct pdb_line *a, const struct pdb_line *b)
{
    const struct pdb_function *f = &catalog->functions.items[a->function], *g = &catalog->functions.items[b->function];
    COMPARE_IN_TURN(pdb_str_compare(f->name, g->name));
    COMPARE_IN_TURN(pdb_str_compare(f->file, g->file));
    COMPARE_IN_TURN(PDB_COMPARE(a->line, b->line));
    COMPARE_IN_TURN(PDB_COMPARE(a->column, b->column));
    COMPARE_IN_TURN(pdb_str_compare(f->system_name, g->system_name));
    return PDB_COMPARE(f->start_line, g->start_line);
}

/** By class alone: the rest of a mapping depends on which profile brought it. */
static int compare_mappings(const struct pdb_mapping *a, const struct pdb_mapping *b)
{
    if (pdb_mapping_same_class(a, b))
        return 0;
    COMPARE_IN_TURN(pdb_str_compare(a->build_id.len ? a->build_id : a->file, b->build_id.len ? b->build_id : b->file));
    COMPARE_IN_TURN(PDB_COMPARE(a->file_offset, b->file_offset));
    return PDB_COMPARE(a->limit - a->start, b->limit - b->start);
}

static int compare_locations(const void *left, const void *right, void *context)
{
    const struct pdb_catalog *catalog = context;
    const struct pdb_location *a = &catalog->locations.items[*(const pdb_id *)left];
    const struct pdb_location *b = &catalog->locations.items[*(const pdb_id *)right];
    for (uint32_t depth = 1; depth <= a->line_count && depth <= b->line_count; depth++)
        COMPARE_IN_TURN(compare_lines(catalog, &a->lines[a->line_count - depth], &b->lines[b->line_count - depth]));
    COMPARE_IN_TURN(PDB_COMPARE(a->line_count, b->line_count));
    COMPARE_IN_TURN(compare_mappings(&catalog->mappings.items[a->mapping], &catalog->mappings.items[b->mapping]));
    COMPARE_IN_TURN(PDB_COMPARE(a->offset, b->offset));
    COMPARE_IN_TURN(PDB_COMPARE(a->mapping != 0, b->mapping != 0));
    COMPARE_IN_TURN(PDB_COMPARE(a->kind, b->kind));
    COMPARE_IN_TURN(PDB_COMPARE(a->last_line, b->last_line));
    COMPARE_IN_TURN(PDB_COMPARE(a->is_inlined, b->is_inlined));
    return PDB_COMPARE(a->is_folded, b->is_folded);
}

/** The ids from 0 to count - 1, sorted. */
static struct pdb_error *sort_ids(struct pdb_arena *scratch, size_t count,
                                  int (*compare)(const void *, const void *, void *), const void *context, pdb_id **out)
{
    PDB_TRY(PDB_NEW(scratch, count, out));
    for (pdb_id id = 0; id < count; id++)
        (*out)[id] = id;
    PDB_SORT(*out, count, compare, context);
    return NULL;
}

struct ordering {
    const struct pdb_profile *profile;
    pdb_id *location_ranks, *scope_ranks;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct pdb_scope *scopes = ordering->profile->catalog.scopes.items;
    struct pdb_scope a = scopes[*(const pdb_id *)left], b = scopes[*(const pdb_id *)right];
    COMPARE_IN_TURN(PDB_COMPARE(a.parent, b.parent));
    return PDB_COMPARE(ordering->location_ranks[a.location], ordering->location_ranks[b.location]);
}

/** A scope's rank is its place in a depth-first walk: after its parent, and after the subtrees of earlier siblings. */
static struct pdb_error *rank_scopes(struct pdb_arena *scratch, struct ordering *ordering)
{
    const struct pdb_catalog *catalog = &ordering->profile->catalog;
    pdb_id *sorted, *descendants, *next_ranks;
    PDB_TRY(sort_ids(scratch, catalog->locations.len, compare_locations, catalog, &sorted));
    PDB_TRY(PDB_NEW(scratch, catalog->locations.len, &ordering->location_ranks));
    for (pdb_id rank = 0; rank < catalog->locations.len; rank++)
        ordering->location_ranks[sorted[rank]] = rank;

    size_t count = catalog->scopes.len;
    PDB_TRY(PDB_NEW(scratch, count, &descendants));
    for (size_t id = count - 1; id > 0; id--)
        descendants[catalog->scopes.items[id].parent] += descendants[id] + 1;

    PDB_TRY(sort_ids(scratch, count, compare_siblings, ordering, &sorted));
    PDB_TRY(PDB_NEW(scratch, count, &ordering->scope_ranks));
    PDB_TRY(PDB_NEW(scratch, count, &next_ranks));
    for (size_t i = 0; i < count; i++) {
        pdb_id id = sorted[i], parent = catalog->scopes.items[id].parent;
        if (id == 0)
            continue;
        ordering->scope_ranks[id] = next_ranks[id] = next_ranks[parent] + 1;
        next_ranks[parent] += descendants[id] + 1;
    }
    return NULL;
}

static int compare_samples(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct pdb_profile *profile = ordering->profile;
    struct pdb_sample a = profile->samples.keys.items[*(const pdb_id *)left];
    struct pdb_sample b = profile->samples.keys.items[*(const pdb_id *)right];
    COMPARE_IN_TURN(PDB_COMPARE(ordering->scope_ranks[a.scope], ordering->scope_ranks[b.scope]));
    COMPARE_IN_TURN(pdb_labels_compare(profile->catalog.label_sets.items[a.label_set],
                                       profile->catalog.label_sets.items[b.label_set]));
    return PDB_COMPARE(*(const pdb_id *)left, *(const pdb_id *)right);
}

/** Gives `to`, which lives in the arena, a catalog and samples of its own: those of `from`, in this order or their own.
 */
static struct pdb_error *rebuild(struct pdb_arena *scratch, const struct pdb_profile *from, const pdb_id *order,
                                 struct pdb_profile *to)
{
    PDB_TRY(pdb_catalog_init(&to->catalog, to->arena));
    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, scratch, &from->catalog, &to->catalog));
    import.scopes_are_new = order != NULL;
    pdb_id main_mapping;
    PDB_TRY(pdb_import_mapping(&import, from->catalog.mappings.len > 1, &main_mapping));

    struct pdb_tally tally = {.arena = to->arena, .samples.width = from->samples.width};
    for (size_t i = 0; i < from->samples.keys.len; i++) {
        size_t index = order ? order[i] : i;
        struct pdb_sample key = from->samples.keys.items[index];
        PDB_TRY(pdb_import_sample(&import, &key));
        PDB_TRY(pdb_tally_add(&tally, key, pdb_samples_row(&from->samples, index), 1));
    }
    to->samples = tally.samples;
    pdb_samples_drop_zeros(&to->samples);
    return NULL;
}

struct pdb_error *pdb_profile_make_canonical(struct pdb_profile *profile)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    struct pdb_profile distinct = {.arena = &scratch};
    PDB_TRY(rebuild(&scratch, profile, NULL, &distinct));

    struct ordering ordering = {.profile = &distinct};
    pdb_id *order;
    PDB_TRY(rank_scopes(&scratch, &ordering));
    PDB_TRY(sort_ids(&scratch, distinct.samples.keys.len, compare_samples, &ordering, &order));
    PDB_TRY(rebuild(&scratch, &distinct, order, profile));
    profile->summaries.len = 0;
    return pdb_profile_finish(profile);
}

struct pdb_error *pdb_profile_order_by_function(struct pdb_arena *scratch, const struct pdb_profile *profile,
                                                pdb_id **out)
{
    size_t count = profile->samples.keys.len;
    struct pdb_profile outline = {.arena = scratch};
    struct pdb_import import;
    PDB_TRY(pdb_catalog_init(&outline.catalog, scratch));
    PDB_TRY(pdb_import_init(&import, scratch, &profile->catalog, &outline.catalog));
    import.by_function = true;
    PDB_TRY(PDB_COPY(scratch, profile->samples.keys.items, count, &outline.samples.keys.items));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_import_sample(&import, &outline.samples.keys.items[i]));

    struct ordering ordering = {.profile = &outline};
    PDB_TRY(rank_scopes(scratch, &ordering));
    return sort_ids(scratch, count, compare_samples, &ordering, out);
}
