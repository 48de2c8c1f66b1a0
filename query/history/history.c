/* The function is marked once in the tree of scopes. Samples are then added up by label set, label sets by slice (the
 * part of one cell that belongs to one point), and slices by point. */
#include "query/history/history.h"

#include <math.h>

#include "base/interner.h"
#include "query/compare/generated.h"
#include "query/merge/levels.h"
#include "query/select/nearby.h"

enum { DEFAULT_POINTS = 50 };
enum mark { IN_STACK = 1, AT_TOP = 2 };

static const struct pdb_option options[] = {
    {.name = "split",
     .value_name = "LABEL",
     .parse = pdb_parse_text,
     .help = "A line for each value of this label, of series or of samples"},
};

const struct pdb_option_group pdb_split_group = PDB_OPTION_GROUP("Lines of a history", options, struct pdb_str);

struct slice {
    pdb_id cell;
    struct pdb_point point;
};

struct builder {
    struct pdb_context *context;
    struct pdb_arena *arena;
    struct pdb_history *history;
    enum pdb_aggregate aggregate; /* Never AUTO, once planned. */
    struct pdb_cells cells;
    PDB_VEC(struct slice) slices;
};

static struct pdb_error *plan(void *argument, const struct pdb_extent *extent, struct pdb_grid *out)
{
    struct builder *builder = argument;
    PDB_TRY(pdb_axis_settle(&builder->history->axis, extent, DEFAULT_POINTS));
    if (builder->aggregate == PDB_AGGREGATE_AUTO)
        builder->aggregate = extent->is_stored && extent->metric.is_level ? PDB_AGGREGATE_AVG : PDB_AGGREGATE_SUM;
    out->step = builder->aggregate == PDB_AGGREGATE_LAST ? PDB_EACH_PROFILE : builder->history->axis.step;
    /* Files count as one series, whatever their folders. */
    out->by_run = extent->is_stored && builder->aggregate != PDB_AGGREGATE_SUM;
    return NULL;
}

/** Replaces a pattern with the one name that it matches. */
static struct pdb_error *resolve(struct pdb_arena *arena, const pdb_strs *names, struct pdb_str *function)
{
    if (pdb_strs_find(names, *function) != PDB_NOWHERE)
        return NULL;
    struct pdb_regex *regex;
    pdb_strs matches = {0};
    PDB_TRY(pdb_error_wrap(pdb_regex_compile(arena, *function, PDB_MATCH_ANYWHERE, &regex),
                           "no function is named %.*s, and it is no pattern either", PDB_STR_ARG(*function)));
    for (size_t i = 0; i < names->len; i++) {
        bool matched;
        PDB_TRY(pdb_regex_match(regex, names->items[i], &matched));
        if (matched)
            PDB_TRY(PDB_VEC_PUSH(arena, &matches, names->items[i]));
    }
    pdb_strs_sort_unique(&matches);
    if (matches.len == 1) {
        *function = matches.items[0];
        return NULL;
    }
    if (matches.len == 0)
        return pdb_error_new(PDB_NOT_FOUND, "no function matches %.*s", PDB_STR_ARG(*function));
    struct pdb_str list;
    PDB_TRY(pdb_list_some(arena, &matches, &list));
    return pdb_error_new(PDB_USAGE, "%.*s matches several functions: %s", PDB_STR_ARG(*function), list.data);
}

static struct pdb_error *mark_nodes(struct builder *builder, struct pdb_node_table *table, bool **is_wanted)
{
    struct pdb_str *function = &builder->history->function;
    struct pdb_steps steps;
    for (pdb_id location = 1; location < table->catalog->locations.len; location++)
        PDB_TRY(pdb_node_table_steps(table, location, &steps));
    pdb_strs names = {0};
    PDB_TRY(PDB_VEC_RESIZE(builder->arena, &names, table->nodes.len));
    for (size_t node = 0; node < names.len; node++)
        PDB_TRY(pdb_name_without_generated_tail(builder->arena, table->nodes.items[node].label, &names.items[node]));
    PDB_TRY(pdb_name_without_generated_tail(builder->arena, *function, function));
    PDB_TRY(resolve(builder->arena, &names, function));
    PDB_TRY(PDB_NEW(builder->arena, names.len, is_wanted));
    for (size_t node = 0; node < names.len; node++)
        (*is_wanted)[node] = pdb_str_equal(names.items[node], *function);
    return NULL;
}

static struct pdb_error *mark_scopes(struct builder *builder, uint8_t **out)
{
    const struct pdb_catalog *catalog = &builder->cells.loaded.profile->catalog;
    PDB_TRY(PDB_NEW(builder->arena, catalog->scopes.len, out));
    if (pdb_str_is(builder->history->function, ".")) {
        memset(*out, IN_STACK | AT_TOP, catalog->scopes.len);
        return NULL;
    }
    struct pdb_node_table table;
    bool *is_wanted;
    PDB_TRY(pdb_node_table_init(&table, builder->arena, catalog,
                                pdb_request_options(builder->context->request, &pdb_node_group)));
    PDB_TRY(mark_nodes(builder, &table, &is_wanted));
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_steps steps;
        PDB_TRY(pdb_node_table_steps(&table, catalog->scopes.items[id].location, &steps));
        uint8_t mark = (*out)[catalog->scopes.items[id].parent];
        for (size_t i = 0; i < steps.len; i++)
            mark = is_wanted[steps.items[i].node] ? IN_STACK | AT_TOP : mark & IN_STACK;
        (*out)[id] = mark;
    }
    return NULL;
}

static struct pdb_error *read_label(struct pdb_arena *arena, struct pdb_labels of_series, struct pdb_labels of_samples,
                                    struct pdb_str key, struct pdb_str *out)
{
    struct pdb_short_text buffer;
    const struct pdb_label *label = pdb_labels_find(of_series, key);
    label = label ? label : pdb_labels_find(of_samples, key);
    return key.len && label ? pdb_str_copy(arena, pdb_label_value(label, &buffer), out) : NULL;
}

static struct pdb_error *add_slice(struct builder *builder, pdb_id cell, struct pdb_labels labels, struct pdb_cost cost)
{
    const struct pdb_history *history = builder->history;
    int64_t time = pdb_axis_time(&history->axis, builder->cells.list.items[cell].first_time);
    struct pdb_labels of_series = builder->cells.list.items[cell].labels;
    struct slice slice = {cell, {.time = time, .cost = cost}};
    PDB_TRY(read_label(builder->arena, of_series, labels, history->axis.by, &slice.point.label));
    PDB_TRY(read_label(builder->arena, of_series, labels, history->split, &slice.point.split));
    bool is_off_axis = history->axis.by.len && !slice.point.label.len;
    return is_off_axis ? NULL : PDB_VEC_PUSH(builder->arena, &builder->slices, slice);
}

static struct pdb_error *cut_slices(struct builder *builder, const uint8_t *marks)
{
    const struct pdb_cells *cells = &builder->cells;
    const struct pdb_profile *profile = cells->loaded.profile;
    struct pdb_cost *costs;
    bool *is_used, *has_samples;
    PDB_TRY(PDB_NEW(builder->arena, profile->catalog.label_sets.len, &costs));
    PDB_TRY(PDB_NEW(builder->arena, profile->catalog.label_sets.len, &is_used));
    PDB_TRY(PDB_NEW(builder->arena, cells->list.len, &has_samples));
    for (size_t i = 0; i < profile->samples.keys.len; i++) {
        struct pdb_sample key = profile->samples.keys.items[i];
        pdb_sum value = pdb_samples_row(&profile->samples, i)[cells->loaded.metric];
        is_used[key.label_set] = true;
        costs[key.label_set].cum += marks[key.scope] & IN_STACK ? value : 0;
        costs[key.label_set].flat += marks[key.scope] & AT_TOP ? value : 0;
    }
    for (size_t id = 0; id < profile->catalog.label_sets.len; id++) {
        if (!is_used[id])
            continue;
        has_samples[cells->of_label_set[id]] = true;
        PDB_TRY(add_slice(builder, cells->of_label_set[id], profile->catalog.label_sets.items[id], costs[id]));
    }
    for (pdb_id cell = 0; cell < cells->list.len; cell++)
        if (!has_samples[cell])
            PDB_TRY(add_slice(builder, cell, (struct pdb_labels){0}, (struct pdb_cost){0}));
    return NULL;
}

/** Gives all slices of one label value the time of its first profile. */
static struct pdb_error *date_labels(struct builder *builder)
{
    struct pdb_str_interner labels = {0};
    PDB_VEC(int64_t) times = {0};
    struct slice *slices = builder->slices.items;
    for (size_t i = 0; i < builder->slices.len; i++) {
        pdb_id id;
        PDB_TRY(pdb_intern_str(builder->arena, &labels, slices[i].point.label, &id));
        if (id >= times.len)
            PDB_TRY(PDB_VEC_PUSH(builder->arena, &times, INT64_MAX));
        times.items[id] = PDB_MIN(times.items[id], slices[i].point.time);
    }
    for (size_t i = 0; i < builder->slices.len; i++)
        slices[i].point.time = times.items[pdb_find_str(&labels, slices[i].point.label)];
    return NULL;
}

static int compare_points(const struct pdb_point *a, const struct pdb_point *b)
{
    int order = PDB_COMPARE(a->time, b->time);
    order = order ? order : pdb_str_compare(a->label, b->label);
    return order ? order : pdb_str_compare(a->split, b->split);
}

static int compare_slices(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct slice *a = left, *b = right;
    int order = compare_points(&a->point, &b->point);
    return order ? order : PDB_COMPARE(a->cell, b->cell);
}

/** Sorts the slices, and joins those of one point and cell. */
static void join_slices(struct builder *builder)
{
    struct slice *slices = builder->slices.items;
    size_t kept = 0;
    PDB_SORT(slices, builder->slices.len, compare_slices, NULL);
    for (size_t i = 0; i < builder->slices.len; i++) {
        if (kept == 0 || compare_slices(&slices[kept - 1], &slices[i], NULL) != 0) {
            slices[kept++] = slices[i];
            continue;
        }
        slices[kept - 1].point.cost.flat += slices[i].point.cost.flat;
        slices[kept - 1].point.cost.cum += slices[i].point.cost.cum;
    }
    builder->slices.len = kept;
}

/** Weighs the cells of one point as a report weighs the pieces of a level. */
static struct pdb_error *weigh(const struct builder *builder, const struct slice *slices, size_t count,
                               struct pdb_point *point)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_cell *cells = builder->cells.list.items;
    pdb_pieces pieces = {0};
    struct pdb_store *store = NULL;
    if (builder->cells.extent.is_stored)
        PDB_TRY(builder->context->host->store(builder->context, &store));
    for (size_t i = 0; i < count; i++) {
        const struct pdb_cell *cell = &cells[slices[i].cell];
        struct pdb_part part = {.series = cell->series,
                                .header = cell->header,
                                .profiles = cell->coverage.profiles,
                                .first_time = cell->first_time,
                                .last_time = cell->last_time};
        PDB_TRY(PDB_VEC_PUSH(&scratch, &pieces, (struct pdb_piece){.part = part}));
    }
    PDB_TRY(builder->aggregate == PDB_AGGREGATE_LAST ? pdb_levels_weigh_last(&scratch, store, &pieces)
                                                     : pdb_levels_weigh(&scratch, store, &pieces));
    long double flat = 0, cum = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        long double weight = (long double)pieces.items[i].level_weight / PDB_UNIT_WEIGHT;
        flat += weight * (long double)slices[i].point.cost.flat;
        cum += weight * (long double)slices[i].point.cost.cum;
        total += weight * (long double)cells[slices[i].cell].coverage.total;
    }
    point->cost = (struct pdb_cost){(pdb_sum)roundl(flat), (pdb_sum)roundl(cum)};
    point->coverage.total = (pdb_sum)roundl(total);
    return NULL;
}

static struct pdb_error *add_point(struct builder *builder, const struct slice *slices, size_t count)
{
    struct pdb_point point = {.time = slices->point.time, .label = slices->point.label, .split = slices->point.split};
    for (size_t i = 0; i < count; i++) {
        point.cost.flat += slices[i].point.cost.flat;
        point.cost.cum += slices[i].point.cost.cum;
        pdb_coverage_add(&point.coverage, builder->cells.list.items[slices[i].cell].coverage);
    }
    enum pdb_per per = builder->history->scale.per;
    double profiles = 1; /* That the cost stands for, of those that the coverage counts. */
    if (builder->aggregate != PDB_AGGREGATE_SUM) {
        PDB_TRY(weigh(builder, slices, count, &point));
        profiles = per == PDB_PER_TOTAL || per == PDB_PER_ABSOLUTE ? 1 : (double)point.coverage.profiles;
    }
    double denominator = pdb_denominator(per, point.coverage) / profiles;
    point.value = denominator > 0 ? (double)point.cost.cum / denominator : 0;
    return PDB_VEC_PUSH(builder->arena, &builder->history->points, point);
}

static struct pdb_error *add_points(struct builder *builder)
{
    const struct pdb_history *history = builder->history;
    if (history->axis.by.len)
        PDB_TRY(date_labels(builder));
    join_slices(builder);
    const struct slice *slices = builder->slices.items;
    bool is_split = false;
    for (size_t first = 0, end = 0; first < builder->slices.len; first = end) {
        while (end < builder->slices.len && compare_points(&slices[first].point, &slices[end].point) == 0)
            end++;
        is_split |= slices[first].point.split.len > 0;
        PDB_TRY(add_point(builder, slices + first, end - first));
    }
    struct pdb_str missing = !history->points.len ? history->axis.by : is_split ? PDB_STR("") : history->split;
    return missing.len ? pdb_error_new(PDB_NOT_FOUND, "no profile has the label %.*s; see `profdb labels`",
                                       PDB_STR_ARG(missing))
                       : NULL;
}

struct pdb_error *pdb_history_load(struct pdb_context *context, struct pdb_str source, struct pdb_history *history)
{
    const struct pdb_select_options *select = pdb_request_options(context->request, &pdb_select_group);
    struct builder builder = {
        .context = context, .arena = context->arena, .history = history, .aggregate = select->aggregate};
    struct pdb_cell_spec spec = {.plan = plan, .argument = &builder, .only_nodes = true};
    if (history->axis.by.len)
        PDB_TRY(PDB_VEC_PUSH(context->arena, &spec.labels, history->axis.by));
    if (history->split.len)
        PDB_TRY(PDB_VEC_PUSH(context->arena, &spec.labels, history->split));
    PDB_TRY(pdb_cells_load(context, source, select, &spec, &builder.cells));

    const struct pdb_extent *extent = &builder.cells.extent;
    history->scale = pdb_scale_choose(context, &extent->metric, extent->whole.coverage.work != 0);
    /* The total's share of itself is always 100%. */
    if (history->scale.per == PDB_PER_TOTAL && pdb_str_is(history->function, ".") &&
        !pdb_request_has(context->request, "per"))
        history->scale.per = PDB_PER_ABSOLUTE;
    PDB_TRY(pdb_per_check(history->scale.per, extent->whole.coverage, source));

    uint8_t *marks;
    PDB_TRY(mark_scopes(&builder, &marks));
    PDB_TRY(cut_slices(&builder, marks));
    return add_points(&builder);
}
