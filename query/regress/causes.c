/* One cause, one finding. From the function whose change is clearest, a search goes down and up the tree to where that
 * change starts. All stacks through that function are then taken out, and what no longer stands out only followed. */
#include <math.h>

#include "query/regress/detect.h"

enum { MAX_CAUSES = 100, MAX_RELATED = 20, MAX_STEPS = 200, CLEAR = 3 };

/* So much of a function's cost may stay behind while the whole still changes in proportion. */
static const double may_lie_elsewhere = 0.05;

struct search {
    struct pdb_workings *workings;
    int direction;
    double scale;
    /* By function. */
    struct pdb_pair *whole;  /* Its cost before any stack was taken out, and without the scale. */
    struct pdb_pair *before; /* Its cost before the last cause was taken out. */
    double *scores;          /* Of what is left, in the search's direction; 0 if it cannot be a cause. */
};

static double change_of(const struct search *search, struct pdb_pair cost)
{
    return search->direction * pdb_growth(cost);
}

/** A function must have changed as measured and against the scale, as a whole and in what is left of it. */
static void rescore(struct search *search, pdb_id function)
{
    const struct pdb_workings *workings = search->workings;
    struct pdb_pair whole = search->whole[function], left = workings->cost[function];
    double *score = &search->scores[function];
    if (fmin(change_of(search, whole), change_of(search, left) / search->scale) <=
        workings->rules.min_change * whole.base)
        *score = 0;
    else if (*score > 0)
        *score = fmin(*score, search->direction * pdb_workings_score(workings, function, left));
}

static pdb_id find_witness(const struct search *search)
{
    const struct pdb_workings *workings = search->workings;
    const double *scores = search->scores;
    pdb_id best = 0;
    for (pdb_id function = 1; function < workings->function_count; function++) {
        bool is_better = scores[function] > scores[best] || (best && scores[function] == scores[best] &&
                                                             pdb_workings_compare(workings, function, best) < 0);
        if (is_better && pdb_workings_is_significant(workings, function, scores[function]))
            best = function;
    }
    return best;
}

static bool is_minor(struct pdb_pair part, struct pdb_pair whole)
{
    return part.base <= may_lie_elsewhere * whole.base && part.new <= may_lie_elsewhere *whole.new;
}

/** Whether more than a minor part of a function's cost has stayed behind the part that has changed. */
static bool rest_lags(const struct search *search, pdb_id function, struct pdb_pair changed, double margin)
{
    struct pdb_pair whole = search->workings->cost[function], rest = pdb_pair_less(whole, changed);
    return !is_minor(rest, whole) &&
           pdb_noise_lags(&search->workings->noise.functions[function], rest, changed, margin);
}

/** The same for the surveyed function's callees one by one, which shows two causes beside each other. */
static bool some_callees_lag(const struct search *search, pdb_id function, struct pdb_pair changed)
{
    const struct pdb_workings *workings = search->workings;
    struct pdb_pair lagging = {0};
    for (pdb_id callee = 1; callee < workings->function_count; callee++) {
        struct pdb_pair part = workings->survey.callees[callee];
        if (part.base + part.new > 0 &&
            pdb_noise_lags(&workings->noise.functions[function], part, changed, 2 * CLEAR * CLEAR))
            pdb_pair_add(&lagging, part);
    }
    return !is_minor(lagging, workings->cost[function]);
}

/** The callee that the surveyed function only follows, or 0. */
static pdb_id step_down(const struct search *search, pdb_id function)
{
    const struct pdb_workings *workings = search->workings;
    pdb_id callee = pdb_workings_leader(workings, workings->survey.callees, search->direction);
    struct pdb_pair part = workings->survey.callees[callee];
    if (callee == function || search->scores[callee] < CLEAR - 1 ||
        change_of(search, workings->cost[callee]) < change_of(search, part) / 2)
        return 0;
    return rest_lags(search, function, part, 0) || some_callees_lag(search, function, part) ? callee : 0;
}

/** The caller that the surveyed function only follows, or 0. */
static pdb_id step_up(const struct search *search, pdb_id function)
{
    const struct pdb_workings *workings = search->workings;
    const struct pdb_survey *survey = &workings->survey;
    pdb_id best = 0;
    for (pdb_id caller = 1; caller < workings->function_count; caller++) {
        struct pdb_pair part = survey->above[caller];
        if (search->scores[caller] < CLEAR || pdb_workings_compare(workings, caller, function) > 0 ||
            change_of(search, part) < change_of(search, workings->cost[function]) / 2)
            continue;
        bool holds_it = is_minor(pdb_pair_less(workings->cost[function], part), workings->cost[function]) ||
                        rest_lags(search, function, part, 0);
        if (holds_it && !rest_lags(search, caller, part, 0) &&
            (!best || pdb_workings_compare(workings, caller, best) < 0))
            best = caller;
    }
    if (best)
        return best;
    /* A function that costs more for one caller alone is merely called more. */
    pdb_id caller = pdb_workings_leader(workings, survey->callers, search->direction);
    struct pdb_pair part = survey->callers[caller];
    bool holds_it = change_of(search, part) > 0.8 * change_of(search, workings->cost[function]);
    return holds_it && search->scores[caller] >= CLEAR && rest_lags(search, function, part, CLEAR * CLEAR) ? caller : 0;
}

/** Leaves the result surveyed. Steps are limited, as recursion can lead them in a circle. */
static pdb_id find_start(const struct search *search, pdb_id witness)
{
    static pdb_id (*const moves[])(const struct search *, pdb_id) = {step_down, step_up};
    pdb_id at = witness, next;
    pdb_workings_survey(search->workings, at);
    for (size_t i = 0; i < PDB_COUNT_OF(moves); i++)
        for (int steps = 0; steps < MAX_STEPS && (next = moves[i](search, at)); steps++) {
            at = next;
            pdb_workings_survey(search->workings, at);
        }
    return at;
}

/** Whether the surveyed function has only taken a call over from another, or handed one over. */
static bool has_traded_call(const struct search *search, pdb_id function, pdb_id callee)
{
    const struct pdb_workings *workings = search->workings;
    struct pdb_pair part = workings->survey.callees[callee], all = workings->cost[callee];
    double change = change_of(search, part);
    if (callee == function || fabs(pdb_pair_tilt(part)) < 0.95 ||
        change < 0.7 * change_of(search, workings->cost[function]))
        return false;
    struct pdb_pair elsewhere = pdb_pair_less(all, part);
    return change_of(search, all) < change / 3 &&
           -search->direction * pdb_workings_score(workings, callee, elsewhere) > CLEAR;
}

static void take_out(struct search *search, pdb_id function, bool *is_explained)
{
    struct pdb_workings *workings = search->workings;
    memcpy(search->before, workings->cost, workings->function_count * sizeof *search->before);
    for (size_t id = 1; id < workings->call_count; id++) {
        is_explained[id] |= workings->calls[id].function == function || is_explained[workings->calls[id].parent];
        if (is_explained[id])
            workings->own[id] = (struct pdb_pair){0};
    }
    pdb_workings_resum(workings);
}

static double shared_change(const struct search *search, pdb_id function)
{
    return change_of(search, pdb_pair_less(search->before[function], search->workings->cost[function]));
}

static int compare_related(const void *left, const void *right, void *context)
{
    const struct search *search = context;
    pdb_id a = *(const pdb_id *)left, b = *(const pdb_id *)right;
    int order = PDB_COMPARE(shared_change(search, b), shared_change(search, a));
    return order ? order : pdb_workings_compare(search->workings, a, b);
}

/** Once the cause has been taken out: rescores the functions that shared its stacks, and lists those that followed. */
static struct pdb_error *find_related(struct search *search, struct pdb_regress_cause *cause)
{
    struct pdb_workings *workings = search->workings;
    double change = shared_change(search, cause->function);
    for (pdb_id function = 1; function < workings->function_count; function++) {
        struct pdb_pair left = workings->cost[function];
        if (left.base == search->before[function].base && left.new == search->before[function].new)
            continue;
        bool stood_out = search->scores[function] >= CLEAR;
        bool is_next_to_it = fmax(change_of(search, workings->survey.callers[function]),
                                  change_of(search, workings->survey.callees[function])) > change / 4;
        rescore(search, function);
        if (function != cause->function && (stood_out || is_next_to_it) &&
            shared_change(search, function) > change / 20 &&
            !pdb_workings_is_significant(workings, function, search->scores[function]))
            PDB_TRY(PDB_VEC_PUSH(workings->arena, &cause->related, function));
    }
    PDB_SORT(cause->related.items, cause->related.len, compare_related, search);
    cause->related.len = PDB_MIN(cause->related.len, MAX_RELATED);
    return NULL;
}

static struct pdb_error *explain(struct search *search, pdb_id witness, bool *is_explained, pdb_causes *out)
{
    struct pdb_workings *workings = search->workings;
    pdb_id function = find_start(search, witness);
    struct pdb_regress_cause cause = {
        .verdict = search->direction > 0 ? PDB_SLOWER : PDB_FASTER,
        .function = function,
        .witness = witness,
        .callee = pdb_workings_leader(workings, workings->survey.callees, search->direction),
        .cost = search->whole[function],
        .score = search->scores[witness],
    };
    if (has_traded_call(search, function, cause.callee))
        cause.verdict = PDB_MOVED;
    take_out(search, function, is_explained);
    PDB_TRY(find_related(search, &cause));
    /* A traded call is reported where it went. */
    return cause.verdict == PDB_MOVED && search->direction < 0 ? NULL : PDB_VEC_PUSH(workings->arena, out, cause);
}

struct pdb_error *pdb_causes_find(struct pdb_workings *workings, int direction, double scale, bool *is_explained,
                                  pdb_causes *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = workings->arena->limit};
    struct search search = {.workings = workings, .direction = direction, .scale = scale};
    struct pdb_pair *own;
    PDB_TRY(PDB_COPY(&scratch, workings->own, workings->call_count, &own));
    PDB_TRY(PDB_COPY(&scratch, workings->cost, workings->function_count, &search.whole));
    PDB_TRY(PDB_NEW(&scratch, workings->function_count, &search.before));
    PDB_TRY(PDB_NEW(&scratch, workings->function_count, &search.scores));
    for (size_t call = 0; call < workings->call_count; call++)
        workings->own[call].base = rint(own[call].base * scale / workings->grain) * workings->grain;
    pdb_workings_resum(workings);
    for (pdb_id function = 1; function < workings->function_count; function++) {
        search.scores[function] = fmax(direction * pdb_workings_score(workings, function, search.whole[function]), 0);
        rescore(&search, function);
    }

    pdb_id witness;
    for (int count = 0; count < MAX_CAUSES && (witness = find_witness(&search)); count++)
        PDB_TRY(explain(&search, witness, is_explained, out));
    memcpy(workings->own, own, workings->call_count * sizeof *own);
    pdb_workings_resum(workings);
    return NULL;
}
