/* A cycle, if there is one, is subtracted; the rest is cut into the level segments that fit best, at a price for each
 * cut; then spikes are dropped, and neighbours that hardly differ are joined. */
#include "query/regress/segments.h"

#include <math.h>

#include "query/regress/statistics.h"

enum { CUT_PRICE = 12, MIN_POINTS_FOR_NOISE = 8 };

/* Points differ by this much of their level, however many samples they have. */
static const double least_noise = 0.015;

struct moments {
    double weight, sum, squares;
};

struct segment {
    struct pdb_stretch stretch;
    struct moments moments;
};

struct series {
    struct pdb_arena *arena;
    const struct pdb_regress_timeline *timeline;
    double mean;
    double *values, *weights; /* A weight is one over a variance. */
    bool is_cyclic;
    PDB_VEC(struct segment) segments;
};

static void add_moments(struct moments *sum, struct moments part, double sign)
{
    sum->weight += sign * part.weight;
    sum->sum += sign * part.sum;
    sum->squares += sign * part.squares;
}

static struct moments moments_at(const struct series *series, size_t point)
{
    double weight = series->weights[point], value = series->values[point];
    return (struct moments){weight, weight * value, weight * value * value};
}

static double mean_of(struct moments moments)
{
    return moments.weight > 0 ? moments.sum / moments.weight : 0;
}

static double misfit_of(struct moments moments)
{
    return moments.squares - moments.sum * mean_of(moments);
}

/** Sets the weights by sampling noise, or by how much neighbours differ if that is more. */
static struct pdb_error *weigh(struct series *series, double inflation)
{
    const struct pdb_regress_timeline *timeline = series->timeline;
    const double *denominators = timeline->denominators;
    double *steps, spread = 0;
    PDB_TRY(PDB_NEW(series->arena, timeline->points, &steps));
    for (size_t i = 1; i < timeline->points; i++)
        steps[i] = pow(series->values[i] - series->values[i - 1], 2) / (1 / denominators[i] + 1 / denominators[i - 1]);
    /* The median of a squared normal variable is 0.455. */
    if (timeline->points >= MIN_POINTS_FOR_NOISE)
        spread = inflation * pdb_median(steps + 1, timeline->points - 1) / 0.455;
    for (size_t i = 0; i < timeline->points; i++)
        series->weights[i] = 1 / fmax(fmax(spread, timeline->quantum * series->mean) / denominators[i],
                                      pow(least_noise * series->mean, 2));
    return NULL;
}

/** The best fit by a level for each phase, and one step that they all share. */
struct step_fit {
    size_t at;
    double height;
    double misfit, misfit_without_step;
    struct moments *phases;
};

/** How a phase's two parts differ, as a weight and that times the difference. */
static struct moments contrast_of(struct moments before, struct moments all)
{
    struct moments after = all;
    add_moments(&after, before, -1);
    double weight = after.weight > 1e-9 * all.weight ? before.weight * after.weight / all.weight : 0;
    return (struct moments){weight, weight * (mean_of(after) - mean_of(before)), 0};
}

static struct pdb_error *fit_step(const struct series *series, size_t phase_count, struct step_fit *out)
{
    const struct pdb_regress_timeline *timeline = series->timeline;
    struct moments *before, contrast = {0};
    *out = (struct step_fit){0};
    PDB_TRY(PDB_NEW(series->arena, phase_count, &before));
    PDB_TRY(PDB_NEW(series->arena, phase_count, &out->phases));
    for (size_t i = 0; i < timeline->points; i++)
        add_moments(&out->phases[timeline->phases[i] % phase_count], moments_at(series, i), 1);
    for (size_t phase = 0; phase < phase_count; phase++)
        out->misfit_without_step += misfit_of(out->phases[phase]);

    double most = 0;
    for (size_t i = 0; i + 1 < timeline->points; i++) {
        size_t phase = timeline->phases[i] % phase_count;
        add_moments(&contrast, contrast_of(before[phase], out->phases[phase]), -1);
        add_moments(&before[phase], moments_at(series, i), 1);
        add_moments(&contrast, contrast_of(before[phase], out->phases[phase]), 1);
        if (contrast.weight > 1e-9 * series->weights[i] && contrast.sum * mean_of(contrast) > most) {
            most = contrast.sum * mean_of(contrast);
            out->at = i + 1;
            out->height = mean_of(contrast);
        }
    }
    out->misfit = out->misfit_without_step - most;
    return NULL;
}

/** What is left of a point's swing once the mean cycle is subtracted, if the cycle is in proportion to the level. */
static double widening_at(const struct series *series, const struct step_fit *fit, double level, size_t point)
{
    double swing = mean_of(fit->phases[series->timeline->phases[point]]) - level;
    return swing * ((level + (point < fit->at ? 0 : fit->height)) / series->mean - 1);
}

/** A step may widen the cycle in proportion, or leave it alone. Subtracts as much of that widening as fits best. */
static void remove_widening(struct series *series, const struct step_fit *fit, double level)
{
    const struct pdb_regress_timeline *timeline = series->timeline;
    double *values = series->values, products = 0, squares = 0;
    for (size_t i = 0; i < timeline->points; i++) {
        double widening = widening_at(series, fit, level, i);
        products += series->weights[i] * widening * (values[i] - level - (i < fit->at ? 0 : fit->height));
        squares += series->weights[i] * widening * widening;
    }
    for (size_t i = 0; i < timeline->points && products > 0; i++)
        values[i] -= fmin(products / squares, 1) * widening_at(series, fit, level, i);
}

/** Subtracts the cycle if it explains far more than so many levels would by chance. */
static struct pdb_error *remove_cycle(struct series *series)
{
    const struct pdb_regress_timeline *timeline = series->timeline;
    struct step_fit plain, cyclic;
    PDB_TRY(fit_step(series, 1, &plain));
    PDB_TRY(fit_step(series, timeline->phase_count, &cyclic));
    double freedom = (double)timeline->points - (double)timeline->phase_count - 1;
    double noise = freedom >= 4 ? fmin(cyclic.misfit / freedom, 1) : 1;
    series->is_cyclic = plain.misfit - cyclic.misfit > 3 * (double)timeline->phase_count * noise + 1e-6;
    if (!series->is_cyclic)
        return NULL;
    for (size_t i = cyclic.at; i < timeline->points; i++)
        cyclic.phases[timeline->phases[i]].sum -= cyclic.height * series->weights[i];
    double level = series->mean - cyclic.height * (double)(timeline->points - cyclic.at) / (double)timeline->points;
    for (size_t i = 0; i < timeline->points; i++)
        series->values[i] += level - mean_of(cyclic.phases[timeline->phases[i]]);
    remove_widening(series, &cyclic, level);
    return weigh(series, (double)timeline->points / fmax(freedom, 1));
}

/** Optimal partitioning. A start that is already a whole price behind can never win, and is dropped. */
static struct pdb_error *cut(struct series *series)
{
    size_t points = series->timeline->points, open = 0;
    struct segment *starts, *last; /* Open segments; and the last one of the best partition that ends at each point. */
    double *best;
    PDB_TRY(PDB_NEW(series->arena, points, &starts));
    PDB_TRY(PDB_NEW(series->arena, points + 1, &last));
    PDB_TRY(PDB_NEW(series->arena, points + 1, &best));
    for (size_t end = 1; end <= points; end++) {
        starts[open++] = (struct segment){.stretch.first = end - 1};
        best[end] = INFINITY;
        for (size_t i = 0; i < open; i++) {
            add_moments(&starts[i].moments, moments_at(series, end - 1), 1);
            starts[i].stretch.end = end;
            double price = best[starts[i].stretch.first] + misfit_of(starts[i].moments) + CUT_PRICE;
            if (price < best[end]) {
                best[end] = price;
                last[end] = starts[i];
            }
        }
        size_t kept = 0;
        for (size_t i = 0; i < open; i++)
            if (best[starts[i].stretch.first] + misfit_of(starts[i].moments) <= best[end])
                starts[kept++] = starts[i];
        open = kept;
    }
    size_t count = 0;
    for (size_t end = points; end > 0; end = last[end].stretch.first)
        count++;
    PDB_TRY(PDB_VEC_RESIZE(series->arena, &series->segments, count));
    for (size_t end = points; end > 0; end = last[end].stretch.first)
        series->segments.items[--count] = last[end];
    return NULL;
}

static double score_between(const struct segment *before, const struct segment *after)
{
    return (mean_of(after->moments) - mean_of(before->moments)) /
           sqrt(1 / before->moments.weight + 1 / after->moments.weight);
}

/** A peak that went away; over time also a short dip. A release that undoes a gain is a regression, though. */
static bool is_transient(const struct series *series, const struct segment *before, const struct segment *middle,
                         const struct segment *after)
{
    double away = mean_of(middle->moments) - mean_of(before->moments);
    double back = mean_of(middle->moments) - mean_of(after->moments);
    bool is_short = middle->stretch.end - middle->stretch.first < before->stretch.end - before->stretch.first;
    return back / away > 0.5 && (away > 0 || (series->timeline->is_by_time && is_short));
}

static bool hardly_differ(const struct series *series, const struct segment *before, const struct segment *after)
{
    double level = mean_of(before->moments);
    return fabs(mean_of(after->moments) - level) <= series->timeline->min_change * level ||
           pow(score_between(before, after), 2) < CUT_PRICE;
}

static void simplify(struct series *series)
{
    struct segment *segments = series->segments.items;
    size_t kept = 0;
    for (size_t i = 0; i < series->segments.len; i++) {
        while (kept >= 2 && is_transient(series, &segments[kept - 2], &segments[kept - 1], &segments[i]))
            kept--;
        if (kept == 0 || !hardly_differ(series, &segments[kept - 1], &segments[i])) {
            segments[kept++] = segments[i];
            continue;
        }
        segments[kept - 1].stretch.end = segments[i].stretch.end;
        add_moments(&segments[kept - 1].moments, segments[i].moments, 1);
    }
    series->segments.len = kept;
}

struct pdb_error *pdb_shifts_find(struct pdb_arena *arena, const struct pdb_regress_timeline *timeline, pdb_id function,
                                  const double *costs, pdb_shifts *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct series series = {.arena = &scratch, .timeline = timeline};
    struct step_fit fit;
    PDB_TRY(PDB_NEW(&scratch, timeline->points, &series.values));
    PDB_TRY(PDB_NEW(&scratch, timeline->points, &series.weights));
    for (size_t i = 0; i < timeline->points; i++) {
        series.values[i] = costs[i] / timeline->denominators[i];
        series.mean += series.values[i] / (double)timeline->points;
    }
    PDB_TRY(weigh(&series, 1));
    if (timeline->phase_count > 1)
        PDB_TRY(remove_cycle(&series));
    PDB_TRY(fit_step(&series, 1, &fit));
    if (fit.misfit_without_step - fit.misfit < CUT_PRICE / 2.0)
        return NULL;
    PDB_TRY(cut(&series));
    simplify(&series);

    const struct segment *segments = series.segments.items;
    for (size_t i = 1; i < series.segments.len; i++) {
        double level = mean_of(segments[i - 1].moments), change = mean_of(segments[i].moments) - level;
        bool lasts = (mean_of(segments[series.segments.len - 1].moments) - level) / change > 0.5;
        if (lasts)
            PDB_TRY(PDB_VEC_PUSH(arena, out,
                                 (struct pdb_shift){segments[i - 1].stretch, segments[i].stretch,
                                                    score_between(&segments[i - 1], &segments[i]), series.is_cyclic,
                                                    function}));
    }
    return NULL;
}
