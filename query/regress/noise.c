/* Noise has two levels: between the profiles of a run, and between runs. At each, one curve of variance against cost is
 * fitted to all functions, since a few runs say little about any one of them. Each function's own spread then moves
 * its variance off the curve, the more so the less the functions resemble one another. */
#include "query/regress/noise.h"

#include <math.h>

#include "query/regress/statistics.h"

enum {
    MIN_FREEDOM = 2,
    MIN_SIDE_SAMPLES = 50,
    MIN_TESTED_SAMPLES = 10,
    WELL_SAMPLED = 100,
    MAX_LIFT = 3,
    MAX_POOLED_FREEDOM = 30,
    MIN_FUNCTIONS_FOR_DRIFT = 20,
};

/* Relative noise between runs where neither side has two of them: at least this, and as estimated up to that. */
static const double least_drift = 0.01, most_drift = 0.05;
/* And this much of what makes a function's profiles differ, beyond sampling, is then taken to last for the whole run.
 */
static const double lasting_part = 0.15;

/** One function on one side. Squares are weighted by the denominator. */
struct sums {
    double cost, observation_squares, run_squares;
    double in_run;
};

struct side {
    struct sums *functions;
    double observations, profiles, runs, total;
    double denominator, run_denominator_squares;
};

/** One level of noise. */
struct level {
    struct pdb_square *squares[PDB_SIDES]; /* By function; one array. */
    double weights[2];
    double *factors;    /* By function: its variance over the curve's. */
    double own, pooled; /* Degrees of freedom: of one function's squares, and what the curve is worth. */
};

struct estimator {
    struct pdb_arena *arena;
    const struct pdb_evidence *evidence;
    size_t count;
    struct side sides[PDB_SIDES];
    struct level within, between;
    double quantum; /* As the data show it. */
};

static int compare_runs(const void *a, const void *b, PDB_UNUSED void *context)
{
    return PDB_COMPARE((*(const struct pdb_observation *const *)a)->run,
                       (*(const struct pdb_observation *const *)b)->run);
}

static void add_run(struct side *side, const struct pdb_observation *const *run, size_t count)
{
    double denominator = 0;
    for (size_t i = 0; i < count; i++) {
        denominator += run[i]->denominator;
        side->profiles += run[i]->profiles;
        side->total += run[i]->total;
        for (size_t k = 0; k < run[i]->functions.len; k++) {
            struct pdb_amount amount = run[i]->functions.items[k];
            side->functions[amount.id].in_run += amount.value;
            side->functions[amount.id].observation_squares += amount.value * amount.value / run[i]->denominator;
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < run[i]->functions.len; k++) {
            struct sums *sums = &side->functions[run[i]->functions.items[k].id];
            sums->cost += sums->in_run;
            sums->run_squares += sums->in_run * sums->in_run / denominator;
            sums->in_run = 0;
        }
    side->observations += (double)count;
    side->runs++;
    side->denominator += denominator;
    side->run_denominator_squares += denominator * denominator;
}

static struct pdb_error *sum_side(struct estimator *estimator, pdb_observations list, struct side *side)
{
    PDB_TRY(PDB_NEW(estimator->arena, estimator->count, &side->functions));
    PDB_TRY(PDB_VEC_CLONE(estimator->arena, &list));
    PDB_SORT(list.items, list.len, compare_runs, NULL);
    for (size_t first = 0, end = 0; first < list.len; first = end) {
        while (end < list.len && list.items[end]->run == list.items[first]->run)
            end++;
        add_run(side, list.items + first, end - first);
    }
    return NULL;
}

static double cost_of(const struct estimator *estimator, size_t side, size_t function)
{
    return estimator->sides[side].functions[function].cost / estimator->sides[side].denominator;
}

/** A share cannot vary at 100%, any more than at 0. */
static double room_for(bool is_share, double cost)
{
    return is_share ? fmax(1 - cost, 0.01) : 1;
}

static double size_of(const struct estimator *estimator, size_t side, size_t function)
{
    double cost = cost_of(estimator, side, function);
    return cost * room_for(estimator->evidence->is_share, cost);
}

static double samples_of(const struct estimator *estimator, size_t function)
{
    return (estimator->sides[PDB_BEFORE].functions[function].cost +
            estimator->sides[PDB_AFTER].functions[function].cost) /
           estimator->quantum;
}

static struct pdb_error *open_level(const struct estimator *estimator, struct level *level)
{
    PDB_TRY(PDB_NEW(estimator->arena, PDB_SIDES * estimator->count, &level->squares[PDB_BEFORE]));
    level->squares[PDB_AFTER] = level->squares[PDB_BEFORE] + estimator->count;
    return PDB_NEW(estimator->arena, estimator->count, &level->factors);
}

/** Starts from the median excess, which no outlier sways. */
static void fit(struct level *level, const struct pdb_square *squares, size_t count, double *scratch)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (squares[i].freedom > 0)
            scratch[used++] = (squares[i].value - squares[i].offset) / squares[i].terms[0];
    level->weights[0] = fmax(pdb_median(scratch, used), 0);
    pdb_squares_fit(squares, count, level->weights);
}

/** A function's mean square over the curve's. NEW counts for at most `limit` times BASE. */
static double excess_of(const struct level *level, size_t function, double limit, double *freedom)
{
    double sum = 0, base = INFINITY;
    *freedom = 0;
    for (size_t side = 0; side < PDB_SIDES; side++) {
        const struct pdb_square *square = &level->squares[side][function];
        if (square->freedom <= 0)
            continue;
        double ratio = square->value / pdb_square_expected(square, level->weights);
        if (side == PDB_BEFORE)
            base = fmax(ratio, 1);
        sum += square->freedom * fmin(ratio, limit * base);
        *freedom += square->freedom;
    }
    return *freedom > 0 ? sum / *freedom : 1;
}

/** Weighs the curve by how closely the well-sampled functions keep to it, then sets each function's factor. */
static void moderate(const struct estimator *estimator, struct level *level, double limit)
{
    double scatter = 0, functions = 0, freedom;
    for (size_t function = 1; function < estimator->count; function++) {
        double excess = fmin(excess_of(level, function, limit, &freedom), 10);
        if (freedom <= 0 || samples_of(estimator, function) < WELL_SAMPLED)
            continue;
        scatter += ((excess - 1) * (excess - 1) - 2 / freedom) / (1 + 2 / freedom);
        functions++;
    }
    level->pooled = fmin(scatter > 0 ? 2 * functions / scatter : INFINITY, MAX_POOLED_FREEDOM);
    level->pooled = fmax(fmin(level->pooled, functions * level->own / 2), MIN_FREEDOM);
    for (size_t function = 1; function < estimator->count; function++) {
        double excess = excess_of(level, function, limit, &freedom);
        level->factors[function] = (level->pooled + freedom * excess) / (level->pooled + freedom);
    }
}

static void estimate_within_runs(struct estimator *estimator, double *scratch)
{
    struct level *level = &estimator->within;
    double least = estimator->evidence->is_level ? 1 : estimator->evidence->quantum;
    for (size_t s = 0; s < PDB_SIDES; s++) {
        const struct side *side = &estimator->sides[s];
        double freedom = side->observations - side->runs;
        level->own += freedom;
        for (size_t function = 1; function < estimator->count; function++) {
            const struct sums *sums = &side->functions[function];
            double size = size_of(estimator, s, function);
            level->squares[s][function] = (struct pdb_square){
                .value = fmax(sums->observation_squares - sums->run_squares, 0) / fmax(freedom, 1),
                .freedom = size > 0 ? freedom : 0,
                .offset = least * size,
                .terms = {size, size * size * side->denominator / side->profiles},
            };
        }
    }
    fit(level, level->squares[0], PDB_SIDES * estimator->count, scratch);
    estimator->quantum = fmax(least + level->weights[0], estimator->evidence->quantum);
    moderate(estimator, level, INFINITY);
    for (size_t function = 1; function < estimator->count; function++)
        level->factors[function] = fmax(level->factors[function], 1);
}

/** The part of a side's variance that comes from within its runs. */
static struct pdb_variance within_runs(const struct estimator *estimator, size_t s, size_t function)
{
    const struct level *level = &estimator->within;
    double least = estimator->evidence->is_level ? 1 : estimator->evidence->quantum;
    return (struct pdb_variance){level->factors[function] * (least + level->weights[0]) /
                                     estimator->sides[s].denominator,
                                 level->factors[function] * level->weights[1] / estimator->sides[s].profiles};
}

/** A level's samples are drawn once for each run, however many profiles show them. */
static double sampling_of_run(const struct estimator *estimator, const struct side *side)
{
    return estimator->evidence->is_level ? estimator->evidence->quantum * side->profiles / side->denominator : 0;
}

/** A change on a few hosts makes NEW's runs differ. Lest it hide itself, NEW may not lift the curve far above BASE's.
 */
static void fit_between_runs(struct estimator *estimator, double *scratch)
{
    struct level *level = &estimator->between;
    const struct pdb_square *base = level->squares[PDB_BEFORE];
    fit(level, base, estimator->count, scratch);
    double of_base[2] = {level->weights[0], level->weights[1]}, lift = 0;
    fit(level, base, PDB_SIDES * estimator->count, scratch);
    for (size_t function = 1; function < estimator->count; function++)
        if (base[function].freedom > 0)
            lift = fmax(lift, pdb_square_expected(&base[function], level->weights) /
                                  pdb_square_expected(&base[function], of_base));
    for (size_t i = 0; i < 2 && lift > MAX_LIFT; i++)
        level->weights[i] = of_base[i] + (level->weights[i] - of_base[i]) * (MAX_LIFT - 1) / (lift - 1);
}

static void estimate_between_runs(struct estimator *estimator, double *scratch)
{
    struct level *level = &estimator->between;
    for (size_t s = 0; s < PDB_SIDES; s++) {
        const struct side *side = &estimator->sides[s];
        double freedom = side->runs - 1, denominator = side->denominator;
        level->own += freedom;
        for (size_t function = 1; function < estimator->count && freedom > 0; function++) {
            const struct sums *sums = &side->functions[function];
            struct pdb_variance within = within_runs(estimator, s, function);
            double size = size_of(estimator, s, function);
            double run = (denominator - side->run_denominator_squares / denominator) / freedom;
            level->squares[s][function] = (struct pdb_square){
                .value = fmax(sums->run_squares - sums->cost * sums->cost / denominator, 0) / freedom,
                .freedom = size > 0 ? freedom : 0,
                .offset = size * (denominator * (within.linear + within.square * size) +
                                  run * sampling_of_run(estimator, side)),
                .terms = {run * size, run * size * size},
            };
        }
    }
    fit_between_runs(estimator, scratch);
    /* With one profile a run, a change on one host cannot be told from a burst. */
    moderate(estimator, level, estimator->within.own > 0 ? MAX_LIFT : INFINITY);
}

static struct pdb_noise noise_of(const struct estimator *estimator, size_t function)
{
    const struct level *between = &estimator->between, *top = between->own > 0 ? between : &estimator->within;
    struct pdb_noise noise = {.is_share = estimator->evidence->is_share,
                              .is_testable = samples_of(estimator, function) >= MIN_TESTED_SAMPLES};
    double size = (size_of(estimator, PDB_BEFORE, function) + size_of(estimator, PDB_AFTER, function)) / 2;
    double known = 0, all = 0, factor = between->factors[function];
    for (size_t s = 0; s < PDB_SIDES; s++) {
        const struct side *side = &estimator->sides[s];
        struct pdb_variance within = within_runs(estimator, s, function);
        double per_run = side->run_denominator_squares / (side->denominator * side->denominator);
        struct pdb_variance *variance = &noise.sides[s];
        double sampling = estimator->quantum / side->denominator;
        within.linear += per_run * sampling_of_run(estimator, side);
        *variance =
            (struct pdb_variance){fmax(factor * (within.linear + per_run * between->weights[0]), within.linear),
                                  fmax(factor * (within.square + per_run * between->weights[1]), within.square)};
        if (between->own == 0 && !estimator->evidence->is_level && !estimator->evidence->unrest_passes) {
            variance->linear += lasting_part * side->observations * fmax(within.linear - sampling, 0);
            variance->square += lasting_part * side->observations * within.square;
        }
        known += estimator->evidence->quantum / side->denominator;
        all += variance->linear + variance->square * size;
    }
    /* What sampling adds is known exactly; only the rest is estimated. */
    double estimated = fmax(1 - known / all, 0.5);
    noise.freedom = (top->own + top->pooled) / (estimated * estimated);
    return noise;
}

/** With one run a side, the noise between runs shows only in how far the sides differ, since most functions have not
 * changed. This is the least relative noise at which half of the well-sampled ones look unchanged. */
static double estimate_drift(const struct estimator *estimator, double *scratch)
{
    size_t used = 0;
    for (size_t function = 1; function < estimator->count; function++)
        if (samples_of(estimator, function) >= 10 * WELL_SAMPLED && cost_of(estimator, PDB_BEFORE, function) > 0)
            scratch[used++] = cost_of(estimator, PDB_AFTER, function) / cost_of(estimator, PDB_BEFORE, function);
    if (used < MIN_FUNCTIONS_FOR_DRIFT)
        return least_drift;
    double common = pdb_median(scratch, used);
    used = 0;
    for (size_t function = 1; function < estimator->count; function++) {
        double base = cost_of(estimator, PDB_BEFORE, function), size = size_of(estimator, PDB_BEFORE, function);
        if (samples_of(estimator, function) < 10 * WELL_SAMPLED || base == 0)
            continue;
        /* The median of a squared normal variable is 0.455. */
        double excess = pow(cost_of(estimator, PDB_AFTER, function) - common * base, 2) / 0.455;
        for (size_t s = 0; s < PDB_SIDES; s++) {
            struct pdb_variance within = within_runs(estimator, s, function);
            excess -= size * (within.linear + within.square * size);
        }
        scratch[used++] = excess / (PDB_SIDES * size * size);
    }
    return fmin(sqrt(fmax(pdb_median(scratch, used), least_drift * least_drift)), most_drift);
}

static const char *find_doubt(const struct estimator *estimator)
{
    const struct side *base = &estimator->sides[PDB_BEFORE], *new = &estimator->sides[PDB_AFTER];
    if (base->total <= 0 || new->total <= 0)
        return base->total > 0 ? "the new side is empty" : "the base is empty";
    if (base->observations + new->observations - PDB_SIDES < MIN_FREEDOM)
        return "noise cannot be measured on fewer than four profiles";
    if (fmin(base->total, new->total) < MIN_SIDE_SAMPLES * estimator->evidence->quantum)
        return "a side has fewer than 50 samples";
    return NULL;
}

struct pdb_error *pdb_noise_estimate(struct pdb_arena *arena, const struct pdb_evidence *evidence,
                                     const pdb_observations sides[PDB_SIDES], struct pdb_noise_model *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch_arena = {.limit = arena->limit};
    struct estimator estimator = {.arena = &scratch_arena, .evidence = evidence, .count = evidence->names.keys.len};
    *out = (struct pdb_noise_model){0};
    for (size_t s = 0; s < PDB_SIDES; s++) {
        PDB_TRY(sum_side(&estimator, sides[s], &estimator.sides[s]));
        out->denominators[s] = estimator.sides[s].denominator;
        out->runs[s] = (size_t)estimator.sides[s].runs;
    }
    out->doubt = find_doubt(&estimator);
    if (out->doubt)
        return NULL;

    double *scratch;
    PDB_TRY(PDB_NEW(&scratch_arena, PDB_SIDES * estimator.count, &scratch));
    PDB_TRY(open_level(&estimator, &estimator.within));
    PDB_TRY(open_level(&estimator, &estimator.between));
    estimate_within_runs(&estimator, scratch);
    estimate_between_runs(&estimator, scratch);
    if (estimator.between.own == 0)
        estimator.between.weights[1] = pow(estimate_drift(&estimator, scratch), 2);

    PDB_TRY(PDB_NEW(arena, estimator.count, &out->functions));
    for (size_t function = 1; function < estimator.count; function++) {
        out->functions[function] = noise_of(&estimator, function);
        out->testable += out->functions[function].is_testable;
    }
    if (out->testable == 0)
        out->doubt = "no function has enough samples";
    return NULL;
}
