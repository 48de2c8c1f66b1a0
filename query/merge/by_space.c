/* A load over many builds never holds all their scopes. Each space goes through every step by itself, and is then
 * reduced to what the report needs.
 *
 * Where samples cancel or are rounded, equal ones must meet first. Two stacks are equal only if they have the same
 * binaries, so a sample waits for the next space for as long as all of its binaries are still to come. */
#include "base/interner.h"
#include "query/filter/tags.h"
#include "query/merge/headers.h"
#include "query/merge/loader.h"
#include "query/merge/subtract.h"
#include "query/select/detail.h"
#include "query/symbols/module.h"
#include "query/symbols/options.h"
#include "schema/import.h"

/** Holds notes back, so that the user gets each once. */
struct notebook {
    struct pdb_host host; /* First, so that a context's host leads here. */
    struct pdb_arena *arena;
    struct pdb_str_interner notes;
    PDB_VEC(size_t) counts;
    struct pdb_error *err;
};

struct journey {
    struct pdb_loader *loader;
    struct pdb_arena arena;
    struct pdb_arena turns[2]; /* Of every other space. What waits lives in that of the next. */
    struct pdb_int_interner spaces;
    struct pdb_catalog placements;
    pdb_id *last_turns; /* By placement: of the last space that has it. NULL if no sample need wait. */
    struct pdb_profile *waiting[2];
    pdb_sum *sums[2]; /* Of each side's columns, for --normalize. */
    struct notebook of_symbols, of_filters;
    struct pdb_reduction reduction;
};

static void end_journey(struct journey *journey)
{
    pdb_error_free(journey->of_symbols.err);
    pdb_error_free(journey->of_filters.err);
    pdb_arena_release(&journey->turns[0]);
    pdb_arena_release(&journey->turns[1]);
    pdb_arena_release(&journey->arena);
}

static bool has_negative_values(const struct pdb_loader *loader)
{
    bool has_negative = false;
    for (size_t column = 0; column < loader->columns.metrics.len; column++)
        has_negative |= loader->columns.metrics.items[column].has_negative;
    return has_negative;
}

/* Averages and calibrated values are rounded in the order of all stacks, and a range takes its unit from the first of
 * all labels. */
static bool options_need_all_spaces(const struct pdb_loader *loader)
{
    const struct pdb_filter_options *filter = loader->filter;
    bool averages = false;
    for (size_t side = 0; side < loader->side_count; side++)
        for (size_t i = 0; i < loader->columns.metrics.len; i++)
            averages |=
                pdb_merge_averages(&loader->sides[side], loader->options->aggregate, &loader->columns.metrics.items[i]);
    return averages || pdb_flatten_calibrates(loader->context) ||
           (filter && (pdb_tags_is_range(filter->tagfocus) || pdb_tags_is_range(filter->tagignore)));
}

bool pdb_loader_may_go_by_space(const struct pdb_loader *loader)
{
    const struct pdb_reducer *reducer = loader->needs.reducer;
    if ((!reducer && !loader->needs.only_nodes) || loader->sides->by_function || options_need_all_spaces(loader))
        return false;
    if (reducer && reducer->needs_positives && (loader->side_count > 1 || has_negative_values(loader)))
        return false;

    const struct pdb_symbolize_options *symbols = pdb_symbolize_options(loader->context);
    bool opens_all = symbols->mode.is_forced || symbols->binary.len || (reducer && reducer->opens_binaries);
    const struct pdb_part *first = &loader->sides->pieces.items->part;
    bool spans_spaces = false;
    for (const struct pdb_selection *side = loader->sides; side < loader->sides + loader->side_count; side++)
        for (const struct pdb_piece *piece = side->pieces.items; piece < side->pieces.items + side->pieces.len;
             piece++) {
            const struct pdb_header *header = piece->part.header;
            bool names_program = header->mappings.len && !first->header->mappings.len;
            if (piece->file || names_program || pdb_header_checks_call_sites(header, opens_all))
                return false;
            spans_spaces |= piece->part.space != first->space;
        }
    return spans_spaces;
}

static struct pdb_error *write_down(struct notebook *book, struct pdb_str message)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(book->arena, &book->notes, message, &id));
    PDB_TRY(PDB_VEC_RESIZE(book->arena, &book->counts, book->notes.keys.len));
    book->counts.items[id]++;
    return NULL;
}

static void take_note(struct pdb_context *context, struct pdb_str message)
{
    struct notebook *book = (struct notebook *)context->host;
    if (!book->err)
        book->err = write_down(book, message);
}

static struct pdb_error *read_out(struct pdb_context *context, struct notebook *book, size_t least_count)
{
    for (size_t i = 0; i < book->counts.len; i++)
        if (book->counts.items[i] >= least_count)
            context->host->note(context, book->notes.keys.items[i]);
    struct pdb_error *err = book->err;
    book->err = NULL;
    return err;
}

static struct pdb_error *refine(struct journey *journey, struct pdb_loaded *part)
{
    struct pdb_context *context = journey->loader->context;
    const struct pdb_host *host = context->host;
    context->host = &journey->of_symbols.host;
    struct pdb_error *err = pdb_loader_symbolize(journey->loader, part->profile);
    context->host = &journey->of_filters.host;
    err = err ? err : pdb_loader_filter(journey->loader, part);
    context->host = host;
    return err;
}

/** The spaces of the sources come first, as their binaries do in a merge of everything. */
static struct pdb_error *list_spaces(struct journey *journey)
{
    for (size_t side = 0; side < journey->loader->side_count; side++) {
        const pdb_pieces *pieces = &journey->loader->sides[side].pieces;
        const struct pdb_piece **visits;
        pdb_id ignored;
        PDB_TRY(pdb_merge_order(&journey->arena, pieces, &visits));
        for (size_t i = 0; i < pieces->len; i++)
            PDB_TRY(pdb_intern_int(&journey->arena, &journey->spaces, (uint64_t)visits[i]->part.space, &ignored));
    }
    return NULL;
}

static struct pdb_error *find_last_turns(struct journey *journey, const pdb_pieces *pieces)
{
    for (const struct pdb_piece *piece = pieces->items; piece < pieces->items + pieces->len; piece++) {
        pdb_id turn, id;
        PDB_TRY(pdb_intern_int(&journey->arena, &journey->spaces, (uint64_t)piece->part.space, &turn));
        for (size_t i = 0; i < piece->part.header->mappings.len; i++) {
            PDB_TRY(pdb_catalog_mapping(&journey->placements, &piece->part.header->mappings.items[i], &id));
            journey->last_turns[id] = PDB_MAX(journey->last_turns[id], turn);
        }
    }
    return NULL;
}

/** Marks the scopes that no later space can have. */
static struct pdb_error *mark_final_scopes(struct journey *journey, pdb_id turn, const struct pdb_catalog *catalog,
                                           bool **out)
{
    bool *is_last_use;
    PDB_TRY(PDB_NEW(catalog->arena, catalog->mappings.len, &is_last_use));
    for (size_t id = 1; id < catalog->mappings.len; id++) {
        pdb_id placement;
        PDB_TRY(pdb_catalog_mapping(&journey->placements, &catalog->mappings.items[id], &placement));
        is_last_use[id] = journey->last_turns[placement] <= turn;
    }
    PDB_TRY(PDB_NEW(catalog->arena, catalog->scopes.len, out));
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope scope = catalog->scopes.items[id];
        (*out)[id] = (*out)[scope.parent] || is_last_use[catalog->locations.items[scope.location].mapping];
    }
    return NULL;
}

/** Moves the samples that must wait to a profile of their own. */
static struct pdb_error *hold_back(struct journey *journey, pdb_id turn, struct pdb_profile *part,
                                   struct pdb_profile **out)
{
    bool *is_final;
    struct pdb_import import;
    PDB_TRY(mark_final_scopes(journey, turn, &part->catalog, &is_final));
    PDB_TRY(pdb_profile_new(&journey->turns[(turn + 1) % 2], out));
    PDB_TRY(pdb_import_init(&import, part->arena, &part->catalog, &(*out)->catalog));
    import.scopes_are_new = true;
    (*out)->samples.width = part->samples.width;
    size_t kept = 0;
    for (size_t i = 0; i < part->samples.keys.len; i++) {
        struct pdb_sample key = part->samples.keys.items[i];
        pdb_sum *row;
        if (is_final[key.scope]) {
            pdb_samples_keep(&part->samples, i, &kept);
            continue;
        }
        PDB_TRY(pdb_import_sample(&import, &key));
        PDB_TRY(pdb_profile_add_sample(*out, key.scope, key.label_set, &row));
        memcpy(row, pdb_samples_row(&part->samples, i), part->samples.width * sizeof *row);
    }
    pdb_samples_truncate(&part->samples, kept);
    return NULL;
}

static struct pdb_error *merge_side(struct journey *journey, pdb_id turn, enum pdb_load_side side,
                                    struct pdb_profile **out)
{
    struct pdb_merge_spec spec = pdb_loader_merge_spec(journey->loader, side);
    return pdb_merge_space(&journey->loader->sides[side], &spec, (int64_t)journey->spaces.keys.items[turn],
                           &journey->turns[turn % 2], out);
}

static struct pdb_error *sum_sides(struct journey *journey)
{
    for (enum pdb_load_side side = PDB_SOURCES_SIDE; side <= PDB_BASE_SIDE; side++) {
        PDB_TRY(PDB_NEW(&journey->arena, journey->loader->columns.metrics.len, &journey->sums[side]));
        for (pdb_id turn = 0; turn < journey->spaces.keys.len; turn++) {
            struct pdb_profile *part;
            PDB_TRY(merge_side(journey, turn, side, &part));
            pdb_samples_sum(&part->samples, journey->sums[side]);
            pdb_arena_release(part->arena);
        }
    }
    return NULL;
}

/** The samples of one side that are final in this turn. */
static struct pdb_error *gather_side(struct journey *journey, pdb_id turn, enum pdb_load_side side,
                                     struct pdb_profile **out)
{
    struct pdb_profile **waiting = &journey->waiting[side];
    PDB_TRY(merge_side(journey, turn, side, out));
    if (*waiting && (*waiting)->samples.keys.len)
        PDB_TRY(pdb_profile_add(*out, *waiting, 1));
    return journey->last_turns && turn + 1 < journey->spaces.keys.len ? hold_back(journey, turn, *out, waiting) : NULL;
}

static struct pdb_error *merge_sides(struct journey *journey, pdb_id turn, struct pdb_profile **out)
{
    struct pdb_profile *base;
    PDB_TRY(gather_side(journey, turn, PDB_SOURCES_SIDE, out));
    if (journey->loader->side_count == 1)
        return NULL;
    PDB_TRY(gather_side(journey, turn, PDB_BASE_SIDE, &base));
    if (journey->loader->base->normalize)
        pdb_normalize(*out, journey->sums[PDB_SOURCES_SIDE], journey->sums[PDB_BASE_SIDE]);
    return pdb_profile_add(*out, base, -1);
}

/** Gives the part what it needs of the whole header, and the result its mappings, before symbolising changes them. */
static struct pdb_error *exchange_headers(struct journey *journey, struct pdb_profile *part, pdb_id **mappings)
{
    struct pdb_profile *result = journey->reduction.result;
    part->header.drop_frames = result->header.drop_frames;
    part->header.keep_frames = result->header.keep_frames;
    PDB_TRY(pdb_mappings_place(&journey->placements, &part->catalog));
    PDB_TRY(pdb_profile_finish(part));
    for (size_t column = 0; column < part->header.metrics.len; column++)
        result->header.metrics.items[column].has_negative |= part->header.metrics.items[column].has_negative;
    PDB_TRY(PDB_NEW(part->arena, part->catalog.mappings.len, mappings));
    for (size_t id = 1; id < part->catalog.mappings.len; id++)
        PDB_TRY(pdb_catalog_mapping(&result->catalog, &part->catalog.mappings.items[id], &(*mappings)[id]));
    return NULL;
}

static struct pdb_error *take_turn(struct journey *journey, pdb_id turn, struct pdb_loaded part)
{
    static const struct pdb_node_options by_functions;
    const struct pdb_needs *needs = &journey->loader->needs;
    const struct pdb_node_options *nodes = pdb_request_options(journey->loader->context->request, &pdb_node_group);
    pdb_id *mappings;
    enum pdb_detail *details;
    PDB_TRY(merge_sides(journey, turn, &part.profile));
    PDB_TRY(exchange_headers(journey, part.profile, &mappings));
    PDB_TRY(refine(journey, &part));

    PDB_TRY(PDB_NEW(part.profile->arena, part.profile->catalog.locations.len, &details));
    if (!needs->reducer)
        PDB_TRY(pdb_details_for_nodes(part.profile, nodes ? nodes : &by_functions, details));
    else if (needs->reducer->judge)
        PDB_TRY(needs->reducer->judge(needs->reducer->argument, &part, details));
    PDB_TRY(pdb_reduction_add(&journey->reduction, part.profile, mappings, details));
    if (needs->reducer && needs->reducer->joins_no_spaces)
        pdb_tally_start_afresh(&journey->reduction.positive);
    pdb_arena_release(part.profile->arena);
    return NULL;
}

static struct pdb_error *prepare(struct journey *journey, struct pdb_loaded *loaded)
{
    struct pdb_loader *loader = journey->loader;
    struct pdb_arena *arena = loader->context->arena;
    PDB_TRY(pdb_profile_new(arena, &loaded->profile));
    for (size_t column = 0; column < loader->columns.metrics.len; column++) {
        struct pdb_metric metric = loader->columns.metrics.items[column];
        metric.has_negative = false;
        PDB_TRY(PDB_VEC_PUSH(arena, &loaded->profile->header.metrics, metric));
    }
    pdb_reduction_init(&journey->reduction, loaded->profile, loaded->metric);
    PDB_TRY(pdb_merge_headers(loader->sides, loader->side_count, loaded->profile, &journey->placements));
    PDB_TRY(list_spaces(journey));
    if (loader->base->base.len || loader->base->normalize || has_negative_values(loader))
        PDB_TRY(PDB_NEW(&journey->arena, journey->placements.mappings.len, &journey->last_turns));
    for (size_t side = 0; side < loader->side_count && journey->last_turns; side++)
        PDB_TRY(find_last_turns(journey, &loader->sides[side].pieces));
    return loader->base->normalize ? sum_sides(journey) : NULL;
}

struct pdb_error *pdb_loader_go_by_space(struct pdb_loader *loader, struct pdb_loaded *loaded)
{
    struct pdb_context *context = loader->context;
    struct pdb_arena empty = {.limit = context->arena->limit};
    PDB_SCOPED(end_journey) struct journey journey = {loader, empty, .turns = {empty, empty}};
    journey.of_symbols = (struct notebook){*context->host, .arena = &journey.arena};
    journey.of_symbols.host.note = take_note;
    journey.of_filters = journey.of_symbols;

    PDB_TRY(prepare(&journey, loaded));
    for (pdb_id turn = 0; turn < journey.spaces.keys.len; turn++)
        PDB_TRY(take_turn(&journey, turn, *loaded));
    for (size_t side = 0; side < loader->side_count; side++)
        PDB_TRY(pdb_selection_check_samples(&loader->sides[side]));
    /* A binary is missing if any space misses it, but a filter has matched nothing only if it has in none. */
    PDB_TRY(read_out(context, &journey.of_symbols, 1));
    PDB_TRY(read_out(context, &journey.of_filters, journey.spaces.keys.len));
    loaded->is_reduced = true;
    pdb_filter_blank_urls(loaded->profile);
    return pdb_reduction_finish(&journey.reduction);
}
