#include "query/select/selection.h"

#include "query/select/detail.h"
#include "query/select/files.h"
#include "query/select/hints.h"
#include "query/select/nearby.h"

static size_t count_sources(const struct pdb_selection *selection, enum pdb_source_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->sources.len; i++)
        count += selection->sources.items[i].kind == kind;
    return count;
}

static bool in_window(const struct pdb_selection *selection, const struct pdb_part *part)
{
    struct pdb_range range = pdb_window_range(&selection->window);
    return part->first_time >= range.from && part->last_time < range.to;
}

/** Keeps the piece if one of the sources matches it, with the samples that any of them admits. */
static struct pdb_error *offer(struct pdb_selection *selection, struct pdb_piece piece, struct pdb_source *sources,
                               size_t count)
{
    struct pdb_arena *arena = selection->context->arena;
    bool is_whole = false;
    for (struct pdb_source *source = sources; source < sources + count; source++) {
        bool names_it = source->kind == PDB_SOURCE_SERIES ||
                        (source->kind == PDB_SOURCE_ID ? source->id == piece.part.id : piece.file != NULL);
        struct pdb_residue residue;
        bool passes = false;
        if (names_it && in_window(selection, &piece.part))
            PDB_TRY(pdb_piece_narrow(arena, &piece, source, &residue, &passes));
        if (!passes)
            continue;
        if (residue.selector.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &piece.residues, residue));
        is_whole |= residue.selector.len == 0;
        source->has_matched = true;
    }
    if (is_whole)
        piece.residues.len = 0;
    return is_whole || piece.residues.len ? PDB_VEC_PUSH(arena, &selection->pieces, piece) : NULL;
}

/** Whether a source could match the series: a label that the series lacks may yet be on its samples. */
static struct pdb_error *may_match(const struct pdb_source *source, struct pdb_labels labels, bool *may)
{
    *may = source->kind == PDB_SOURCE_SERIES;
    for (size_t i = 0; i < source->selector.len && *may; i++)
        if (pdb_labels_find(labels, source->selector.items[i].key))
            PDB_TRY(pdb_matcher_test(&source->selector.items[i], labels, may));
    return NULL;
}

static struct pdb_error *list_series_parts(struct pdb_selection *selection, pdb_parts *parts)
{
    struct pdb_arena *arena = selection->context->arena;
    PDB_VEC(int64_t) ids = {0};
    for (size_t i = 0; i < selection->series.len; i++) {
        bool may = false;
        for (size_t s = 0; s < selection->sources.len && !may; s++)
            PDB_TRY(may_match(&selection->sources.items[s], selection->series.items[i].labels, &may));
        if (may)
            PDB_TRY(PDB_VEC_PUSH(arena, &ids, selection->series.items[i].id));
    }

    struct pdb_part_filter filter = {
        .series = ids.items,
        .series_count = ids.len,
        .by_function = selection->by_function,
        .range = pdb_window_range(&selection->window),
        .allow_rollups =
            selection->allow_rollups && !selection->window.last && !count_sources(selection, PDB_SOURCE_ID),
        .step = selection->step,
        .needs_all_labels = selection->needs_all_labels,
        .needed_labels = selection->needed_labels,
    };
    PDB_TRY(PDB_VEC_CLONE(arena, &filter.needed_labels));
    for (size_t s = 0; s < selection->sources.len; s++)
        for (size_t i = 0; i < selection->sources.items[s].selector.len; i++)
            PDB_TRY(PDB_VEC_PUSH(arena, &filter.needed_labels, selection->sources.items[s].selector.items[i].key));
    return ids.len ? pdb_store_parts(selection->store, arena, &filter, parts) : NULL;
}

static struct pdb_labels series_labels(const pdb_series_list *series, int64_t id)
{
    size_t low = 0, high = series->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->items[middle].id == id)
            return series->items[middle].labels;
        if (series->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct pdb_labels){0};
}

static int compare_parts(const void *left, const void *right, void *series)
{
    const struct pdb_part *a = left, *b = right;
    if (a->first_time != b->first_time)
        return PDB_COMPARE(a->first_time, b->first_time);
    if (a->order != b->order)
        return PDB_COMPARE(a->order, b->order);
    int order = pdb_labels_compare(series_labels(series, a->series), series_labels(series, b->series));
    return order ? order : PDB_COMPARE(a->id, b->id);
}

static struct pdb_error *select_stored(struct pdb_selection *selection)
{
    struct pdb_context *context = selection->context;
    PDB_TRY(context->host->store(context, &selection->store));
    PDB_TRY(pdb_store_series(selection->store, context->arena, &selection->series));

    pdb_parts parts = {0};
    PDB_TRY(list_series_parts(selection, &parts));
    for (size_t i = 0; i < selection->sources.len; i++) {
        if (selection->sources.items[i].kind != PDB_SOURCE_ID)
            continue;
        struct pdb_part part;
        PDB_TRY(pdb_store_profile(selection->store, context->arena, selection->sources.items[i].id, &part));
        PDB_TRY(PDB_VEC_PUSH(context->arena, &parts, part));
    }
    PDB_SORT(parts.items, parts.len, compare_parts, &selection->series);

    PDB_TRY(PDB_VEC_RESERVE(context->arena, &selection->pieces, parts.len));
    for (size_t i = 0; i < parts.len; i++) {
        const struct pdb_part *part = &parts.items[i];
        if (i > 0 && part->id == part[-1].id && part->is_rollup == part[-1].is_rollup)
            continue;
        struct pdb_piece piece = {.part = *part, .labels = series_labels(&selection->series, part->series)};
        PDB_TRY(offer(selection, piece, selection->sources.items, selection->sources.len));
    }
    return NULL;
}

/** Only the pieces tell whether outlines will do, so at worst it selects twice. */
static struct pdb_error *select_stored_in_enough_detail(struct pdb_selection *selection)
{
    PDB_TRY(select_stored(selection));
    if (!selection->by_function)
        return NULL;
    PDB_TRY(pdb_selection_suits_functions(selection, &selection->by_function));
    if (selection->by_function)
        return NULL;
    selection->pieces.len = 0;
    return select_stored(selection);
}

static struct pdb_error *select_paths(struct pdb_selection *selection)
{
    struct pdb_catalog *shared = NULL;
    for (size_t s = 0; s < selection->sources.len; s++) {
        struct pdb_source *source = &selection->sources.items[s];
        if (source->kind != PDB_SOURCE_PATH)
            continue;
        pdb_pieces files = {0};
        PDB_TRY(pdb_select_files(selection->context, source->path, selection->sources.len == 1, &shared, &files));
        for (size_t i = 0; i < files.len; i++) {
            files.items[i].part.order = selection->pieces.len;
            PDB_TRY(offer(selection, files.items[i], source, 1));
        }
        if (!source->has_matched)
            return pdb_nothing_matches_files(selection, source, &files);
    }
    return NULL;
}

/** Without a database no source has been tried, so the hint is for the first that names stored series. */
static struct pdb_error *hint_unmatched(const struct pdb_selection *selection, struct pdb_error *err)
{
    for (size_t i = 0; i < selection->sources.len; i++) {
        const struct pdb_source *source = &selection->sources.items[i];
        if (source->kind == PDB_SOURCE_SERIES && !source->has_matched)
            return pdb_source_hint(selection->context, &selection->series, source, err);
    }
    return err;
}

struct pdb_error *pdb_select(struct pdb_selection *selection, const pdb_strs *sources)
{
    struct pdb_context *context = selection->context;
    struct pdb_range range = pdb_window_range(&selection->window);
    if (range.from >= range.to)
        return pdb_error_new(PDB_USAGE, "the range is empty: %s is not before %s", pdb_time_text(range.from).text,
                             pdb_time_text(range.to).text);

    PDB_TRY(PDB_VEC_RESIZE(context->arena, &selection->sources, PDB_MAX(sources->len, 1)));
    for (size_t i = 0; i < selection->sources.len; i++)
        PDB_TRY(pdb_source_parse(context->arena, pdb_context_origin(context),
                                 sources->len ? sources->items[i] : PDB_STR("{}"), &selection->sources.items[i]));

    size_t paths = count_sources(selection, PDB_SOURCE_PATH);
    selection->by_function &= paths == 0;
    if (paths < selection->sources.len)
        PDB_TRY(hint_unmatched(selection, select_stored_in_enough_detail(selection)));
    for (size_t i = 0; i < sources->len; i++) {
        const struct pdb_source *source = &selection->sources.items[i];
        if (source->kind != PDB_SOURCE_PATH && !source->has_matched)
            return pdb_source_hint(context, &selection->series, source, pdb_nothing_matches_stored(selection, source));
    }
    return select_paths(selection);
}

static int compare_newest_first(const void *left, const void *right, void *pieces)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const struct pdb_piece *items = pieces;
    int order = PDB_COMPARE(items[b].part.first_time, items[a].part.first_time);
    return order ? order : PDB_COMPARE(b, a);
}

struct pdb_error *pdb_selection_keep_last(struct pdb_selection *selection)
{
    pdb_pieces *pieces = &selection->pieces;
    size_t wanted = (size_t)selection->window.last;
    if (wanted == 0 || wanted >= pieces->len)
        return NULL;

    size_t *by_age;
    bool *is_kept;
    PDB_TRY(PDB_NEW(selection->context->arena, pieces->len, &by_age));
    PDB_TRY(PDB_NEW(selection->context->arena, pieces->len, &is_kept));
    for (size_t i = 0; i < pieces->len; i++)
        by_age[i] = i;
    PDB_SORT(by_age, pieces->len, compare_newest_first, pieces->items);
    for (size_t i = 0; i < wanted; i++)
        is_kept[by_age[i]] = true;

    size_t kept = 0;
    for (size_t i = 0; i < pieces->len; i++)
        if (is_kept[i])
            pieces->items[kept++] = pieces->items[i];
    pieces->len = kept;
    return NULL;
}

struct pdb_error *pdb_selection_check_samples(struct pdb_selection *selection)
{
    /* A source is in doubt only if every piece depends on sample labels. */
    for (size_t i = 0; i < selection->pieces.len; i++)
        if (selection->pieces.items[i].residues.len == 0)
            return NULL;
    for (size_t i = 0; i < selection->pieces.len; i++) {
        const struct pdb_piece *piece = &selection->pieces.items[i];
        for (size_t r = 0; r < piece->residues.len; r++)
            if (!piece->residues.items[r].source->has_matched_sample)
                return pdb_nothing_matches_samples(selection, piece, &piece->residues.items[r]);
    }
    return NULL;
}
