/* Change points. Each function's history proposes shifts. The clearest is put to the test of an ordinary comparison of
 * its two stretches, whose findings also settle the shifts of the functions that only follow; then the next. */
#include <math.h>

#include "query/regress/regress.h"
#include "query/regress/segments.h"

enum { DEFAULT_POINTS = 100, MAX_POINTS = 2000, MAX_TRIALS = 50, MIN_SAMPLES = 10, WEEKS_FOR_A_CYCLE = 3 };

struct point {
    int64_t time;
    struct pdb_str label;
    pdb_ids cells;
};

struct dated_finding {
    struct pdb_finding finding;
    size_t point, order;
};

struct scan {
    struct pdb_context *context;
    struct pdb_finder *finder;
    struct pdb_regress_report *report;
    struct pdb_evidence evidence;
    struct pdb_gathered source;
    PDB_VEC(struct point) points;
    struct pdb_regress_timeline timeline;
    pdb_shifts shifts; /* The clearest first. A settled one has the function 0. */
    PDB_VEC(struct dated_finding) findings;
};

static struct pdb_error *plan(void *argument, const struct pdb_extent *extent, struct pdb_grid *out)
{
    struct pdb_axis *axis = argument;
    PDB_TRY(pdb_axis_settle(axis, extent, DEFAULT_POINTS));
    /* Few profiles stay apart within their steps too, so that a single step has a spread. */
    int64_t step = pdb_step_for_evidence(extent);
    bool nests = step == PDB_EACH_PROFILE || axis->step % step == 0;
    *out = (struct pdb_grid){.step = nests ? step : axis->step, .by_run = true};
    return NULL;
}

static int compare_points(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct point *a = left, *b = right;
    return a->time != b->time ? PDB_COMPARE(a->time, b->time) : pdb_str_compare(a->label, b->label);
}

static struct pdb_error *find_points(struct scan *scan)
{
    struct pdb_arena *arena = scan->context->arena;
    const struct pdb_axis *axis = &scan->report->axis;
    struct pdb_str_interner labels = {0};
    bool has_label = false;
    for (pdb_id i = 0; i < scan->source.cells.list.len; i++) {
        const struct pdb_cell *cell = &scan->source.cells.list.items[i];
        int64_t time = pdb_axis_time(axis, cell->first_time);
        struct pdb_short_text buffer = pdb_time_text(time);
        struct pdb_str label = axis->step ? pdb_str_of(buffer.text) : pdb_labels_text(cell->labels, axis->by);
        pdb_id id;
        has_label |= label.len > 0;
        if (label.len == 0 || scan->source.observations[i].denominator <= 0)
            continue;
        PDB_TRY(pdb_intern_str(arena, &labels, label, &id));
        if (id == scan->points.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &scan->points, (struct point){.time = time, .label = labels.keys.items[id]}));
        scan->points.items[id].time = PDB_MIN(scan->points.items[id].time, time);
        PDB_TRY(PDB_VEC_PUSH(arena, &scan->points.items[id].cells, i));
    }
    if (!has_label)
        return pdb_error_new(PDB_NOT_FOUND, "no series has the label %.*s; see `profdb labels`", PDB_STR_ARG(axis->by));
    if (scan->points.len > MAX_POINTS)
        return pdb_error_new(PDB_TOO_LARGE, "%zu points are more than %d: narrow the range, or take a longer --step",
                             scan->points.len, MAX_POINTS);
    PDB_SORT(scan->points.items, scan->points.len, compare_points, NULL);
    return NULL;
}

static struct pdb_error *lay_timeline(struct scan *scan)
{
    struct pdb_arena *arena = scan->context->arena;
    const struct point *points = scan->points.items;
    size_t count = scan->points.len;
    int64_t step = scan->report->axis.step;
    pdb_sum span = (pdb_sum)points[count - 1].time - points[0].time;
    int64_t period = span >= (pdb_sum)WEEKS_FOR_A_CYCLE * 7 * PDB_DAY ? 7 * PDB_DAY : PDB_DAY;
    struct pdb_int_interner seen = {0};
    double *denominators;
    pdb_id *phases;
    PDB_TRY(PDB_NEW(arena, count, &denominators));
    PDB_TRY(PDB_NEW(arena, count, &phases));
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < points[i].cells.len; k++)
            denominators[i] += scan->source.observations[points[i].cells.items[k]].denominator;
        int64_t phase = step && span >= period ? (points[i].time % period + period) % period / step : 0;
        PDB_TRY(pdb_intern_int(arena, &seen, (uint64_t)phase, &phases[i]));
    }
    scan->timeline = (struct pdb_regress_timeline){
        count, denominators, phases, seen.keys.len, step != 0, scan->evidence.quantum, scan->report->rules.min_change};
    return NULL;
}

static int compare_shifts(const void *left, const void *right, void *names)
{
    const struct pdb_shift *a = left, *b = right;
    int order = PDB_COMPARE((float)fabs(b->score), (float)fabs(a->score));
    order = order ? order : PDB_COMPARE(a->after.first, b->after.first);
    return order ? order
                 : pdb_str_compare(((struct pdb_str *)names)[a->function], ((struct pdb_str *)names)[b->function]);
}

static struct pdb_error *propose(struct scan *scan)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = scan->context->arena->limit};
    size_t functions = scan->evidence.names.keys.len, count = scan->points.len;
    pdb_amounts *histories; /* By function: its cost in each cell, under the id of the cell's point. */
    double *costs;
    PDB_TRY(PDB_NEW(&scratch, functions, &histories));
    PDB_TRY(PDB_NEW(&scratch, count, &costs));
    for (pdb_id point = 0; point < count; point++)
        for (size_t k = 0; k < scan->points.items[point].cells.len; k++) {
            const pdb_amounts *amounts = &scan->source.observations[scan->points.items[point].cells.items[k]].functions;
            for (const struct pdb_amount *amount = amounts->items; amount < amounts->items + amounts->len; amount++)
                PDB_TRY(PDB_VEC_PUSH(&scratch, &histories[amount->id], (struct pdb_amount){point, amount->value}));
        }
    for (pdb_id function = 1; function < functions; function++) {
        double total = 0;
        memset(costs, 0, count * sizeof *costs);
        for (size_t i = 0; i < histories[function].len; i++) {
            costs[histories[function].items[i].id] += histories[function].items[i].value;
            total += histories[function].items[i].value;
        }
        if (total < MIN_SAMPLES * scan->evidence.quantum)
            continue;
        scan->report->tested++;
        PDB_TRY(pdb_check_cancelled(scan->context));
        PDB_TRY(pdb_shifts_find(scan->context->arena, &scan->timeline, function, costs, &scan->shifts));
    }
    PDB_SORT(scan->shifts.items, scan->shifts.len, compare_shifts, scan->evidence.names.keys.items);
    return NULL;
}

/** Of a cyclic function, a side takes only the phases that the other has too. */
static struct pdb_error *open_trial(const struct scan *scan, const struct pdb_shift *shift, struct pdb_trial *out)
{
    struct pdb_arena *arena = scan->context->arena;
    const struct pdb_stretch stretches[PDB_SIDES] = {shift->before, shift->after};
    const size_t nearest[PDB_SIDES] = {shift->before.end - 1, shift->after.first};
    const pdb_id *phases = scan->timeline.phases;
    *out = (struct pdb_trial){.context = scan->context, .finder = scan->finder, .evidence = &scan->evidence};
    for (size_t s = 0; s < PDB_SIDES; s++) {
        struct pdb_window_cells *window = &out->sides[s];
        bool *is_shared;
        PDB_TRY(PDB_NEW(arena, scan->timeline.phase_count, &is_shared));
        for (size_t i = stretches[1 - s].first; i < stretches[1 - s].end; i++)
            is_shared[phases[i]] = true;
        for (size_t i = stretches[s].first; i < stretches[s].end; i++)
            for (size_t k = 0; k < scan->points.items[i].cells.len && (!shift->is_cyclic || is_shared[phases[i]]); k++)
                PDB_TRY(PDB_VEC_PUSH(arena, &window->cells, scan->points.items[i].cells.items[k]));
        window->source = &scan->source;
        window->showing_lines = scan->timeline.is_by_time ? window->cells : scan->points.items[nearest[s]].cells;
    }
    return NULL;
}

static bool involves(const struct pdb_regress_cause *cause, pdb_id function)
{
    bool is_related = false;
    for (size_t i = 0; i < cause->related.len; i++)
        is_related |= cause->related.items[i] == function;
    return is_related || function == cause->function || function == cause->witness;
}

static bool goes_with(const struct pdb_regress_cause *cause, const struct pdb_shift *shift)
{
    return cause->verdict == PDB_MOVED || (cause->verdict == PDB_SLOWER) == (shift->score > 0);
}

/** A cause belongs to this point only if its own history shifts here, clearly enough. */
static bool starts_at(const struct scan *scan, const struct pdb_regress_cause *cause, size_t point)
{
    /* Hosts share the ups and downs of time, which a comparison takes for independent; the history does not. */
    double tests = (double)scan->report->tested * (double)scan->points.len;
    double least = scan->timeline.is_by_time ? 2 * log(tests / scan->report->rules.alpha) - 4 : 0;
    for (const struct pdb_shift *shift = scan->shifts.items; shift < scan->shifts.items + scan->shifts.len; shift++)
        if ((shift->function == cause->function || shift->function == cause->witness) && shift->after.first == point &&
            goes_with(cause, shift) && shift->score * shift->score >= least)
            return true;
    return false;
}

/** Followers may have placed the same shift a little to either side. */
static void settle_followers(struct scan *scan, const struct pdb_regress_cause *cause, const struct pdb_shift *tried)
{
    for (struct pdb_shift *shift = scan->shifts.items; shift < scan->shifts.items + scan->shifts.len; shift++) {
        bool is_near = shift->after.first > tried->before.first && shift->after.first < tried->after.end &&
                       shift->before.first < tried->after.first && shift->after.end > tried->after.first;
        if (is_near && goes_with(cause, shift) && involves(cause, shift->function))
            shift->function = 0;
    }
}

static struct pdb_error *try_shift(struct scan *scan, struct pdb_shift tried)
{
    struct pdb_trial trial;
    struct pdb_rules rules = scan->report->rules;
    size_t point = tried.after.first;
    double places = (double)scan->points.len - 1;
    rules.alpha /= places;
    /* A run does not differ from itself, and a cycle comes round on both sides. */
    scan->evidence.unrest_passes = scan->source.cells.extent.runs.len == 1 || tried.is_cyclic;
    PDB_TRY(open_trial(scan, &tried, &trial));
    PDB_TRY(pdb_trial_run(&trial, rules));
    for (size_t i = 0; i < trial.detection.causes.len; i++) {
        const struct pdb_regress_cause *cause = &trial.detection.causes.items[i];
        if (!starts_at(scan, cause, point))
            continue;
        struct dated_finding found = {.point = point, .order = scan->findings.len};
        PDB_TRY(pdb_finding_describe(&trial, cause, &found.finding));
        found.finding.p *= places;
        found.finding.at = scan->points.items[point].label;
        found.finding.time = scan->points.items[point].time;
        found.finding.is_past = point + 1 < scan->points.len;
        PDB_TRY(PDB_VEC_PUSH(scan->context->arena, &scan->findings, found));
        settle_followers(scan, cause, &tried);
    }
    for (struct pdb_shift *shift = scan->shifts.items; shift < scan->shifts.items + scan->shifts.len; shift++)
        if (shift->after.first == point && shift->before.first == tried.before.first &&
            shift->after.end == tried.after.end && shift->is_cyclic == tried.is_cyclic)
            shift->function = 0;
    return NULL;
}

static int compare_findings(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct dated_finding *a = left, *b = right;
    int order = PDB_COMPARE(a->finding.verdict, b->finding.verdict);
    order = order ? order : PDB_COMPARE(b->point, a->point);
    return order ? order : PDB_COMPARE(a->order, b->order);
}

/** There can be a verdict on the newest point if it can be compared with all before it. */
static struct pdb_error *check_amount(const struct scan *scan, const char **doubt)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    size_t count = scan->points.len;
    struct pdb_trial trial;
    pdb_observations sides[PDB_SIDES];
    struct pdb_noise_model model;
    PDB_TRY(open_trial(scan, &(struct pdb_shift){.before = {0, count - 1}, .after = {count - 1, count}}, &trial));
    for (size_t s = 0; s < PDB_SIDES; s++)
        PDB_TRY(pdb_window_observations(&scratch, &trial.sides[s], &sides[s]));
    PDB_TRY(pdb_noise_estimate(&scratch, &scan->evidence, sides, &model));
    *doubt = model.doubt;
    return NULL;
}

static struct pdb_error *judge(struct scan *scan)
{
    struct pdb_regress_report *report = scan->report;
    PDB_TRY(lay_timeline(scan));
    PDB_TRY(propose(scan));
    size_t trials = 0;
    for (size_t i = 0; i < scan->shifts.len; i++) {
        if (!scan->shifts.items[i].function)
            continue;
        if (trials++ == MAX_TRIALS)
            break;
        PDB_TRY(try_shift(scan, scan->shifts.items[i]));
    }
    PDB_SORT(scan->findings.items, scan->findings.len, compare_findings, NULL);
    for (size_t i = 0; i < scan->findings.len; i++)
        PDB_TRY(PDB_VEC_PUSH(scan->context->arena, &report->findings, scan->findings.items[i].finding));
    return report->findings.len ? NULL : check_amount(scan, &report->doubt);
}

struct pdb_error *pdb_regress_history(struct pdb_context *context, struct pdb_finder *finder, struct pdb_str source,
                                      struct pdb_regress_report *report)
{
    struct scan scan = {.context = context, .finder = finder, .report = report};
    struct pdb_cell_spec spec = {.plan = plan, .argument = &report->axis, .with_sample_labels = true};
    PDB_TRY(pdb_cells_load(context, source, pdb_request_options(context->request, &pdb_select_group), &spec,
                           &scan.source.cells));
    const struct pdb_extent *extent = &scan.source.cells.extent;
    struct pdb_scale *scale = &report->comparison.scale;
    *scale = pdb_scale_choose(context, &extent->metric, extent->whole.coverage.work != 0);
    pdb_scale_note(context, scale);
    PDB_TRY(pdb_per_check(scale->per, extent->whole.coverage, source));
    PDB_TRY(pdb_evidence_init(&scan.evidence, context->arena));
    PDB_TRY(pdb_gather(context, scale, 1, &scan.evidence, &scan.source));
    PDB_TRY(find_points(&scan));

    report->comparison.sides[PDB_AFTER].source = source;
    report->points = scan.points.len;
    if (scan.points.len >= 2)
        return judge(&scan);
    report->doubt = "a history needs two points or more";
    return NULL;
}
