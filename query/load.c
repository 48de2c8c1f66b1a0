#include "query/load.h"

#include <inttypes.h>

#include "base/interner.h"
#include "query/merge/headers.h"
#include "query/merge/levels.h"
#include "query/merge/loader.h"
#include "query/merge/subtract.h"
#include "query/select/base_window.h"
#include "query/select/detail.h"
#include "query/select/profile_type.h"

static void explain(struct pdb_loader *loader, const char *step)
{
    int64_t now = pdb_time_monotonic();
    if (loader->options->explain)
        pdb_note(loader->context, "%8.2f ms  %s", (double)(now - loader->step_start) / PDB_MILLISECOND, step);
    loader->step_start = now;
}

static struct pdb_error *explain_selection(struct pdb_loader *loader, const struct pdb_selection *selection)
{
    struct pdb_int_interner spaces = {0};
    size_t rollups = 0, files = 0;
    int64_t profiles = 0;
    for (size_t i = 0; i < selection->pieces.len && loader->options->explain; i++) {
        const struct pdb_piece *piece = &selection->pieces.items[i];
        pdb_id ignored;
        if (!piece->file)
            PDB_TRY(pdb_intern_int(loader->context->arena, &spaces, (uint64_t)piece->part.space, &ignored));
        rollups += piece->part.is_rollup;
        files += piece->file != NULL;
        profiles += piece->part.profiles;
    }
    struct pdb_str step;
    PDB_TRY(pdb_str_format(loader->context->arena, &step,
                           "merge: profiles %" PRId64 ", rollups %zu, raw blocks %zu, spaces %zu, files %zu", profiles,
                           rollups, selection->pieces.len - rollups - files, spaces.keys.len, files));
    explain(loader, step.data);
    return NULL;
}

/** Completes the report's needs with those of the options. */
static struct pdb_error *gather_needs(struct pdb_loader *loader)
{
    struct pdb_needs *needs = &loader->needs;
    const struct pdb_base_options *base = loader->base;
    if (base->base.len && base->diff_base.len)
        return pdb_error_new(PDB_USAGE, "--base and --diff-base exclude each other");
    loader->side_count = base->base.len || base->diff_base.len ? 2 : 1;
    if (base->normalize && loader->side_count == 1)
        return pdb_error_new(PDB_USAGE, "--normalize needs --base or --diff-base");
    PDB_TRY(pdb_base_window_check(loader->context->request));

    needs->as_pprof_does |= loader->options->as_pprof;
    /* Only samples with equal labels cancel, and rounding goes by sample. */
    needs->all_labels |= base->base.len || base->normalize;
    PDB_TRY(PDB_VEC_CLONE(loader->context->arena, &needs->labels));
    if (loader->filter)
        PDB_TRY(pdb_filter_needs(loader->context->arena, loader->filter, &needs->all_labels, &needs->labels));
    pdb_flatten_needs(loader->context, needs);
    return NULL;
}

/** Without their addresses samples join, which changes whatever cancels or is rounded sample by sample. */
static bool may_go_by_function(const struct pdb_loader *loader)
{
    const struct pdb_needs *needs = &loader->needs;
    bool goes_by_sample = loader->base->base.len || loader->base->normalize || needs->all_metrics;
    return needs->only_nodes && !goes_by_sample && pdb_request_suits_functions(loader->context);
}

static struct pdb_error *select_side(struct pdb_loader *loader, enum pdb_load_side side, const pdb_strs *sources,
                                     bool by_function)
{
    struct pdb_selection *selection = &loader->sides[side];
    *selection = (struct pdb_selection){
        .context = loader->context,
        .window = side == PDB_BASE_SIDE ? pdb_base_window(loader->context->request, loader->options->window)
                                        : loader->options->window,
        .by_function = by_function,
        .allow_rollups = !loader->options->no_rollups && loader->options->aggregate != PDB_AGGREGATE_LAST,
        .step = loader->needs.step,
        .needs_all_labels = loader->needs.all_labels,
        .needed_labels = loader->needs.labels,
    };
    if (sources->len == 0)
        return pdb_error_new(PDB_USAGE, "%s needs a SOURCE", loader->context->request->command->name);
    return pdb_select(selection, sources);
}

static bool names_program(const struct pdb_selection *selection)
{
    return selection->pieces.len && selection->pieces.items->part.header->mappings.len;
}

/** The sides come to share their binaries, so if one needs addresses, both do. So does a base that names the program.
 * Only a side without files goes by function, so no pipe is read twice. */
static struct pdb_error *select_sides(struct pdb_loader *loader, const pdb_strs *sources)
{
    const struct pdb_selection *sides = loader->sides;
    PDB_TRY(select_side(loader, PDB_SOURCES_SIDE, sources, may_go_by_function(loader)));
    if (loader->side_count == 1)
        return NULL;
    const pdb_strs *base = loader->base->base.len ? &loader->base->base : &loader->base->diff_base;
    PDB_TRY(select_side(loader, PDB_BASE_SIDE, base, sides[PDB_SOURCES_SIDE].by_function));
    if (sides[PDB_BASE_SIDE].by_function && names_program(&sides[PDB_BASE_SIDE]) &&
        !names_program(&sides[PDB_SOURCES_SIDE]))
        PDB_TRY(select_side(loader, PDB_BASE_SIDE, base, false));
    return sides[PDB_SOURCES_SIDE].by_function && !sides[PDB_BASE_SIDE].by_function
               ? select_side(loader, PDB_SOURCES_SIDE, sources, false)
               : NULL;
}

/** Keeps the pieces that the report, and --aggregate last, want. */
static struct pdb_error *sift_side(struct pdb_loader *loader, enum pdb_load_side side)
{
    pdb_pieces *pieces = &loader->sides[side].pieces;
    bool only_last = loader->options->aggregate == PDB_AGGREGATE_LAST;
    if (only_last)
        PDB_TRY(pdb_levels_weigh_last(loader->context->arena, loader->sides[side].store, pieces));
    size_t kept = 0;
    for (size_t i = 0; i < pieces->len; i++) {
        struct pdb_piece *piece = &pieces->items[i];
        piece->is_base = side == PDB_BASE_SIDE;
        if (only_last && piece->level_weight == 0)
            continue;
        if (loader->needs.classify)
            PDB_TRY(loader->needs.classify(loader->needs.argument, piece, &piece->group));
        if (piece->group != PDB_NO_ID)
            pieces->items[kept++] = *piece;
    }
    pieces->len = kept;
    return kept
               ? NULL
               : pdb_error_new(PDB_NOT_FOUND, "no profile of %s is left", loader->sides[side].sources.items->text.data);
}

static bool has_only_files(const struct pdb_loader *loader)
{
    return !loader->sides[PDB_SOURCES_SIDE].store && !loader->sides[PDB_BASE_SIDE].store;
}

/** The file that a report can take as it is, if there is one. That saves a copy of it. */
static struct pdb_profile *unmerged_file(const struct pdb_loader *loader)
{
    const pdb_pieces *pieces = &loader->sides[PDB_SOURCES_SIDE].pieces;
    const struct pdb_piece *piece = pieces->items;
    if (loader->side_count > 1 || pieces->len > 1 || !piece->file || piece->residues.len || piece->group)
        return NULL;
    struct pdb_profile *profile = piece->file->profile;
    bool is_whole = piece->file->catalog == &profile->catalog;
    return is_whole && (loader->needs.as_pprof_does || pdb_merge_changes_nothing(&profile->header)) ? profile : NULL;
}

/** Keeps the pieces of the profile type, and names its metric as --metric would. */
static struct pdb_error *choose_type(struct pdb_loader *loader, pdb_strs *names)
{
    pdb_pieces *pieces = &loader->sides[PDB_SOURCES_SIDE].pieces;
    PDB_TRY(pdb_pieces_keep_type(pieces, loader->options->profile_type));
    const struct pdb_header *header = pieces->items->part.header;
    size_t metric = pdb_profile_type_find(header, loader->options->profile_type);
    PDB_TRY(PDB_VEC_RESIZE(loader->context->arena, names, 1));
    return pdb_metric_full_name(loader->context->arena, &header->metrics.items[metric], names->items);
}

static struct pdb_error *choose_columns(struct pdb_loader *loader)
{
    struct pdb_column_spec spec = {.names = &loader->options->metrics,
                                   .all = loader->needs.all_metrics || loader->needs.as_pprof_does ||
                                          unmerged_file(loader),
                                   .first = loader->needs.first_metric,
                                   .as_pprof_does = loader->options->as_pprof};
    pdb_strs of_type = {0};
    if (loader->options->profile_type.len) {
        PDB_TRY(choose_type(loader, &of_type));
        spec = (struct pdb_column_spec){.names = &of_type};
    }
    PDB_TRY(pdb_columns_choose(loader->sides, loader->side_count, &spec, &loader->columns));
    if (loader->needs.preview)
        PDB_TRY(loader->needs.preview(loader->needs.argument, &loader->sides[PDB_SOURCES_SIDE].pieces,
                                      &loader->columns.metrics.items[loader->columns.shown.items[0]]));
    for (enum pdb_load_side side = PDB_SOURCES_SIDE; side < loader->side_count; side++)
        PDB_TRY(sift_side(loader, side));
    return NULL;
}

struct pdb_merge_spec pdb_loader_merge_spec(const struct pdb_loader *loader, enum pdb_load_side side)
{
    const struct pdb_selection *selection = &loader->sides[side];
    return (struct pdb_merge_spec){
        .columns = &loader->columns,
        .aggregate = loader->options->aggregate,
        .all_labels = loader->needs.all_labels,
        .labels = &loader->needs.labels,
        .summaries = loader->needs.structure,
        /* pprof scales, and so rounds, the duplicates in a lone file one by one. */
        .keeps_duplicates =
            loader->needs.as_pprof_does && loader->base->normalize && !selection->store && selection->pieces.len == 1,
        .mark_as_base = side == PDB_BASE_SIDE && loader->base->diff_base.len,
    };
}

static struct pdb_error *merge_side(struct pdb_loader *loader, enum pdb_load_side side, struct pdb_profile **out)
{
    struct pdb_merge_spec spec = pdb_loader_merge_spec(loader, side);
    PDB_TRY(pdb_merge(&loader->sides[side], &spec, out));
    return explain_selection(loader, &loader->sides[side]);
}

static struct pdb_error *subtract_base(struct pdb_loader *loader, struct pdb_profile *profile)
{
    struct pdb_profile *base;
    PDB_TRY(merge_side(loader, PDB_BASE_SIDE, &base));
    if (loader->base->normalize) {
        size_t width = profile->samples.width;
        pdb_sum *sums;
        PDB_TRY(PDB_NEW(profile->arena, 2 * width, &sums));
        pdb_samples_sum(&profile->samples, sums);
        pdb_samples_sum(&base->samples, sums + width);
        pdb_normalize(profile, sums, sums + width);
    }
    return pdb_profile_add(profile, base, -1);
}

static struct pdb_error *merge_sides(struct pdb_loader *loader, struct pdb_profile **out)
{
    *out = unmerged_file(loader);
    if (*out) {
        if ((*out)->header.time_is_guessed)
            (*out)->time = 0;
        if (!loader->needs.as_pprof_does)
            pdb_samples_drop_zeros(&(*out)->samples);
        return NULL;
    }
    PDB_TRY(merge_side(loader, PDB_SOURCES_SIDE, out));
    if (loader->side_count > 1)
        PDB_TRY(subtract_base(loader, *out));
    struct pdb_catalog placements;
    PDB_TRY(pdb_merge_headers(loader->sides, loader->side_count, *out, &placements));
    PDB_TRY(pdb_mappings_place(&placements, &(*out)->catalog));
    return pdb_profile_finish(*out);
}

static struct pdb_error *count_contributors(struct pdb_arena *arena, const pdb_pieces *pieces,
                                            struct pdb_loaded *loaded)
{
    struct pdb_int_interner series = {0};
    bool all_have_work = true;
    for (size_t i = 0; i < pieces->len; i++) {
        const struct pdb_part *part = &pieces->items[i].part;
        pdb_id id;
        PDB_TRY(pdb_intern_int(arena, &series, (uint64_t)part->series, &id));
        if (id == loaded->contributors.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &loaded->contributors,
                                 (struct pdb_contributor){.labels = pieces->items[i].labels,
                                                          .first_time = INT64_MAX,
                                                          .last_time = INT64_MIN}));
        struct pdb_contributor *contributor = &loaded->contributors.items[id];
        contributor->first_time = PDB_MIN(contributor->first_time, part->first_time);
        contributor->last_time = PDB_MAX(contributor->last_time, part->last_time);
        contributor->profiles += part->profiles;
        contributor->duration += part->duration;
        contributor->work += part->work;
        loaded->profiles += part->profiles;
        loaded->duration += part->duration;
        loaded->work += part->work;
        all_have_work &= part->work != 0;
    }
    if (!all_have_work)
        loaded->work = 0;
    return NULL;
}

static bool all_have_groups(const struct pdb_loader *loader)
{
    bool has_groups = true;
    for (enum pdb_load_side side = PDB_SOURCES_SIDE; side < loader->side_count; side++)
        for (size_t i = 0; i < loader->sides[side].pieces.len; i++)
            has_groups &= loader->sides[side].pieces.items[i].group != 0;
    return has_groups;
}

struct pdb_error *pdb_loader_symbolize(const struct pdb_loader *loader, struct pdb_profile *profile)
{
    PDB_TRY(pdb_symbolize(loader->context, profile));
    PDB_TRY(pdb_filter_drop_frames(profile));
    pdb_filter_blank_urls(profile);
    return NULL;
}

struct pdb_error *pdb_loader_filter(struct pdb_loader *loader, struct pdb_loaded *loaded)
{
    const struct pdb_filter_options *filter = loader->filter;
    bool is_relative = filter && filter->relative_percentages;
    if (loader->options->call_site.len)
        PDB_TRY(pdb_call_site_keep(loaded->profile, &loader->options->call_site));
    PDB_TRY(pdb_flatten(loader->context, &loader->needs, loaded));
    if (filter)
        PDB_TRY(pdb_filter_add_tag_frames(filter, loaded->profile));
    if (!is_relative)
        PDB_TRY(pdb_totals_add(&loader->totals, loaded));
    if (filter)
        PDB_TRY(pdb_filter_apply(loader->context, filter, loaded->profile));
    return is_relative ? pdb_totals_add(&loader->totals, loaded) : NULL;
}

static struct pdb_error *load_at_once(struct pdb_loader *loader, struct pdb_loaded *loaded)
{
    PDB_TRY(merge_sides(loader, &loaded->profile));
    PDB_TRY(pdb_loader_symbolize(loader, loaded->profile));
    explain(loader, "symbolise");
    PDB_TRY(pdb_loader_filter(loader, loaded));
    explain(loader, "filter");
    return NULL;
}

static struct pdb_error *load_by_space(struct pdb_loader *loader, struct pdb_loaded *loaded)
{
    PDB_TRY(pdb_loader_go_by_space(loader, loaded));
    for (enum pdb_load_side side = PDB_SOURCES_SIDE; side < loader->side_count; side++)
        PDB_TRY(explain_selection(loader, &loader->sides[side]));
    explain(loader, "symbolised, filtered and reduced space by space");
    return NULL;
}

struct pdb_error *pdb_load_with(struct pdb_context *context, const pdb_strs *sources,
                                const struct pdb_select_options *options, const struct pdb_needs *needs,
                                struct pdb_loaded *out)
{
    static const struct pdb_base_options no_base;
    const struct pdb_base_options *base = pdb_request_options(context->request, &pdb_base_group);
    struct pdb_loader loader = {
        .context = context,
        .options = options,
        .base = base && !needs->ignore_base ? base : &no_base,
        .filter = pdb_request_options(context->request, &pdb_filter_group),
        .needs = *needs,
        .step_start = pdb_time_monotonic(),
    };
    pdb_note_idle_options(context);
    PDB_TRY(gather_needs(&loader));
    PDB_TRY(select_sides(&loader, sources));
    PDB_TRY(choose_columns(&loader));
    explain(&loader, "select");

    *out = (struct pdb_loaded){.metric = loader.columns.shown.items[0],
                               .in_file_order = loader.needs.as_pprof_does && has_only_files(&loader)};
    for (size_t i = 0; i < loader.columns.shown.len; i++)
        PDB_TRY(PDB_VEC_PUSH(context->arena, &out->metrics, loader.columns.shown.items[i]));
    out->is_averaged = pdb_merge_averages(loader.sides, options->aggregate, &loader.columns.metrics.items[out->metric]);
    PDB_TRY(count_contributors(context->arena, &loader.sides[PDB_SOURCES_SIDE].pieces, out));
    loader.totals = (struct pdb_totals){context->arena, .has_groups = all_have_groups(&loader)};
    PDB_TRY(pdb_loader_may_go_by_space(&loader) ? load_by_space(&loader, out) : load_at_once(&loader, out));
    pdb_totals_finish(&loader.totals, out);
    return NULL;
}

struct pdb_error *pdb_load(struct pdb_context *context, const pdb_strs *sources, const struct pdb_needs *needs,
                           struct pdb_loaded *out)
{
    return pdb_load_with(context, sources, pdb_request_options(context->request, &pdb_select_group), needs, out);
}
