/* Pieces are visited catalog by catalog, so that each stored space is loaded, and each of its scopes imported, once. */
#include "query/merge/merge.h"

#include "query/merge/levels.h"
#include "query/merge/pool.h"
#include "schema/canonical.h"
#include "schema/import.h"
#include "schema/tally.h"
#include "store/spaces/sketch.h"

/** Where a column of the piece at hand goes, and what it is multiplied by. */
struct feed {
    size_t column;
    pdb_sum factor;
};

/** What a label set of the catalog at hand becomes, for the piece that last met it. */
struct relabelling {
    const struct pdb_piece *piece;
    pdb_id label_set; /* PDB_NO_ID if its samples do not count. */
};

struct merger {
    struct pdb_selection *selection;
    const struct pdb_merge_spec *spec;
    /* Some value is negative. The total adds absolute values, so samples then keep all their labels, and equal ones
     * must meet whichever spaces they are in. */
    bool may_cancel;
    bool by_function; /* Leave lines and addresses behind, so that the builds of a service share their scopes. */
    bool may_sketch;  /* They may go too, but all pieces are of one space. */
    struct pdb_profile *result;
    struct pdb_tally tally;
    PDB_VEC(bool) is_on_roster; /* By label set of the result. */

    struct pdb_arena *scratch; /* Emptied for each catalog. */
    const struct pdb_catalog *catalog;
    const struct pdb_sketch *sketch; /* If set, the import is from this. */
    struct pdb_import import;
    struct pdb_pool pool;
    struct relabelling *relabellings;
    struct pdb_samples samples;
    pdb_label_list labels;
    size_t *positions; /* In the piece's header, of each feed. */
    struct feed *feeds;
};

bool pdb_merge_averages(const struct pdb_selection *selection, enum pdb_aggregate aggregate,
                        const struct pdb_metric *metric)
{
    if (selection->pieces.len == 1 && selection->pieces.items->part.profiles == 1)
        return false;
    return aggregate == PDB_AGGREGATE_AUTO ? selection->store && metric->is_level : aggregate == PDB_AGGREGATE_AVG;
}

static bool would_move(const struct pdb_mapping *mapping, const struct pdb_mapping *earlier)
{
    return pdb_mapping_same_class(mapping, earlier) &&
           (mapping->start != earlier->start || !pdb_str_equal(mapping->file, earlier->file));
}

bool pdb_merge_changes_nothing(const struct pdb_header *header)
{
    enum { MAX_COMPARED = 256 };
    /* Equal samples of opposite sign would cancel, and equal comments and mappings of one class would become one. */
    bool stays = header->mappings.len <= MAX_COMPARED && header->comments.len <= MAX_COMPARED;
    for (size_t i = 0; i < header->metrics.len && stays; i++)
        stays = !header->metrics.items[i].has_negative;
    for (size_t i = 0; i < header->comments.len && stays; i++)
        stays = pdb_strs_find(&header->comments, header->comments.items[i]) == i;
    for (size_t i = 0; i < header->mappings.len; i++)
        for (size_t j = 0; j < i && stays; j++)
            stays = !would_move(&header->mappings.items[i], &header->mappings.items[j]);
    return stays;
}

static bool is_averaged(const struct merger *merger, size_t column)
{
    return pdb_merge_averages(merger->selection, merger->spec->aggregate,
                              &merger->spec->columns->metrics.items[column]);
}

static struct pdb_error *add_label(struct merger *merger, struct pdb_label label)
{
    return PDB_VEC_PUSH(merger->scratch, &merger->labels, label);
}

/** The result's label set for a sample of the piece, or PDB_NO_ID if the sample does not count. */
static struct pdb_error *relabel(struct merger *merger, const struct pdb_piece *piece, struct pdb_labels own,
                                 pdb_id *out)
{
    const struct pdb_merge_spec *spec = merger->spec;
    bool admits;
    PDB_TRY(pdb_piece_admits(piece, own, &admits));
    *out = PDB_NO_ID;
    if (!admits)
        return NULL;

    merger->labels.len = 0;
    for (size_t i = 0; i < own.len; i++) {
        bool is_asked_for = pdb_strs_find(spec->labels, own.items[i].key) != PDB_NOWHERE;
        bool is_replaced = (is_asked_for && pdb_labels_find(piece->labels, own.items[i].key)) ||
                           (spec->mark_as_base && pdb_str_is(own.items[i].key, PDB_BASE_LABEL)) ||
                           pdb_str_is(own.items[i].key, PDB_GROUP_LABEL);
        if ((spec->all_labels || merger->may_cancel || is_asked_for) && !is_replaced)
            PDB_TRY(add_label(merger, own.items[i]));
    }
    for (size_t i = 0; i < piece->labels.len; i++)
        if (pdb_strs_find(spec->labels, piece->labels.items[i].key) != PDB_NOWHERE)
            PDB_TRY(add_label(merger, piece->labels.items[i]));
    if (spec->mark_as_base)
        PDB_TRY(add_label(merger, (struct pdb_label){.key = PDB_STR(PDB_BASE_LABEL), .text = PDB_STR("true")}));
    if (piece->group)
        PDB_TRY(add_label(merger, (struct pdb_label){.key = PDB_STR(PDB_GROUP_LABEL), .number = piece->group}));
    return pdb_catalog_label_set(&merger->result->catalog, pdb_labels_sort(merger->labels.items, merger->labels.len),
                                 out);
}

static struct pdb_error *enrol(struct merger *merger, const struct pdb_piece *piece, struct pdb_labels member)
{
    struct pdb_profile *result = merger->result;
    pdb_id id;
    PDB_TRY(relabel(merger, piece, member, &id));
    if (id == 0 || id == PDB_NO_ID)
        return NULL;
    PDB_TRY(PDB_VEC_RESIZE(result->arena, &merger->is_on_roster, result->catalog.label_sets.len));
    if (merger->is_on_roster.items[id])
        return NULL;
    merger->is_on_roster.items[id] = true;
    return PDB_VEC_PUSH(result->arena, &result->header.roster, result->catalog.label_sets.items[id]);
}

static struct pdb_error *add_roster(struct merger *merger, const struct pdb_piece *piece)
{
    const struct pdb_header *header = piece->part.header;
    for (size_t i = 0; i < header->roster.len; i++)
        PDB_TRY(enrol(merger, piece, header->roster.items[i]));
    /* A series without threads is itself a member, if a label of its own was asked for. */
    bool stands_alone = header->roster.len == 0 && piece->residues.len == 0;
    for (size_t i = 0; i < piece->labels.len && stands_alone; i++)
        if (pdb_strs_find(merger->spec->labels, piece->labels.items[i].key) != PDB_NOWHERE)
            return enrol(merger, piece, (struct pdb_labels){0});
    return NULL;
}

static struct pdb_error *too_large(void)
{
    return pdb_error_new(PDB_TOO_LARGE, "a value is too large to convert to the unit of the other profiles");
}

static struct pdb_error *plan_feeds(struct merger *merger, const struct pdb_piece *piece, size_t *count)
{
    const struct pdb_columns *columns = merger->spec->columns;
    const struct pdb_header *header = piece->part.header;
    *count = 0;
    for (size_t column = 0; column < columns->metrics.len; column++) {
        size_t position = pdb_columns_find(columns, column, header);
        if (position == PDB_NOWHERE)
            continue;
        pdb_sum factor = pdb_metric_factor(&header->metrics.items[position], &columns->metrics.items[column]);
        if (is_averaged(merger, column) && __builtin_mul_overflow(factor, piece->level_weight, &factor))
            return too_large();
        merger->positions[*count] = position;
        merger->feeds[(*count)++] = (struct feed){column, factor};
    }
    return NULL;
}

static inline struct pdb_error *add_row(const struct feed *feeds, size_t count, const pdb_sum *values, pdb_sum *sums)
{
    for (size_t i = 0; i < count; i++) {
        pdb_sum value = values[i];
        if ((feeds[i].factor != 1 && __builtin_mul_overflow(value, feeds[i].factor, &value)) ||
            __builtin_add_overflow(sums[feeds[i].column], value, &sums[feeds[i].column]))
            return too_large();
    }
    return NULL;
}

/** Some samples of the piece at hand that have one label set. */
struct run {
    size_t first, end;
    pdb_id label_set; /* In the result. */
};

/* Nearly all the samples of a long range pass through here, so it goes column by column and has no branch. */
static struct pdb_error *add_to_pool(const struct merger *merger, struct run run)
{
    const struct pdb_sample *keys = merger->samples.keys.items;
    size_t feed_count = merger->samples.width, width = merger->pool.width;
    bool overflows = false;
    for (size_t f = 0; f < feed_count; f++) {
        pdb_sum *values = merger->samples.values.items + f, *sums = merger->pool.sums + merger->feeds[f].column;
        for (size_t i = run.first; i < run.end && merger->feeds[f].factor != 1; i++)
            overflows |=
                __builtin_mul_overflow(values[i * feed_count], merger->feeds[f].factor, &values[i * feed_count]);
        for (size_t i = run.first; i < run.end; i++) {
            pdb_sum *sum = &sums[keys[i].scope * width];
            overflows |= __builtin_add_overflow(*sum, values[i * feed_count], sum);
        }
    }
    return overflows ? too_large() : NULL;
}

static struct pdb_error *add_to_tally(struct merger *merger, struct run run)
{
    const struct pdb_samples *samples = &merger->samples;
    for (size_t i = run.first; i < run.end; i++) {
        if (pdb_samples_is_zero(samples, i))
            continue;
        struct pdb_sample key = {.label_set = run.label_set};
        pdb_sum *sums;
        PDB_TRY(pdb_import_scope(&merger->import, samples->keys.items[i].scope, &key.scope));
        PDB_TRY(merger->spec->keeps_duplicates
                    ? pdb_samples_append(merger->tally.arena, &merger->tally.samples, key, &sums)
                    : pdb_tally_row(&merger->tally, key, &sums));
        PDB_TRY(add_row(merger->feeds, samples->width, pdb_samples_row(samples, i), sums));
    }
    return NULL;
}

static struct pdb_error *add_piece(struct merger *merger, const struct pdb_piece *piece)
{
    size_t feed_count;
    PDB_TRY(plan_feeds(merger, piece, &feed_count));
    PDB_TRY(pdb_piece_samples(merger->selection->store, merger->scratch, piece, merger->positions, feed_count,
                              &merger->samples));
    PDB_TRY(add_roster(merger, piece));

    struct pdb_sample *keys = merger->samples.keys.items;
    size_t count = merger->samples.keys.len;
    const pdb_id *sketched = merger->sketch ? merger->sketch->scopes.items : NULL;
    for (size_t first = 0, end = 0; first < count; first = end) {
        pdb_id own = keys[first].label_set;
        for (; end < count && keys[end].label_set == own; end++)
            if (sketched)
                keys[end].scope = sketched[keys[end].scope];
        struct relabelling *relabelling = &merger->relabellings[own];
        if (relabelling->piece != piece)
            PDB_TRY(relabel(merger, piece, merger->catalog->label_sets.items[own], &relabelling->label_set));
        relabelling->piece = piece;
        struct run run = {first, end, relabelling->label_set};
        if (run.label_set != PDB_NO_ID)
            PDB_TRY(pdb_pool_takes(&merger->pool, run.label_set) ? add_to_pool(merger, run)
                                                                 : add_to_tally(merger, run));
    }
    return NULL;
}

/** Adds pieces of one catalog and one group. */
static struct pdb_error *add_batch(struct merger *merger, const struct pdb_piece *const *pieces, size_t count)
{
    int64_t profiles = 0;
    for (size_t i = 0; i < count && !pieces[i]->file; i++) /* The samples of files keep their order. */
        profiles += pieces[i]->part.profiles;
    PDB_TRY(pdb_pool_open(&merger->pool, &merger->import, merger->tally.samples.width, profiles));
    for (size_t i = 0; i < count; i++) {
        if (i % 64 == 0)
            PDB_TRY(pdb_check_cancelled(merger->selection->context));
        PDB_TRY(add_piece(merger, pieces[i]));
    }
    return pdb_pool_drain(&merger->pool, &merger->import, &merger->tally);
}

static int64_t count_profiles(const pdb_pieces *pieces)
{
    int64_t profiles = 0;
    for (size_t i = 0; i < pieces->len; i++)
        profiles += pieces->items[i].part.profiles;
    return profiles;
}

static struct pdb_error *enter_catalog(struct merger *merger, const struct pdb_piece *piece)
{
    struct pdb_arena *scratch = merger->scratch;
    pdb_arena_release(scratch);
    merger->samples = (struct pdb_samples){0};
    merger->labels = (pdb_label_list){0};

    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_piece_catalog(merger->selection->store, piece, &catalog));
    merger->catalog = catalog;
    if (merger->may_sketch && pdb_pool_pays(catalog, count_profiles(&merger->selection->pieces)))
        PDB_TRY(pdb_store_sketch(merger->selection->store, piece->part.space, &merger->sketch));
    PDB_TRY(pdb_import_init(&merger->import, scratch, merger->sketch ? &merger->sketch->catalog : catalog,
                            &merger->result->catalog));
    bool may_repeat = piece->file && catalog == &piece->file->profile->catalog;
    merger->import.by_function = merger->by_function;
    merger->import.scopes_are_new = !may_repeat && !merger->by_function && merger->result->catalog.scopes.len == 1;
    PDB_TRY(PDB_NEW(scratch, catalog->label_sets.len, &merger->relabellings));
    PDB_TRY(PDB_NEW(scratch, merger->tally.samples.width, &merger->positions));
    return PDB_NEW(scratch, merger->tally.samples.width, &merger->feeds);
}

static struct pdb_error *add_summaries(struct merger *merger, const struct pdb_piece *piece)
{
    struct pdb_profile *result = merger->result;
    if (piece->file)
        result->summaries = piece->file->profile->summaries;
    else
        PDB_TRY(pdb_store_summaries(merger->selection->store, result->arena, &piece->part, &result->summaries));
    for (size_t s = 0; s < result->summaries.len; s++) {
        struct pdb_summary_value *values = result->summaries.items[s].values.items;
        for (size_t i = 0; i < result->summaries.items[s].values.len; i++)
            PDB_TRY(pdb_import_scope(&merger->import, values[i].scope, &values[i].scope));
    }
    return NULL;
}

/** Files have the space 0, and keep their order. */
static int compare_by_space(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_piece *a = *(const struct pdb_piece *const *)left, *b = *(const struct pdb_piece *const *)right;
    if (a->part.space != b->part.space)
        return PDB_COMPARE(a->part.space, b->part.space);
    if (a->group != b->group)
        return PDB_COMPARE(a->group, b->group);
    return a->part.id != b->part.id ? PDB_COMPARE(a->part.id, b->part.id) : PDB_COMPARE(a, b);
}

struct pdb_error *pdb_merge_order(struct pdb_arena *arena, const pdb_pieces *pieces, const struct pdb_piece ***out)
{
    PDB_TRY(PDB_NEW(arena, pieces->len, out));
    for (size_t i = 0; i < pieces->len; i++)
        (*out)[i] = &pieces->items[i];
    PDB_SORT(*out, pieces->len, compare_by_space, NULL);
    return NULL;
}

static struct pdb_error *add_pieces(struct merger *merger, const pdb_pieces *pieces)
{
    const struct pdb_piece **visits;
    PDB_TRY(pdb_merge_order(merger->result->arena, pieces, &visits));
    for (size_t i = 0; i < pieces->len; i++)
        if (!visits[i]->file)
            pdb_store_expect_samples(merger->selection->store, &visits[i]->part);
    for (size_t i = 0, end = 0; i < pieces->len; i = end) {
        while (end < pieces->len && visits[end]->part.space == visits[i]->part.space &&
               visits[end]->group == visits[i]->group)
            end++;
        if (i == 0 || visits[i]->part.space != visits[i - 1]->part.space)
            PDB_TRY(enter_catalog(merger, visits[i]));
        if (i > 0 && visits[i]->group != visits[i - 1]->group && !merger->spec->keeps_duplicates && !merger->may_cancel)
            pdb_tally_start_afresh(&merger->tally);
        PDB_TRY(add_batch(merger, visits + i, end - i));
    }
    const struct pdb_piece *first = pieces->items;
    bool is_one_profile = pieces == &merger->selection->pieces && pieces->len == 1 && first->part.profiles == 1 &&
                          first->residues.len == 0;
    return merger->spec->summaries && is_one_profile ? add_summaries(merger, first) : NULL;
}

/* In the order by function, a stack's builds and lines are neighbours, so their rounding errors cancel. A stack also
 * gets the same value whether or not they were merged beforehand. */
static struct pdb_error *round_averages(const struct merger *merger)
{
    pdb_id *order;
    PDB_TRY(pdb_profile_make_canonical(merger->result));
    PDB_TRY(pdb_profile_order_by_function(merger->scratch, merger->result, &order));
    for (size_t column = 0; column < merger->result->samples.width; column++)
        if (is_averaged(merger, column))
            pdb_levels_round(&merger->result->samples, order, column);
    return NULL;
}

static struct pdb_error *begin_result(const struct pdb_selection *selection, const struct pdb_columns *columns,
                                      struct pdb_arena *arena, struct pdb_profile **out)
{
    PDB_TRY(pdb_profile_new(arena, out));
    for (size_t i = 0; i < columns->metrics.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &(*out)->header.metrics, columns->metrics.items[i]));
    const struct pdb_header *first = selection->pieces.items->part.header;
    pdb_id main_mapping;
    return first->mappings.len ? pdb_catalog_mapping(&(*out)->catalog, first->mappings.items, &main_mapping) : NULL;
}

static bool spans_spaces(const pdb_pieces *pieces)
{
    for (size_t i = 1; i < pieces->len; i++)
        if (pieces->items[i].part.space != pieces->items->part.space)
            return true;
    return false;
}

static struct pdb_error *merge_pieces(struct pdb_selection *selection, const struct pdb_merge_spec *spec,
                                      const pdb_pieces *pieces, struct pdb_arena *arena, struct pdb_profile **out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    struct merger merger = {.selection = selection,
                            .spec = spec,
                            .scratch = &scratch,
                            .tally = {.arena = arena, .samples.width = spec->columns->metrics.len}};
    bool averages = false;
    for (size_t column = 0; column < spec->columns->metrics.len; column++) {
        averages |= is_averaged(&merger, column);
        merger.may_cancel |= spec->columns->metrics.items[column].has_negative;
    }
    merger.by_function = selection->by_function && spans_spaces(pieces);
    merger.may_sketch = selection->by_function && !merger.by_function;
    if (averages)
        PDB_TRY(pdb_levels_weigh(&scratch, selection->store, &selection->pieces));
    PDB_TRY(begin_result(selection, spec->columns, arena, &merger.result));
    PDB_TRY(add_pieces(&merger, pieces));

    merger.result->samples = merger.tally.samples;
    if (averages)
        PDB_TRY(round_averages(&merger));
    pdb_samples_drop_zeros(&merger.result->samples);
    *out = merger.result;
    return NULL;
}

struct pdb_error *pdb_merge(struct pdb_selection *selection, const struct pdb_merge_spec *spec,
                            struct pdb_profile **out)
{
    PDB_TRY(merge_pieces(selection, spec, &selection->pieces, selection->context->arena, out));
    return pdb_selection_check_samples(selection);
}

struct pdb_error *pdb_merge_space(struct pdb_selection *selection, const struct pdb_merge_spec *spec, int64_t space,
                                  struct pdb_arena *arena, struct pdb_profile **out)
{
    pdb_pieces pieces = {0};
    for (size_t i = 0; i < selection->pieces.len; i++)
        if (selection->pieces.items[i].part.space == space)
            PDB_TRY(PDB_VEC_PUSH(arena, &pieces, selection->pieces.items[i]));
    return merge_pieces(selection, spec, &pieces, arena, out);
}
