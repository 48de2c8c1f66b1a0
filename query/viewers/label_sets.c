#include "query/viewers/label_sets.h"

#include "base/interner.h"

struct pdb_error *pdb_label_sets_init(struct pdb_label_sets *sets, struct pdb_arena *arena, const pdb_strs *keys)
{
    *sets = (struct pdb_label_sets){.keys = keys};
    return pdb_catalog_init(&sets->catalog, arena);
}

static bool is_kept(const struct pdb_label_sets *sets, struct pdb_str key)
{
    if (pdb_str_is(key, PDB_SPAN_LABEL) || pdb_str_is(key, PDB_TRACE_LABEL))
        return false;
    return !sets->keys || pdb_strs_find(sets->keys, key) != PDB_NOWHERE;
}

struct pdb_error *pdb_label_sets_add(struct pdb_label_sets *sets, struct pdb_labels common, struct pdb_labels own,
                                     pdb_id *out)
{
    pdb_label_list *kept = &sets->buffer;
    kept->len = 0;
    for (size_t i = 0; i < common.len + own.len; i++) {
        const struct pdb_label *label = i < common.len ? &common.items[i] : &own.items[i - common.len];
        if (label->text.len && is_kept(sets, label->key) &&
            !pdb_labels_find((struct pdb_labels){kept->items, kept->len}, label->key))
            PDB_TRY(PDB_VEC_PUSH(sets->catalog.arena, kept, *label));
    }
    return pdb_catalog_label_set(&sets->catalog, pdb_labels_sort(kept->items, kept->len), out);
}

struct pdb_error *pdb_label_sets_of_samples(struct pdb_label_sets *sets, struct pdb_arena *scratch,
                                            struct pdb_labels common, const struct pdb_catalog *catalog,
                                            const struct pdb_samples *samples, pdb_id **out)
{
    struct pdb_int_interner seen = {0};
    pdb_id *ids; /* For each of those. */
    PDB_TRY(PDB_NEW(scratch, samples->keys.len, &ids));
    PDB_TRY(PDB_NEW(scratch, samples->keys.len, out));
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_id own = samples->keys.items[i].label_set, index;
        size_t known = seen.keys.len;
        PDB_TRY(pdb_intern_int(scratch, &seen, own, &index));
        if (index == known)
            PDB_TRY(pdb_label_sets_add(sets, common, catalog->label_sets.items[own], &ids[index]));
        (*out)[i] = ids[index];
    }
    return NULL;
}

bool pdb_label_sets_need_samples(const struct pdb_label_sets *sets, const struct pdb_piece *piece)
{
    const pdb_strs *keys = &piece->part.header->label_keys;
    for (size_t i = 0; i < keys->len; i++)
        if (is_kept(sets, keys->items[i]) && !pdb_labels_find(piece->labels, keys->items[i]))
            return true;
    return piece->residues.len > 0;
}

struct pdb_error *pdb_piece_derive_labels(struct pdb_arena *arena, const struct pdb_piece *piece, size_t metric,
                                          struct pdb_labels *out)
{
    pdb_label_list labels = {0};
    for (size_t i = 0; i < piece->labels.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &labels, piece->labels.items[i]));
    PDB_TRY(pdb_derive_labels(arena, pdb_profile_type_of(piece->part.header, metric), &labels));
    *out = pdb_labels_sort(labels.items, labels.len);
    return NULL;
}

static struct pdb_error *add_piece(struct pdb_label_sets *sets, const struct pdb_selection *selection,
                                   const struct pdb_piece *piece, const pdb_selector *derived)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_catalog *catalog = NULL;
    struct pdb_samples samples = {0};
    for (size_t metric = 0; metric < piece->part.header->metrics.len; metric++) {
        struct pdb_labels common;
        bool passes;
        pdb_id id, *ids;
        PDB_TRY(pdb_piece_derive_labels(&scratch, piece, metric, &common));
        PDB_TRY(pdb_selector_test(derived, common, &passes));
        if (!passes)
            continue;
        if (!catalog && pdb_label_sets_need_samples(sets, piece))
            PDB_TRY(pdb_browse_samples(selection, piece, &scratch, &catalog, &samples));
        if (samples.keys.len)
            PDB_TRY(pdb_label_sets_of_samples(sets, &scratch, common, catalog, &samples, &ids));
        else if (piece->residues.len == 0)
            PDB_TRY(pdb_label_sets_add(sets, common, (struct pdb_labels){0}, &id));
    }
    return NULL;
}

static struct pdb_error *add_matches(struct pdb_context *context, const struct pdb_label_search *search,
                                     struct pdb_str matcher, struct pdb_label_sets *sets)
{
    struct pdb_selection selection = {.context = context, .allow_rollups = true};
    if (search->keys)
        selection.needed_labels = *search->keys;
    pdb_selector derived = {0};
    PDB_TRY(
        pdb_question_select(&(struct pdb_question){.selector = matcher, .range = search->range}, &selection, &derived));

    struct pdb_str_interner kinds = {0}; /* Of pieces: their series and header. */
    for (size_t i = 0; i < selection.pieces.len; i++) {
        const struct pdb_piece *piece = &selection.pieces.items[i];
        const uint64_t kind[] = {(uint64_t)piece->part.series, (uintptr_t)piece->part.header};
        size_t known = kinds.keys.len;
        pdb_id id;
        PDB_TRY(pdb_intern_str(context->arena, &kinds, (struct pdb_str){(const char *)kind, sizeof kind}, &id));
        if (id == known || piece->residues.len || (!search->is_for_names && pdb_label_sets_need_samples(sets, piece)))
            PDB_TRY(add_piece(sets, &selection, piece, &derived));
    }
    return NULL;
}

static int compare_sets(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_labels_compare(*(const struct pdb_labels *)a, *(const struct pdb_labels *)b);
}

struct pdb_error *pdb_label_sets_search(struct pdb_context *context, const struct pdb_label_search *search,
                                        const struct pdb_labels **sets, size_t *count)
{
    struct pdb_label_sets found;
    PDB_TRY(pdb_label_sets_init(&found, context->arena, search->keys));
    for (size_t i = 0; i < PDB_MAX(search->matchers.len, 1); i++)
        PDB_TRY(add_matches(context, search, search->matchers.len ? search->matchers.items[i] : PDB_STR(""), &found));
    struct pdb_labels *first = found.catalog.label_sets.items + 1;
    *count = found.catalog.label_sets.len - 1;
    PDB_SORT(first, *count, compare_sets, NULL);
    *sets = first;
    return NULL;
}
