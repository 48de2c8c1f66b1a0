#include "query/regress/workings.h"

#include <math.h>

#include "query/regress/statistics.h"

static double *side_of(struct pdb_pair *pair, size_t side)
{
    return side == PDB_BEFORE ? &pair->base : &pair->new;
}

static void add_costs(struct pdb_workings *workings, const pdb_observations sides[PDB_SIDES])
{
    double total = 0;
    for (size_t s = 0; s < PDB_SIDES; s++)
        for (size_t i = 0; i < sides[s].len; i++) {
            const pdb_amounts *calls = &sides[s].items[i]->calls;
            total += sides[s].items[i]->total / workings->noise.denominators[s];
            for (size_t k = 0; k < calls->len; k++)
                *side_of(&workings->own[calls->items[k].id], s) += calls->items[k].value;
        }
    workings->grain = ldexp(1, ilogb(total * 1.1) - 48);
    for (size_t call = 0; call < workings->call_count; call++)
        for (size_t s = 0; s < PDB_SIDES; s++) {
            double *own = side_of(&workings->own[call], s);
            *own = rint(*own / workings->noise.denominators[s] / workings->grain) * workings->grain;
        }
}

struct pdb_error *pdb_workings_init(struct pdb_workings *workings, struct pdb_arena *arena,
                                    const struct pdb_evidence *evidence, const pdb_observations sides[PDB_SIDES],
                                    struct pdb_rules rules)
{
    size_t calls = evidence->calls.len, functions = evidence->names.keys.len;
    *workings = (struct pdb_workings){arena, evidence, rules, .function_count = functions, .call_count = calls};
    PDB_TRY(pdb_noise_estimate(arena, evidence, sides, &workings->noise));
    if (workings->noise.doubt)
        return NULL;
    PDB_TRY(PDB_COPY(arena, evidence->calls.items, calls, &workings->calls));
    PDB_TRY(PDB_NEW(arena, calls, &workings->own));
    PDB_TRY(PDB_NEW(arena, calls, &workings->callers));
    PDB_TRY(PDB_NEW(arena, calls, &workings->is_outermost));
    PDB_TRY(PDB_NEW(arena, calls, &workings->cum));
    PDB_TRY(PDB_NEW(arena, calls, &workings->scratch));
    PDB_TRY(PDB_NEW(arena, functions, &workings->cost));
    PDB_TRY(PDB_NEW(arena, functions, &workings->depths));
    PDB_TRY(PDB_NEW(arena, functions, &workings->survey.callers));
    PDB_TRY(PDB_NEW(arena, functions, &workings->survey.above));
    PDB_TRY(PDB_NEW(arena, functions, &workings->survey.callees));
    add_costs(workings, sides);
    return pdb_workings_relink(workings);
}

struct pdb_error *pdb_workings_relink(struct pdb_workings *workings)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_call *calls = workings->calls;
    uint32_t *depths;
    PDB_TRY(PDB_NEW(&scratch, workings->call_count, &depths));
    PDB_TRY(pdb_calls_mark_outermost(calls, workings->call_count, workings->function_count, workings->is_outermost));
    pdb_workings_resum(workings);
    memset(workings->depths, 0xff, workings->function_count * sizeof *workings->depths);
    for (size_t id = 1; id < workings->call_count; id++) {
        pdb_id parent = calls[id].parent, function = calls[id].function;
        workings->callers[id] =
            calls[parent].function == PDB_NO_ID ? workings->callers[parent] : calls[parent].function;
        depths[id] = depths[parent] + 1;
        if (function != PDB_NO_ID && workings->cum[id].base + workings->cum[id].new > 0)
            workings->depths[function] = PDB_MIN(workings->depths[function], depths[id]);
    }
    return NULL;
}

void pdb_workings_resum(struct pdb_workings *workings)
{
    memcpy(workings->cum, workings->own, workings->call_count * sizeof *workings->cum);
    memset(workings->cost, 0, workings->function_count * sizeof *workings->cost);
    for (size_t id = workings->call_count - 1; id > 0; id--) {
        pdb_pair_add(&workings->cum[workings->calls[id].parent], workings->cum[id]);
        if (workings->is_outermost[id])
            pdb_pair_add(&workings->cost[workings->calls[id].function], workings->cum[id]);
    }
    workings->cost[0] = workings->cum[0];
}

void pdb_workings_survey(struct pdb_workings *workings, pdb_id function)
{
    struct pdb_survey *survey = &workings->survey;
    struct pdb_pair *below = workings->scratch; /* The function's cost at or below each call. */
    size_t size = workings->function_count * sizeof(struct pdb_pair);
    memset(survey->callers, 0, size);
    memset(survey->above, 0, size);
    memset(survey->callees, 0, size);
    memset(below, 0, workings->call_count * sizeof *below);
    struct pdb_pair flat = workings->cost[function];
    for (size_t id = workings->call_count - 1; id > 0; id--) {
        struct pdb_call call = workings->calls[id];
        if (call.function == function) {
            below[id] = workings->cum[id];
            if (workings->is_outermost[id])
                pdb_pair_add(&survey->callers[workings->callers[id]], below[id]);
        } else if (call.function != PDB_NO_ID) {
            if (workings->is_outermost[id])
                pdb_pair_add(&survey->above[call.function], below[id]);
            if (workings->callers[id] == function) {
                struct pdb_pair part = pdb_pair_less(workings->cum[id], below[id]);
                pdb_pair_add(&survey->callees[call.function], part);
                flat = pdb_pair_less(flat, part);
            }
        }
        pdb_pair_add(&below[call.parent], below[id]);
    }
    survey->callees[function] = flat;
}

double pdb_workings_score(const struct pdb_workings *workings, pdb_id function, struct pdb_pair cost)
{
    return pdb_noise_score(&workings->noise.functions[function], cost);
}

double pdb_workings_p(const struct pdb_workings *workings, pdb_id function, double score)
{
    return fmin(pdb_student_tail(score, workings->noise.functions[function].freedom) * (double)workings->noise.testable,
                1);
}

bool pdb_workings_is_significant(const struct pdb_workings *workings, pdb_id function, double score)
{
    return fabs(score) > 1 && workings->noise.functions[function].is_testable &&
           pdb_workings_p(workings, function, score) < workings->rules.alpha;
}

pdb_id pdb_workings_leader(const struct pdb_workings *workings, const struct pdb_pair *parts, int direction)
{
    pdb_id leader = 0;
    double most = 0;
    for (pdb_id function = 1; function < workings->function_count; function++) {
        double growth = direction * pdb_growth(parts[function]);
        if (growth > most || (leader && growth == most && pdb_workings_compare(workings, function, leader) < 0)) {
            leader = function;
            most = growth;
        }
    }
    return leader;
}

int pdb_workings_compare(const struct pdb_workings *workings, pdb_id a, pdb_id b)
{
    const struct pdb_str *names = workings->evidence->names.keys.items;
    int order = PDB_COMPARE(workings->depths[a], workings->depths[b]);
    return order ? order : pdb_str_compare(names[a], names[b]);
}
