/* Cost that only changed its name. A gain beside a loss is not enough, as that may be two real changes: the shape of
 * the tree must have changed too. The tree is rewritten, and no cost is taken out, so that a regression below a renamed
 * function is still found. */
#include <math.h>

#include "query/compare/generated.h"
#include "query/regress/detect.h"

enum { CLEAR = 3, NESTING = 2, MAX_MOVES = 1000, MAX_RELATED = 20, MAX_RENAMED_GROWTH = 4 };

struct mover {
    struct pdb_workings *workings;
    pdb_causes *moves;
    /* By function. */
    pdb_id *new_names, *families;
    pdb_id *move_of;           /* The index of the move that holds it, plus one. */
    bool *is_new_caller;       /* Of the function at hand, on the side where that costs more. */
    struct pdb_pair *siblings; /* What those callers spend in other calls. */

    pdb_id function;
    int direction;          /* Of its change. */
    struct pdb_pair gained; /* Its cost under those callers. */
    struct pdb_pair flat;   /* Of those callers. */
};

/** Whether a cost is all but absent on the base (1) or on the new side (-1). */
static bool is_one_sided(struct pdb_pair cost, int direction)
{
    return direction * pdb_pair_tilt(cost) > 0.95;
}

static double score_of(const struct mover *mover, struct pdb_pair cost)
{
    return mover->direction * pdb_workings_score(mover->workings, mover->function, cost);
}

/** Notes a move before the tree is rewritten. One just below another move is part of that. */
static struct pdb_error *note_move(struct mover *mover, pdb_id to, const pdb_ids *from)
{
    struct pdb_workings *workings = mover->workings;
    pdb_id index = mover->move_of[to];
    for (size_t i = 0; i < mover->moves->len && !index; i++) {
        pdb_id above = mover->moves->items[i].function;
        if (pdb_growth(workings->survey.above[above]) / pdb_growth(workings->cost[mover->function]) > 0.9 &&
            workings->depths[mover->function] <= workings->depths[above] + NESTING)
            index = (pdb_id)i + 1;
    }
    if (!index) {
        struct pdb_pair cost = workings->cost[to];
        double score = fabs(score_of(mover, workings->cost[mover->function]));
        PDB_TRY(PDB_VEC_PUSH(workings->arena, mover->moves,
                             (struct pdb_regress_cause){PDB_MOVED, to, mover->function, .cost = cost, .score = score}));
        index = (pdb_id)mover->moves->len;
        mover->move_of[to] = index;
    }
    pdb_ids *related = &mover->moves->items[index - 1].related;
    for (size_t i = 0; i <= from->len; i++) {
        pdb_id function = i < from->len ? from->items[i] : to;
        if (function && mover->move_of[function] != index && related->len < MAX_RELATED)
            PDB_TRY(PDB_VEC_PUSH(workings->arena, related, function));
        if (function && (function == to || fabs(pdb_pair_tilt(workings->cost[function])) > 0.95))
            mover->move_of[function] = index;
    }
    return NULL;
}

static struct pdb_error *rename_all(struct mover *mover, pdb_id to, const pdb_ids *from)
{
    struct pdb_workings *workings = mover->workings;
    struct pdb_noise *noise = &workings->noise.functions[to];
    for (size_t i = 0; i < from->len; i++) {
        const struct pdb_noise *other = &workings->noise.functions[from->items[i]];
        mover->new_names[from->items[i]] = to;
        noise->is_testable |= other->is_testable;
        for (size_t s = 0; s < PDB_SIDES; s++)
            noise->sides[s] = (struct pdb_variance){fmax(noise->sides[s].linear, other->sides[s].linear),
                                                    fmax(noise->sides[s].square, other->sides[s].square)};
    }
    for (pdb_id function = 0; function < workings->function_count; function++)
        mover->new_names[function] = mover->new_names[mover->new_names[function]];
    for (struct pdb_call *call = workings->calls; call < workings->calls + workings->call_count; call++)
        if (call->function != PDB_NO_ID)
            call->function = mover->new_names[call->function];
    return pdb_workings_relink(workings);
}

static int compare_outermost_first(const void *a, const void *b, void *workings)
{
    return pdb_workings_compare(workings, *(const pdb_id *)a, *(const pdb_id *)b);
}

/** Closures of one function that have traded their numbers become one. */
static struct pdb_error *try_renumbering(struct mover *mover, bool *is_done)
{
    struct pdb_workings *workings = mover->workings;
    struct pdb_pair own = workings->cost[mover->function], all = {0};
    pdb_ids members = {0}, others = {0};
    pdb_id heir = mover->function;
    bool has_donor = false, has_gone_donor = false;
    for (pdb_id member = 1; member < workings->function_count; member++) {
        struct pdb_pair cost = workings->cost[member];
        if (mover->families[member] != mover->families[mover->function] || cost.base + cost.new == 0)
            continue;
        PDB_TRY(PDB_VEC_PUSH(workings->arena, &members, member));
        pdb_pair_add(&all, cost);
        bool gives = score_of(mover, cost) < -CLEAR;
        has_donor |= gives;
        has_gone_donor |= gives && is_one_sided(cost, -mover->direction);
        heir = pdb_growth(cost) > pdb_growth(workings->cost[heir]) ? member : heir;
    }
    bool is_balanced = fabs(score_of(mover, all)) < CLEAR || fabs(pdb_growth(all)) < fabs(pdb_growth(own)) / 10;
    *is_done = has_donor && (is_balanced || (has_gone_donor && is_one_sided(own, mover->direction)));
    if (!*is_done)
        return NULL;
    PDB_SORT(members.items, members.len, compare_outermost_first, workings);
    for (size_t i = 0; i < members.len; i++)
        if (members.items[i] != heir && fabs(score_of(mover, workings->cost[members.items[i]])) > 1)
            PDB_TRY(PDB_VEC_PUSH(workings->arena, &others, members.items[i]));
    PDB_TRY(note_move(mover, heir, &others));
    return rename_all(mover, heir, &others);
}

/** Finds the callers that call the surveyed function on one side only, and what else they spend. */
static void survey_callers(struct mover *mover)
{
    const struct pdb_workings *workings = mover->workings;
    mover->gained = mover->flat = (struct pdb_pair){0};
    for (pdb_id caller = 0; caller < workings->function_count; caller++) {
        mover->siblings[caller] = (struct pdb_pair){0};
        mover->is_new_caller[caller] = is_one_sided(workings->survey.callers[caller], mover->direction) &&
                                       !is_one_sided(workings->cost[caller], mover->direction);
        if (mover->is_new_caller[caller])
            pdb_pair_add(&mover->gained, workings->survey.callers[caller]);
    }
    for (size_t id = 1; id < workings->call_count; id++) {
        pdb_id function = workings->calls[id].function;
        if (mover->is_new_caller[function == PDB_NO_ID ? workings->callers[id] : function])
            pdb_pair_add(&mover->flat, workings->own[id]);
        if (workings->is_outermost[id] && function != mover->function && mover->is_new_caller[workings->callers[id]])
            pdb_pair_add(&mover->siblings[function], workings->cum[id]);
    }
}

static struct pdb_pair joined(const struct mover *mover, pdb_id other)
{
    struct pdb_pair cost = mover->workings->cost[mover->function];
    pdb_pair_add(&cost, mover->workings->cost[other]);
    return cost;
}

/** Among the siblings that exist only where the function does not, the nearest to it in cost; or 0. */
static pdb_id find_counterpart(const struct mover *mover)
{
    const struct pdb_workings *workings = mover->workings;
    pdb_id best = 0;
    double least = (MAX_RENAMED_GROWTH - 1.0) / (MAX_RENAMED_GROWTH + 1.0);
    if (!is_one_sided(workings->cost[mover->function], mover->direction))
        return 0;
    for (pdb_id other = 1; other < workings->function_count; other++) {
        if (!is_one_sided(mover->siblings[other], -mover->direction) ||
            !is_one_sided(workings->cost[other], -mover->direction))
            continue;
        double tilt = fabs(pdb_pair_tilt(joined(mover, other)));
        if (tilt < least || (best && tilt == least && pdb_workings_compare(workings, other, best) < 0)) {
            least = tilt;
            best = other;
        }
    }
    return best;
}

static struct pdb_error *join(struct mover *mover, pdb_id counterpart)
{
    pdb_id to = mover->direction > 0 ? mover->function : counterpart;
    pdb_id from = mover->direction > 0 ? counterpart : mover->function;
    PDB_TRY(note_move(mover, to, &(pdb_ids){&from, 1, 1}));
    return rename_all(mover, to, &(pdb_ids){&from, 1, 1});
}

/** A helper that was extracted or inlined trades cost with its callers' flat, with callees that it took over from them,
 * and with siblings that it replaced. Those of its calls become part of their callers. */
static struct pdb_error *try_extraction(struct mover *mover, bool *is_done)
{
    struct pdb_workings *workings = mover->workings;
    struct pdb_pair donors = mover->flat, all = mover->gained;
    pdb_ids related = {0};
    for (pdb_id other = 1; other < workings->function_count; other++) {
        struct pdb_pair below = workings->survey.callees[other];
        bool was_replaced = is_one_sided(mover->siblings[other], -mover->direction);
        if (was_replaced || below.base + below.new > 0)
            pdb_pair_add(&donors, mover->siblings[other]);
        if (mover->is_new_caller[other] || (was_replaced && score_of(mover, mover->siblings[other]) < -CLEAR))
            PDB_TRY(PDB_VEC_PUSH(workings->arena, &related, other));
    }
    pdb_pair_add(&all, donors);
    double given = -score_of(mover, donors), net = score_of(mover, all);
    bool has_changed = given <= CLEAR ? net > CLEAR
                                      : net > 0 && pdb_workings_is_significant(workings, mover->function, net) &&
                                            fabs(pdb_growth(all)) > workings->rules.min_change * all.base;
    *is_done = !has_changed;
    if (has_changed)
        return NULL;
    /* Where the data tell neither a move nor a change, nothing is reported. */
    PDB_SORT(related.items, related.len, compare_outermost_first, workings);
    if (given > CLEAR - 1)
        PDB_TRY(note_move(mover, mover->function, &related));
    for (size_t id = 1; id < workings->call_count; id++) {
        pdb_id *function = &workings->calls[id].function;
        if (*function != PDB_NO_ID && mover->is_new_caller[workings->callers[id]] &&
            (*function == mover->function || is_one_sided(workings->cost[*function], -mover->direction)))
            *function = PDB_NO_ID;
    }
    return pdb_workings_relink(workings);
}

static struct pdb_error *try_function(struct mover *mover, pdb_id function)
{
    struct pdb_workings *workings = mover->workings;
    struct pdb_pair cost = workings->cost[function];
    bool is_done;
    mover->function = function;
    mover->direction = pdb_growth(cost) > 0 ? 1 : -1;
    pdb_workings_survey(workings, function);
    PDB_TRY(try_renumbering(mover, &is_done));
    if (is_done)
        return NULL;
    survey_callers(mover);
    if (pdb_growth(mover->gained) / pdb_growth(cost) < 0.5)
        return NULL;

    pdb_id counterpart = find_counterpart(mover);
    struct pdb_pair both = joined(mover, counterpart);
    if (counterpart && (fabs(score_of(mover, both)) < CLEAR || fabs(pdb_pair_tilt(both)) < 0.05))
        return join(mover, counterpart);
    /* Unless they make up for it all, the others are no part of it, and the renamed function has changed as well. */
    PDB_TRY(try_extraction(mover, &is_done));
    return is_done || !counterpart ? NULL : join(mover, counterpart);
}

static bool stands_out(const struct pdb_workings *workings, pdb_id function)
{
    struct pdb_pair cost = workings->cost[function];
    return fabs(pdb_growth(cost)) > workings->rules.min_change * cost.base &&
           pdb_workings_is_significant(workings, function, pdb_workings_score(workings, function, cost));
}

static struct pdb_error *find_families(struct mover *mover)
{
    struct pdb_workings *workings = mover->workings;
    struct pdb_str_interner stems = {0};
    for (pdb_id function = 0; function < workings->function_count; function++) {
        struct pdb_str stem;
        PDB_TRY(pdb_name_without_ordinals(workings->arena, workings->evidence->names.keys.items[function], &stem));
        PDB_TRY(pdb_intern_str(workings->arena, &stems, stem, &mover->families[function]));
    }
    return NULL;
}

/* Growth goes first, so that a move is named for where the cost went; and callers first, since a renamed caller hides
 * that its callees are siblings. */
static struct pdb_error *try_direction(struct mover *mover, int direction)
{
    struct pdb_workings *workings = mover->workings;
    pdb_ids candidates = {0};
    for (pdb_id function = 1; function < workings->function_count; function++)
        if (direction * pdb_growth(workings->cost[function]) > 0 && stands_out(workings, function))
            PDB_TRY(PDB_VEC_PUSH(workings->arena, &candidates, function));
    PDB_SORT(candidates.items, candidates.len, compare_outermost_first, workings);
    if (candidates.len && !mover->families) {
        PDB_TRY(PDB_NEW(workings->arena, workings->function_count, &mover->families));
        PDB_TRY(find_families(mover));
    }
    for (size_t i = 0; i < PDB_MIN(candidates.len, MAX_MOVES); i++)
        if (stands_out(workings, candidates.items[i]))
            PDB_TRY(try_function(mover, candidates.items[i]));
    return NULL;
}

struct pdb_error *pdb_moves_find(struct pdb_workings *workings, pdb_id *new_names, pdb_causes *out)
{
    struct mover mover = {.workings = workings, .moves = out, .new_names = new_names};
    PDB_TRY(PDB_NEW(workings->arena, workings->function_count, &mover.move_of));
    PDB_TRY(PDB_NEW(workings->arena, workings->function_count, &mover.is_new_caller));
    PDB_TRY(PDB_NEW(workings->arena, workings->function_count, &mover.siblings));
    for (pdb_id function = 0; function < workings->function_count; function++)
        new_names[function] = function;
    PDB_TRY(try_direction(&mover, 1));
    return try_direction(&mover, -1);
}
