#include "query/regress/detect.h"

#include <math.h>

#include "query/regress/statistics.h"

const char *const pdb_verdict_names[] = {"slower", "faster", "moved", NULL};

enum { GROWTH, SHRINKING, DIRECTIONS };

/** The causes that are found if unchanged costs are multiplied by `scale`. */
struct reading {
    double scale;
    pdb_causes causes;
    size_t counts[DIRECTIONS];
    bool *is_explained[DIRECTIONS];
};

static struct pdb_error *read_at(struct pdb_workings *workings, double scale, struct reading *out)
{
    *out = (struct reading){.scale = scale};
    for (size_t i = 0; i < DIRECTIONS; i++) {
        size_t before = out->causes.len;
        PDB_TRY(PDB_NEW(workings->arena, workings->call_count, &out->is_explained[i]));
        PDB_TRY(pdb_causes_find(workings, i == GROWTH ? 1 : -1, scale, out->is_explained[i], &out->causes));
        out->counts[i] = out->causes.len - before;
    }
    return NULL;
}

/** How the cost outside some causes has changed; 0 if there is next to none. */
static double scale_outside(const struct pdb_workings *workings, const bool *first, const bool *second)
{
    struct pdb_pair rest = {0};
    for (size_t call = 0; call < workings->call_count; call++)
        if (!first[call] && !second[call])
            pdb_pair_add(&rest, workings->own[call]);
    return rest.base > 0.01 * workings->cost[0].base ? rest.new / rest.base : 0;
}

/** The scale of a share whose absolute cost has stayed, if the load has. */
static double scale_by_totals(const pdb_observations sides[PDB_SIDES])
{
    double totals[PDB_SIDES] = {0}, efforts[PDB_SIDES] = {0};
    for (size_t s = 0; s < PDB_SIDES; s++)
        for (size_t i = 0; i < sides[s].len; i++) {
            totals[s] += sides[s].items[i]->total;
            efforts[s] += sides[s].items[i]->effort;
        }
    return totals[PDB_BEFORE] / efforts[PDB_BEFORE] / (totals[PDB_AFTER] / efforts[PDB_AFTER]);
}

/* When one share rises all others fall. Either the rises are real, or the falls, or both against the rest. The reading
 * with the fewest causes wins, and agreeing best with the absolute totals is worth a cause and a half. */
static struct pdb_error *settle_shares(struct pdb_workings *workings, double by_totals, struct reading *best)
{
    const bool *grown = best->is_explained[GROWTH], *shrunk = best->is_explained[SHRINKING];
    const double scales[] = {scale_outside(workings, grown, grown), scale_outside(workings, shrunk, shrunk),
                             scale_outside(workings, grown, shrunk)};
    size_t nearest = 0;
    for (size_t i = 1; i < PDB_COUNT_OF(scales); i++)
        if (fabs(log(scales[i] / by_totals)) < fabs(log(scales[nearest] / by_totals)))
            nearest = i;
    double least = INFINITY;
    for (size_t i = 0; i < PDB_COUNT_OF(scales); i++) {
        struct reading reading;
        if (scales[i] == 0)
            continue;
        PDB_TRY(read_at(workings, scales[i], &reading));
        double price = (double)reading.causes.len + (i == nearest ? 0 : 1.5);
        if (price < least) {
            least = price;
            *best = reading;
        }
    }
    return NULL;
}

static int compare_causes(const void *left, const void *right, void *workings)
{
    const struct pdb_regress_cause *a = left, *b = right;
    int order = PDB_COMPARE(a->verdict, b->verdict);
    order = order ? order : PDB_COMPARE(fabs(pdb_growth(b->cost)), fabs(pdb_growth(a->cost)));
    return order ? order : pdb_workings_compare(workings, a->function, b->function);
}

/** A function that was renamed and has changed too is one finding, with its old name among the related. */
static struct pdb_error *add_move(struct pdb_arena *arena, const struct pdb_regress_cause *move, pdb_causes *causes)
{
    for (struct pdb_regress_cause *cause = causes->items; cause < causes->items + causes->len; cause++) {
        if (cause->function != move->function)
            continue;
        for (size_t i = 0; i < move->related.len; i++)
            PDB_TRY(PDB_VEC_PUSH(arena, &cause->related, move->related.items[i]));
        return NULL;
    }
    return PDB_VEC_PUSH(arena, causes, *move);
}

static struct pdb_error *conclude(const struct pdb_workings *workings, struct pdb_arena *arena, pdb_causes *causes)
{
    PDB_TRY(PDB_VEC_CLONE(arena, causes));
    for (struct pdb_regress_cause *cause = causes->items; cause < causes->items + causes->len; cause++) {
        PDB_TRY(PDB_VEC_CLONE(arena, &cause->related));
        double freedom = workings->noise.functions[cause->witness].freedom;
        double bound = pdb_student_bound(workings->rules.alpha / (double)workings->noise.testable, freedom);
        cause->p = pdb_workings_p(workings, cause->witness, cause->score);
        cause->margin = bound * fabs(pdb_growth(cause->cost) / cause->score);
        cause->noise = workings->noise.functions[cause->function];
    }
    PDB_SORT(causes->items, causes->len, compare_causes, workings);
    return NULL;
}

struct pdb_error *pdb_detect(struct pdb_arena *arena, const struct pdb_evidence *evidence,
                             const pdb_observations sides[PDB_SIDES], struct pdb_rules rules, struct pdb_detection *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = arena->limit};
    struct pdb_workings workings;
    PDB_TRY(pdb_workings_init(&workings, &scratch, evidence, sides, rules));
    const struct pdb_noise_model *noise = &workings.noise;
    *out = (struct pdb_detection){noise->doubt, noise->testable,
                                  .runs = {noise->runs[PDB_BEFORE], noise->runs[PDB_AFTER]}};
    if (out->doubt)
        return NULL;

    pdb_causes moves = {0};
    struct reading reading;
    PDB_TRY(PDB_NEW(arena, workings.function_count, &out->new_names));
    PDB_TRY(pdb_moves_find(&workings, out->new_names, &moves));
    PDB_TRY(read_at(&workings, 1, &reading));
    if (evidence->is_share && reading.counts[GROWTH] && reading.counts[SHRINKING])
        PDB_TRY(settle_shares(&workings, scale_by_totals(sides), &reading));
    out->causes = reading.causes;
    for (size_t i = 0; i < moves.len; i++)
        PDB_TRY(add_move(&scratch, &moves.items[i], &out->causes));
    return conclude(&workings, arena, &out->causes);
}
