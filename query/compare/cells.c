/* Cells are planned before any samples are merged, so that the load can add up each at once. Stored profiles are
 * surveyed first, since the plan decides which rollups fit. Files may be pipes, and are surveyed within the load. */
#include "query/compare/cells.h"

#include "base/interner.h"
#include "query/listing/mute.h"
#include "query/merge/columns.h"

struct sorter {
    struct pdb_arena *arena;
    const struct pdb_cell_spec *spec;
    const struct pdb_node_options *nodes;
    struct pdb_cells *cells;
    struct pdb_grid grid;
    struct pdb_str_interner runs, keys;
    struct pdb_out key;
};

/** Widens a cell, which may be {0}, by another. */
static void add_to_cell(struct pdb_cell *sum, const struct pdb_cell *part)
{
    if (sum->coverage.profiles == 0) {
        *sum = *part;
        return;
    }
    sum->first_time = PDB_MIN(sum->first_time, part->first_time);
    sum->last_time = PDB_MAX(sum->last_time, part->last_time);
    pdb_coverage_add(&sum->coverage, part->coverage);
}

int64_t pdb_step_for(const struct pdb_cell *spans, size_t count, int64_t limit)
{
    static const int64_t steps[] = {
        PDB_SECOND,   10 * PDB_SECOND, PDB_MINUTE, 10 * PDB_MINUTE, PDB_HOUR,     3 * PDB_HOUR,
        6 * PDB_HOUR, 12 * PDB_HOUR,   PDB_DAY,    7 * PDB_DAY,     32 * PDB_DAY, 384 * PDB_DAY,
    };
    size_t level = 0;
    for (; level + 1 < PDB_COUNT_OF(steps); level++) {
        int64_t parts = 0;
        for (const struct pdb_cell *span = spans; span < spans + count; span++)
            parts += pdb_time_step(span->last_time, steps[level]) - pdb_time_step(span->first_time, steps[level]) + 1;
        if (parts <= limit)
            break;
    }
    return steps[level];
}

static struct pdb_error *describe(struct sorter *sorter, const struct pdb_piece *piece, struct pdb_cell *out)
{
    const struct pdb_part *part = &piece->part;
    *out = (struct pdb_cell){.labels = piece->labels,
                             .series = part->series,
                             .header = part->header,
                             .first_time = part->first_time,
                             .last_time = part->last_time,
                             .coverage = {.profiles = part->profiles, .duration = part->duration, .work = part->work}};
    struct pdb_str run = {(const char *)&part->series, sizeof part->series};
    if (piece->file) {
        size_t slash = pdb_str_find_last(piece->file->path, '/');
        run = pdb_str_slice(piece->file->path, 0, slash == PDB_NOWHERE ? 0 : slash);
    }
    return pdb_intern_str(sorter->arena, &sorter->runs, run, &out->run);
}

static struct pdb_error *extend(struct sorter *sorter, const struct pdb_piece *piece, struct pdb_cell *cell)
{
    struct pdb_cells *cells = sorter->cells;
    PDB_TRY(describe(sorter, piece, cell));
    PDB_TRY(PDB_VEC_RESIZE(sorter->arena, &cells->extent.runs, sorter->runs.keys.len));
    add_to_cell(&cells->extent.runs.items[cell->run], cell);
    add_to_cell(&cells->extent.whole, cell);

    const pdb_strs *keys = &piece->part.header->label_keys;
    for (const struct pdb_str *key = keys->items; key < keys->items + keys->len; key++)
        if (!pdb_str_ends_with(*key, PDB_STR("_id")) && pdb_strs_find(&cells->label_keys, *key) == PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(sorter->arena, &cells->label_keys, *key));
    return NULL;
}

static struct pdb_error *plan(void *argument, const pdb_pieces *pieces, const struct pdb_metric *metric)
{
    struct sorter *sorter = argument;
    struct pdb_cell cell;
    sorter->cells->extent.metric = *metric;
    for (size_t i = 0; i < pieces->len; i++)
        PDB_TRY(extend(sorter, &pieces->items[i], &cell));
    return sorter->spec->plan(sorter->spec->argument, &sorter->cells->extent, &sorter->grid);
}

static struct pdb_error *survey(struct sorter *sorter, struct pdb_context *context, const pdb_strs *sources,
                                const struct pdb_select_options *select)
{
    PDB_SCOPED(pdb_mute_end) struct pdb_mute mute = {0};
    pdb_mute_begin(&mute, context);
    struct pdb_selection selection = {.context = context, .window = select->window, .allow_rollups = true};
    struct pdb_columns columns;
    PDB_TRY(pdb_select(&selection, sources));
    PDB_TRY(pdb_columns_choose(&selection, 1, &(struct pdb_column_spec){.names = &select->metrics}, &columns));
    return plan(sorter, &selection.pieces, &columns.metrics.items[columns.shown.items[0]]);
}

/** Adds some profiles to their cell. */
static struct pdb_error *place(struct sorter *sorter, const struct pdb_cell *part, pdb_id *out)
{
    struct pdb_cells *cells = sorter->cells;
    const pdb_strs *keys = &sorter->spec->labels;
    int64_t step = sorter->grid.step;
    pdb_out_varint(&sorter->key, sorter->grid.by_run ? part->run : 0);
    pdb_out_varint(&sorter->key, step == PDB_EACH_PROFILE ? cells->list.len
                                 : step                   ? (uint64_t)pdb_time_step(part->first_time, step)
                                                          : 0);
    for (size_t i = 0; i < keys->len; i++) {
        struct pdb_str value = pdb_labels_text(part->labels, keys->items[i]);
        pdb_out_varint(&sorter->key, value.len);
        pdb_out_str(&sorter->key, value);
    }
    struct pdb_str key;
    PDB_TRY(pdb_out_borrow(&sorter->key, &key));
    PDB_TRY(pdb_intern_str(sorter->arena, &sorter->keys, key, out));
    PDB_TRY(PDB_VEC_RESIZE(sorter->arena, &cells->list, sorter->keys.keys.len));
    add_to_cell(&cells->list.items[*out], part);
    return NULL;
}

static struct pdb_error *classify(void *argument, const struct pdb_piece *piece, pdb_id *group)
{
    struct sorter *sorter = argument;
    struct pdb_cell part;
    PDB_TRY(describe(sorter, piece, &part));
    PDB_TRY(place(sorter, &part, group));
    ++*group;
    return NULL;
}

static struct pdb_error *judge(void *argument, const struct pdb_loaded *part, enum pdb_detail *details)
{
    const struct sorter *sorter = argument;
    const struct pdb_samples *samples = &part->profile->samples;
    pdb_sum *smallest = &sorter->cells->smallest;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum value = pdb_samples_row(samples, i)[part->metric];
        if (value > 0 && (value < *smallest || !*smallest))
            *smallest = value;
    }
    for (size_t id = 1; id < part->profile->catalog.locations.len; id++)
        details[id] = PDB_KEEP_LINES;
    return pdb_details_for_nodes(part->profile, sorter->nodes, details);
}

/** Groups are numbered by cell, from 1. */
static struct pdb_error *map_groups(struct sorter *sorter)
{
    struct pdb_cells *cells = sorter->cells;
    const struct pdb_loaded *loaded = &cells->loaded;
    for (size_t group = 1; group <= cells->list.len && group < loaded->group_totals.len; group++)
        cells->list.items[group - 1].coverage.total = loaded->group_totals.items[group];
    cells->extent.whole.coverage.total = loaded->total;

    PDB_TRY(pdb_groups_of_label_sets(sorter->arena, &loaded->profile->catalog, &cells->of_label_set));
    for (size_t id = 0; id < loaded->profile->catalog.label_sets.len; id++)
        cells->of_label_set[id] -= cells->of_label_set[id] != 0;
    return NULL;
}

struct pdb_error *pdb_cells_load(struct pdb_context *context, struct pdb_str source,
                                 const struct pdb_select_options *select, const struct pdb_cell_spec *spec,
                                 struct pdb_cells *out)
{
    struct pdb_arena *arena = context->arena;
    struct sorter sorter = {.arena = arena,
                            .spec = spec,
                            .nodes = pdb_request_options(context->request, &pdb_node_group),
                            .cells = out,
                            .key.arena = arena};
    pdb_strs sources = {&source, 1, 1};
    struct pdb_source parsed;
    PDB_TRY(pdb_source_parse(arena, pdb_context_origin(context), source, &parsed));
    *out = (struct pdb_cells){.extent.is_stored = parsed.kind != PDB_SOURCE_PATH};
    if (out->extent.is_stored)
        PDB_TRY(survey(&sorter, context, &sources, select));

    struct pdb_needs needs = {
        .all_labels = spec->with_sample_labels && !out->extent.is_stored,
        .labels = spec->labels,
        .only_nodes = spec->only_nodes,
        .reducer = spec->only_nodes ? NULL : &(struct pdb_reducer){judge, .argument = &sorter, .joins_no_spaces = true},
        .ignore_base = true,
        .preview = out->extent.is_stored ? NULL : plan,
        .classify = classify,
        .argument = &sorter,
        .step = PDB_MAX(sorter.grid.step, 0)};
    PDB_TRY(PDB_VEC_CLONE(arena, &needs.labels));
    for (size_t i = 0; i < out->label_keys.len && spec->with_sample_labels; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &needs.labels, out->label_keys.items[i]));
    struct pdb_select_options summing = *select;
    summing.aggregate = PDB_AGGREGATE_SUM;
    summing.no_rollups |= sorter.grid.step == PDB_EACH_PROFILE;
    PDB_TRY(pdb_load_with(context, &sources, &summing, &needs, &out->loaded));

    out->extent.metric = *pdb_loaded_metric(&out->loaded);
    pdb_strs_sort_unique(&out->label_keys);
    return map_groups(&sorter);
}
