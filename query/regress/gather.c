#include "query/regress/gather.h"

#include <math.h>

#include "base/units.h"
#include "query/compare/generated.h"

enum { MAX_SINGLE_PROFILES = 256, MAX_BATCHES = 64, BATCHES_OF_A_RUN = 4 };

int64_t pdb_step_for_evidence(const struct pdb_extent *extent)
{
    int64_t limit = PDB_MAX(MAX_BATCHES, BATCHES_OF_A_RUN * (int64_t)extent->runs.len);
    if (extent->whole.coverage.profiles <= PDB_MAX(MAX_SINGLE_PROFILES, 2 * limit))
        return PDB_EACH_PROFILE;
    int64_t step = pdb_step_for(extent->runs.items, extent->runs.len, limit);
    /* Profiles that were all given about the same time cannot be batched by it. */
    return step == PDB_SECOND ? PDB_EACH_PROFILE : step;
}

static struct pdb_error *descend(struct pdb_evidence *evidence, struct pdb_gathered *source, pdb_id location,
                                 pdb_id *call)
{
    struct pdb_steps steps;
    PDB_TRY(pdb_node_table_steps(&source->nodes, location, &steps));
    while (source->functions.len < source->nodes.nodes.len) {
        struct pdb_str name = source->nodes.nodes.items[source->functions.len].label;
        pdb_id function;
        PDB_TRY(pdb_name_without_generated_tail(evidence->arena, name, &name));
        PDB_TRY(pdb_intern_str(evidence->arena, &evidence->names, name, &function));
        PDB_TRY(PDB_VEC_PUSH(evidence->arena, &source->functions, function));
    }
    for (size_t i = 0; i < steps.len; i++)
        PDB_TRY(
            pdb_evidence_call(evidence, (struct pdb_call){*call, source->functions.items[steps.items[i].node]}, call));
    return NULL;
}

/** The sampling period in the metric's terms, or else one of what it counts. 0 if neither applies. */
static double stated_quantum(const struct pdb_header *header, const struct pdb_metric *metric)
{
    const struct pdb_unit *ours = pdb_unit_find(metric->unit), *theirs = pdb_unit_find(header->period_unit);
    double one = pdb_sum_to_double(1, -metric->exponent);
    if (ours && theirs && ours->family == theirs->family)
        return one * (double)header->period * (double)theirs->size / (double)ours->size;
    return ours ? 0 : one;
}

static void describe_cells(const struct pdb_scale *scale, pdb_sum factor, struct pdb_gathered *source)
{
    /* A level is compared as that of one process, so that more hosts are no regression. */
    enum pdb_per per = scale->per == PDB_PER_ABSOLUTE ? PDB_PER_PROFILE : scale->per;
    struct pdb_coverage whole = source->cells.extent.whole.coverage;
    enum pdb_per effort = whole.work ? PDB_PER_WORK : whole.duration > 0 ? PDB_PER_SECOND : PDB_PER_PROFILE;
    for (size_t i = 0; i < source->cells.list.len; i++) {
        const struct pdb_cell *cell = &source->cells.list.items[i];
        struct pdb_coverage coverage = cell->coverage;
        coverage.total *= factor;
        source->observations[i] = (struct pdb_observation){.run = cell->run,
                                                           .profiles = (double)coverage.profiles,
                                                           .denominator = pdb_denominator(per, coverage),
                                                           .total = (double)coverage.total,
                                                           .effort = pdb_denominator(effort, coverage)};
    }
}

static struct pdb_error *add_samples(struct pdb_evidence *evidence, struct pdb_gathered *source, const pdb_id *calls,
                                     double *smallest)
{
    const struct pdb_cells *cells = &source->cells;
    const struct pdb_samples *samples = &cells->loaded.profile->samples;
    pdb_id *places; /* By call: where it last went in a cell's list. A cell's samples mostly come together. */
    PDB_TRY(PDB_NEW(evidence->arena, evidence->calls.len, &places));
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        struct pdb_amount own = {calls[key.scope], (double)pdb_samples_row(samples, i)[cells->loaded.metric]};
        if (own.value > 0 && own.value < *smallest)
            *smallest = own.value;
        pdb_amounts *amounts = &source->observations[cells->of_label_set[key.label_set]].calls;
        if (places[own.id] < amounts->len && amounts->items[places[own.id]].id == own.id) {
            amounts->items[places[own.id]].value += own.value;
            continue;
        }
        places[own.id] = (pdb_id)amounts->len;
        PDB_TRY(PDB_VEC_PUSH(evidence->arena, amounts, own));
    }
    return NULL;
}

struct pdb_error *pdb_gather(struct pdb_context *context, const struct pdb_scale *scale, pdb_sum factor,
                             struct pdb_evidence *evidence, struct pdb_gathered *source)
{
    const struct pdb_profile *profile = source->cells.loaded.profile;
    const struct pdb_catalog *catalog = &profile->catalog;
    if (scale->metric.has_negative)
        return pdb_error_new(PDB_UNSUPPORTED,
                             "these profiles have negative values: give measurements, not differences");
    if (scale->per == PDB_PER_ABSOLUTE && !scale->metric.is_level)
        return pdb_error_new(PDB_USAGE, "--per absolute is for levels: sums of unequal sets cannot be tested");

    pdb_id *calls;
    PDB_TRY(pdb_node_table_init(&source->nodes, context->arena, catalog,
                                pdb_request_options(context->request, &pdb_node_group)));
    PDB_TRY(PDB_NEW(context->arena, catalog->scopes.len, &calls));
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        calls[id] = calls[catalog->scopes.items[id].parent];
        PDB_TRY(descend(evidence, source, catalog->scopes.items[id].location, &calls[id]));
    }

    double quantum = stated_quantum(&profile->header, &scale->metric);
    if (source->cells.smallest)
        quantum = fmin(quantum, (double)(source->cells.smallest * factor));
    PDB_TRY(PDB_NEW(context->arena, source->cells.list.len, &source->observations));
    describe_cells(scale, factor, source);
    PDB_TRY(add_samples(evidence, source, calls, &quantum));
    pdb_arena_discard(context->arena, calls, catalog->scopes.len * sizeof *calls);
    evidence->quantum = fmax(evidence->quantum, quantum);
    evidence->is_share = scale->per == PDB_PER_TOTAL;
    evidence->is_level = scale->metric.is_level;
    return pdb_evidence_sum(evidence, context->arena, source->observations, source->cells.list.len);
}

struct pdb_error *pdb_window_observations(struct pdb_arena *arena, const struct pdb_window_cells *window,
                                          pdb_observations *out)
{
    *out = (pdb_observations){0};
    for (size_t i = 0; i < window->cells.len; i++) {
        const struct pdb_observation *observation = &window->source->observations[window->cells.items[i]];
        if (observation->denominator > 0)
            PDB_TRY(PDB_VEC_PUSH(arena, out, observation));
    }
    return NULL;
}
