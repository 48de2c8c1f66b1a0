/* Which values of a label hold a change. A series label divides the profiles, so each value has its own denominator; a
 * sample label divides the cost within them, so all values share one. */
#include <math.h>

#include "query/regress/finding.h"

enum { MAX_VALUES = 16, CLEAR = 3 };

struct share {
    struct pdb_pair cost, denominator;
};

struct placer {
    const struct pdb_trial *trial;
    const struct pdb_regress_cause *cause;
    double *const *costs;
    struct pdb_arena *scratch;

    /* For the label at hand. */
    struct pdb_str key;
    bool is_of_series;
    struct pdb_str_interner values;
    PDB_VEC(struct share) shares;
    struct share whole;
};

static struct pdb_error *add(struct placer *placer, struct pdb_labels labels, size_t side, double cost,
                             double denominator)
{
    struct pdb_pair on_side = {side == PDB_BEFORE, side == PDB_AFTER};
    pdb_id id;
    PDB_TRY(pdb_intern_str(placer->scratch, &placer->values, pdb_labels_text(labels, placer->key), &id));
    PDB_TRY(PDB_VEC_RESIZE(placer->scratch, &placer->shares, placer->values.keys.len));
    struct share *sums[] = {&placer->shares.items[id], &placer->whole};
    for (size_t i = 0; i < PDB_COUNT_OF(sums); i++) {
        pdb_pair_add(&sums[i]->cost, (struct pdb_pair){cost * on_side.base, cost * on_side.new});
        pdb_pair_add(&sums[i]->denominator, (struct pdb_pair){denominator * on_side.base, denominator * on_side.new});
    }
    return NULL;
}

static struct pdb_error *add_side(struct placer *placer, size_t side)
{
    const struct pdb_window_cells *window = &placer->trial->sides[side];
    const struct pdb_cells *cells = &window->source->cells;
    const struct pdb_catalog *catalog = &cells->loaded.profile->catalog;
    bool *is_in_window;
    PDB_TRY(PDB_NEW(placer->scratch, cells->list.len, &is_in_window));
    for (size_t i = 0; i < window->cells.len; i++) {
        pdb_id cell = window->cells.items[i];
        is_in_window[cell] = true;
        PDB_TRY(add(placer, cells->list.items[cell].labels, side, 0, window->source->observations[cell].denominator));
    }
    for (size_t id = 1; id < catalog->label_sets.len; id++) {
        pdb_id cell = cells->of_label_set[id];
        if (is_in_window[cell])
            PDB_TRY(add(placer, placer->is_of_series ? cells->list.items[cell].labels : catalog->label_sets.items[id],
                        side, placer->costs[side][id], 0));
    }
    return NULL;
}

/** A value's part of the function's cost. For a series label, both sides are weighted by its part of NEW. */
static struct pdb_pair part_of(const struct placer *placer, struct share share)
{
    struct pdb_pair all = placer->whole.denominator;
    if (!placer->is_of_series)
        return (struct pdb_pair){share.cost.base / all.base, share.cost.new / all.new};
    struct share base = share.denominator.base > 0 ? share : placer->whole;
    return (struct pdb_pair){base.cost.base / base.denominator.base * share.denominator.new / all.new,
                             share.cost.new / all.new};
}

/** The noise of a part that some of the runs hold. */
static struct pdb_noise noise_of(const struct placer *placer, double fraction)
{
    struct pdb_noise noise = placer->cause->noise;
    for (size_t s = 0; s < PDB_SIDES && placer->is_of_series; s++)
        noise.sides[s].square /= fraction;
    return noise;
}

/** The value whose change is clearest, or PDB_NOWHERE if none is clear. */
static size_t find_leader(const struct placer *placer, double sign)
{
    size_t leader = PDB_NOWHERE;
    double most = CLEAR;
    for (size_t i = 0; i < placer->shares.len; i++) {
        struct share share = placer->shares.items[i];
        if (placer->is_of_series && share.denominator.new == 0)
            continue;
        struct pdb_noise noise = noise_of(placer, share.denominator.new / placer->whole.denominator.new);
        double score = sign * pdb_noise_score(&noise, part_of(placer, share));
        if (score > most) {
            most = score;
            leader = i;
        }
    }
    return leader;
}

static struct pdb_error *judge_label(const struct placer *placer, struct pdb_finding *finding)
{
    struct pdb_arena *arena = placer->trial->context->arena;
    double sign = pdb_growth(finding->cost) > 0 ? 1 : -1, runs_holding = 0;
    size_t leader = find_leader(placer, sign);
    if (leader == PDB_NOWHERE)
        return NULL;
    struct pdb_pair lead = part_of(placer, placer->shares.items[leader]), held = {0}, rest = {0};
    struct pdb_where where = {.key = placer->key};
    size_t others = 0;
    for (size_t i = 0; i < placer->shares.len; i++) {
        struct share share = placer->shares.items[i];
        struct pdb_pair part = part_of(placer, share);
        struct pdb_str value;
        bool holds = sign * pdb_pair_tilt(part) > sign * pdb_pair_tilt(lead) / 2 &&
                     sign * pdb_growth(part) > sign * pdb_growth(lead) / 10;
        pdb_pair_add(holds ? &held : &rest, part);
        others += !holds && placer->values.keys.items[i].len && (!placer->is_of_series || share.denominator.new > 0);
        if (!holds)
            continue;
        runs_holding += share.denominator.new / placer->whole.denominator.new;
        PDB_TRY(pdb_str_copy(arena, placer->values.keys.items[i], &value));
        PDB_TRY(PDB_VEC_PUSH(arena, &where.values, value));
    }
    /* The others must clearly lack the change: by more than picking the highest of them would give by chance. */
    struct pdb_noise noise = noise_of(placer, fmax(fmin(runs_holding, 1 - runs_holding), 0.1));
    bool is_confined = (!placer->is_of_series && rest.base + rest.new < 0.02 * (held.base + held.new)) ||
                       pdb_noise_lags(&noise, rest, held, CLEAR * CLEAR + (double)placer->shares.len / 2);
    pdb_strs_sort_unique(&where.values);
    bool is_telling =
        others > 0 && where.values.len > 0 && where.values.len <= MAX_VALUES && where.values.items[0].len > 0;
    return is_confined && is_telling ? PDB_VEC_PUSH(arena, &finding->where, where) : NULL;
}

struct pdb_error *pdb_finding_place(const struct pdb_trial *trial, const struct pdb_regress_cause *cause,
                                    double *const costs[PDB_SIDES], struct pdb_finding *finding)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_cells *cells = &trial->sides[PDB_AFTER].source->cells;
    pdb_strs series_keys = {0}, keys = cells->label_keys;
    PDB_TRY(PDB_VEC_CLONE(&scratch, &keys));
    for (size_t run = 0; run < cells->extent.runs.len; run++)
        for (size_t i = 0; i < cells->extent.runs.items[run].labels.len; i++) {
            PDB_TRY(PDB_VEC_PUSH(&scratch, &series_keys, cells->extent.runs.items[run].labels.items[i].key));
            PDB_TRY(PDB_VEC_PUSH(&scratch, &keys, cells->extent.runs.items[run].labels.items[i].key));
        }
    pdb_strs_sort_unique(&series_keys);
    pdb_strs_sort_unique(&keys);
    for (size_t i = 0; i < keys.len; i++) {
        struct placer placer = {
            trial,    cause,         costs,
            &scratch, keys.items[i], .is_of_series = pdb_strs_find(&series_keys, keys.items[i]) != PDB_NOWHERE};
        for (size_t side = 0; side < PDB_SIDES; side++)
            PDB_TRY(add_side(&placer, side));
        PDB_TRY(judge_label(&placer, finding));
    }
    return NULL;
}
