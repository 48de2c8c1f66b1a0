#include "query/regress/evidence.h"

struct pdb_error *pdb_evidence_init(struct pdb_evidence *evidence, struct pdb_arena *arena)
{
    pdb_id root;
    *evidence = (struct pdb_evidence){.arena = arena, .quantum = 1};
    PDB_TRY(pdb_intern_str(arena, &evidence->names, PDB_STR(""), &root));
    return pdb_evidence_call(evidence, (struct pdb_call){PDB_NO_ID, root}, &root);
}

struct pdb_error *pdb_evidence_call(struct pdb_evidence *evidence, struct pdb_call call, pdb_id *out)
{
    PDB_TRY(pdb_intern_int(evidence->arena, &evidence->call_keys, pdb_id_pair(call.parent, call.function), out));
    return *out < evidence->calls.len ? NULL : PDB_VEC_PUSH(evidence->arena, &evidence->calls, call);
}

/* Everything is zero again after each observation. */
struct summer {
    const struct pdb_call *calls;
    bool *is_outermost, *is_touched;
    double *call_sums, *function_sums;
    pdb_id *touched; /* Filled from the end, so that children come before their parents. */
    pdb_id *path, *functions;
};

static struct pdb_error *sum_one(const struct summer *summer, size_t call_count, struct pdb_arena *arena,
                                 struct pdb_observation *observation)
{
    size_t first = call_count, function_count = 0;
    for (size_t i = 0; i < observation->calls.len; i++) {
        struct pdb_amount own = observation->calls.items[i];
        size_t length = 0;
        for (pdb_id at = own.id; at && !summer->is_touched[at]; at = summer->calls[at].parent) {
            summer->is_touched[at] = true;
            summer->path[length++] = at;
        }
        while (length > 0)
            summer->touched[--first] = summer->path[--length];
        summer->call_sums[own.id] += own.value;
    }
    for (; first < call_count; first++) {
        pdb_id at = summer->touched[first], function = summer->calls[at].function;
        double cum = summer->call_sums[at];
        summer->call_sums[summer->calls[at].parent] += cum;
        summer->call_sums[at] = 0;
        summer->is_touched[at] = false;
        if (!summer->is_outermost[at] || cum == 0)
            continue;
        if (summer->function_sums[function] == 0)
            summer->functions[function_count++] = function;
        summer->function_sums[function] += cum;
    }
    PDB_TRY(PDB_VEC_RESIZE(arena, &observation->functions, function_count));
    for (size_t i = 0; i < function_count; i++) {
        pdb_id function = summer->functions[i];
        observation->functions.items[i] = (struct pdb_amount){function, summer->function_sums[function]};
        summer->function_sums[function] = 0;
    }
    return NULL;
}

struct pdb_error *pdb_evidence_sum(const struct pdb_evidence *evidence, struct pdb_arena *arena,
                                   struct pdb_observation *observations, size_t count)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    size_t calls = evidence->calls.len, functions = evidence->names.keys.len;
    struct summer summer = {.calls = evidence->calls.items};
    PDB_TRY(PDB_NEW(&scratch, calls, &summer.is_outermost));
    PDB_TRY(PDB_NEW(&scratch, calls, &summer.is_touched));
    PDB_TRY(PDB_NEW(&scratch, calls, &summer.call_sums));
    PDB_TRY(PDB_NEW(&scratch, calls, &summer.touched));
    PDB_TRY(PDB_NEW(&scratch, calls, &summer.path));
    PDB_TRY(PDB_NEW(&scratch, functions, &summer.function_sums));
    PDB_TRY(PDB_NEW(&scratch, functions, &summer.functions));
    PDB_TRY(pdb_calls_mark_outermost(summer.calls, calls, functions, summer.is_outermost));
    for (size_t i = 0; i < count; i++)
        PDB_TRY(sum_one(&summer, calls, arena, &observations[i]));
    return NULL;
}
