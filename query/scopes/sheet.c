#include "query/scopes/sheet.h"

/** What the bottom-up view shows without --depth. */
enum { DEFAULT_LEVELS = 4, HOT_PATH_LEVELS = 64, ENOUGH_ROWS = 10000 };

struct pdb_place pdb_sheet_describe(const struct pdb_sheet *sheet, pdb_id id)
{
    const struct pdb_view_row *row = &sheet->view.rows.items[id];
    const struct pdb_place *site = pdb_sheet_place(sheet, row->site);
    struct pdb_place place = *pdb_sheet_place(sheet, row->place);
    switch (row->kind) {
    case PDB_PLACE_MODULE:
        return (struct pdb_place){row->kind, .name = place.module, .module = place.module};
    case PDB_PLACE_FILE:
        return (struct pdb_place){row->kind, .name = place.file, .module = place.module, .file = place.file};
    case PDB_PLACE_CALL: {
        struct pdb_str file = row->site ? site->file : pdb_sheet_place(sheet, row->procedure)->file;
        return (struct pdb_place){row->kind, false, place.name, place.module, file, site->line, site->last_line};
    }
    default:
        if (!pdb_place_is_frame(&place))
            place.module = pdb_sheet_place(sheet, row->procedure)->module;
        return place;
    }
}

static struct pdb_error *group_runs(struct pdb_sheet *sheet)
{
    const struct pdb_profile *profile = sheet->loaded.profile;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = sheet->arena->limit};
    pdb_id *of_label_set, *of_sample;
    PDB_TRY(PDB_NEW(&scratch, profile->catalog.label_sets.len, &of_label_set));
    PDB_TRY(PDB_NEW(&scratch, profile->samples.keys.len, &of_sample));
    for (size_t i = 0; i < profile->catalog.label_sets.len && sheet->is_comparison; i++)
        of_label_set[i] = pdb_labels_find(profile->catalog.label_sets.items[i], PDB_STR(PDB_BASE_LABEL)) != NULL;
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        of_sample[i] = of_label_set[profile->samples.keys.items[i].label_set];
    return pdb_groups_build(sheet->arena, of_sample, sizeof *of_sample, profile->samples.keys.len, 2, &sheet->runs);
}

/** Marks the scopes that have a value in some column. A summary's formulas may read any metric. */
static struct pdb_error *mark_scopes(const struct pdb_sheet *sheet, uint8_t **out)
{
    const struct pdb_profile *profile = sheet->loaded.profile;
    bool *is_read, has_summary = false;
    PDB_TRY(PDB_NEW(sheet->arena, profile->catalog.scopes.len, out));
    PDB_TRY(PDB_NEW(sheet->arena, profile->samples.width, &is_read));
    for (size_t i = 0; i < sheet->wanted.len; i++) {
        size_t metric = sheet->wanted.items[i].metric;
        *(metric == PDB_NOWHERE ? &has_summary : &is_read[metric]) = true;
    }
    for (size_t run = 0; run < sheet->runs.count; run++) {
        for (size_t i = 0; i < pdb_group_size(&sheet->runs, run); i++) {
            pdb_id sample = pdb_group_members(&sheet->runs, run)[i];
            for (size_t metric = 0; metric < profile->samples.width; metric++)
                if ((has_summary || is_read[metric]) && pdb_samples_row(&profile->samples, sample)[metric] != 0)
                    (*out)[profile->samples.keys.items[sample].scope] |= run ? PDB_BASE_RUN : PDB_NEW_RUN;
        }
    }
    for (size_t i = 0; i < profile->summaries.len && has_summary; i++)
        for (size_t k = 0; k < profile->summaries.items[i].values.len; k++)
            if (profile->summaries.items[i].values.items[k].scope != 0)
                (*out)[profile->summaries.items[i].values.items[k].scope] |= PDB_NEW_RUN;
    return NULL;
}

static struct pdb_error *fill(struct pdb_sheet *sheet, struct pdb_view_extent extent)
{
    sheet->columns.len = 0;
    PDB_TRY(pdb_check_cancelled(sheet->context));
    PDB_TRY(pdb_view_build(sheet->arena, &sheet->tree, sheet->options->view, extent, &sheet->view));
    PDB_TRY(pdb_meter_init(&sheet->meter, sheet->arena, &sheet->view, &sheet->loaded.profile->samples));
    PDB_TRY(pdb_sheet_add_columns(sheet));
    return pdb_sheet_order(sheet);
}

/** A folded bottom-up view needs the callers of the opened procedures only, and the top level tells which they are. */
static struct pdb_error *fill_opened_callers(struct pdb_sheet *sheet)
{
    const struct pdb_scopes_options *options = sheet->options;
    bool *climbs;
    size_t longest = 0;
    PDB_TRY(PDB_NEW(sheet->arena, sheet->tree.places.list.len, &climbs));
    PDB_TRY(fill(sheet, (struct pdb_view_extent){.levels = 1}));
    for (const pdb_ids *path = options->open.items; path < options->open.items + options->open.len; path++) {
        if (path->len && path->items[0] < sheet->shown.len)
            climbs[sheet->view.rows.items[sheet->shown.items[path->items[0]]].place] = true;
        longest = PDB_MAX(longest, path->len);
    }
    if (sheet->hot_row)
        climbs[sheet->view.rows.items[sheet->hot_row].place] = true;
    size_t levels = longest + 1 + (options->hot_path ? HOT_PATH_LEVELS : 0);
    return levels == 1 ? NULL : fill(sheet, (struct pdb_view_extent){levels, SIZE_MAX, climbs});
}

/** The hot path of the bottom-up view needs the callers of one procedure only, so the top level is built first. */
static struct pdb_error *fill_on_demand(struct pdb_sheet *sheet)
{
    const struct pdb_scopes_options *options = sheet->options;
    if (options->open.len && options->view == PDB_BOTTOM_UP)
        return fill_opened_callers(sheet);
    struct pdb_view_extent extent = {.levels = (size_t)options->depth};
    if (!options->depth)
        extent = (struct pdb_view_extent){options->hot_path ? HOT_PATH_LEVELS : DEFAULT_LEVELS,
                                          .enough_rows = options->hot_path ? SIZE_MAX : ENOUGH_ROWS};
    bool shows_calls = !options->kinds || options->kinds & 1U << PDB_PLACE_CALL;
    if (!shows_calls)
        return fill(sheet, (struct pdb_view_extent){.levels = 1});
    if (options->view == PDB_BOTTOM_UP && options->hot_path) {
        PDB_TRY(fill(sheet, (struct pdb_view_extent){.levels = 1}));
        bool *climbs;
        PDB_TRY(PDB_NEW(sheet->arena, sheet->tree.places.list.len, &climbs));
        climbs[sheet->view.rows.items[sheet->hot_row].place] = true;
        extent.climbs = climbs;
    }
    PDB_TRY(fill(sheet, extent));
    size_t levels = sheet->view.levels_shown;
    if (levels && !options->depth && (!options->hot_path || sheet->shown.len == levels))
        pdb_note(sheet->context, "showing %zu levels of the bottom-up view; --depth shows more", levels);
    return NULL;
}

/** Entries have no row in the bottom-up and flat views, so the rows there can add up to less than the total. */
static void note_cost_without_row(const struct pdb_sheet *sheet)
{
    const struct pdb_measure *column = sheet->columns.items;
    if (sheet->is_comparison || !column->exact[PDB_EXCLUSIVE] || column->whole == 0)
        return;
    pdb_sum missing = column->exact[PDB_EXCLUSIVE][0];
    for (size_t row = 1; row < sheet->view.rows.len; row++)
        if (sheet->view.rows.items[row].parent == 0)
            missing -= column->exact[PDB_EXCLUSIVE][row];
    if (missing != 0)
        pdb_note(sheet->context, "%.3g%% of %.*s is outside any procedure; only the top-down view shows it",
                 100 * (double)missing / (double)column->whole, PDB_STR_ARG(column->name));
}

static void note_combined_statistics(const struct pdb_sheet *sheet)
{
    const pdb_summaries *summaries = &sheet->loaded.profile->summaries;
    for (size_t i = 0; i < summaries->len; i++) {
        if (summaries->items[i].values.len && pdb_sheet_find_column(sheet, summaries->items[i].name) != PDB_NOWHERE) {
            pdb_note(
                sheet->context,
                "stored statistics are combined as in hpcviewer, and are true only for rows with one calling context");
            return;
        }
    }
}

struct pdb_error *pdb_sheet_build(struct pdb_context *context, const pdb_strs *sources, struct pdb_sheet *out)
{
    const struct pdb_request *request = context->request;
    const struct pdb_scopes_options *options = pdb_request_options(request, &pdb_scopes_group);
    *out = (struct pdb_sheet){.context = context,
                              .arena = context->arena,
                              .options = options,
                              .is_comparison = pdb_request_has(request, "diff-base")};
    if (pdb_request_has(request, "base-scale") && !out->is_comparison)
        return pdb_error_new(PDB_USAGE, "--base-scale needs --diff-base");
    if (options->open.len && (options->kinds || options->depth))
        return pdb_error_new(PDB_USAGE, "--open goes with neither --kind nor --depth");
    if (options->cum && options->flat)
        return pdb_error_new(PDB_USAGE, "give one of --cum and --flat");

    uint8_t *runs;
    PDB_TRY(pdb_sheet_load(out, sources));
    PDB_TRY(group_runs(out));
    PDB_TRY(mark_scopes(out, &runs));
    struct pdb_tree_spec spec = {runs, pdb_request_options(request, &pdb_node_group),
                                 .keeps_copies = out->loaded.profiles == 1 && !out->is_comparison &&
                                                 !pdb_request_has(request, "base")};
    PDB_TRY(pdb_tree_build(out->arena, &out->loaded.profile->catalog, &spec, &out->tree));
    if (options->filters.len)
        PDB_TRY(pdb_tree_filter(context, &options->filters, &out->tree));
    PDB_TRY(fill_on_demand(out));
    if (options->view != PDB_TOP_DOWN) {
        note_cost_without_row(out);
        note_combined_statistics(out);
    } else if (options->hot_path && !options->kinds && !out->hot_row && out->view.rows.len > 1) {
        pdb_note(context, "there is no hot path, as no scope has half of the total; --show-from starts one elsewhere");
    }
    return NULL;
}
