/* Correction for the cost of instrumentation. A call's probes cost `inner` in the callee and `outer` in the caller.
 * Each method's self time is corrected and clamped at 0 as a whole, as the NetBeans profiler does. The result is then
 * shared out among the method's scopes and samples, so that trees agree with flat profiles to the last digit. */
#include <math.h>

#include "base/units.h"
#include "query/filter/flatten_steps.h"

/** An amount that is handed out in proportion to weights, with nothing left over. */
struct pot {
    pdb_sum amount;
    long double weight;
};

struct scope_time {
    struct pot samples; /* Its weight is the time as measured. */
    double overhead;
};

struct method_time {
    struct pot scopes;
    double net;
};

/** One run: the base of a comparison is negated, and is corrected on its own. */
struct run {
    struct pdb_profile *profile;
    const struct pdb_calibration *calibration;
    const pdb_sum *hidden;
    size_t metric, calls;
    double units_per_second;
    const int *signs; /* By label set. */
    int sign;
};

static pdb_sum take_share(struct pot *pot, long double weight)
{
    if (weight <= 0)
        return 0;
    pdb_sum share =
        weight >= pot->weight ? pot->amount : (pdb_sum)roundl((long double)pot->amount * weight / pot->weight);
    pot->amount -= share;
    pot->weight -= weight;
    return share;
}

static pdb_id method_of(const struct pdb_catalog *catalog, size_t scope)
{
    const struct pdb_location *location = &catalog->locations.items[catalog->scopes.items[scope].location];
    return location->line_count ? location->lines[0].function : 0;
}

static double own_value(const struct run *run, size_t metric, pdb_sum value)
{
    return run->sign * pdb_sum_to_double(value, run->profile->header.metrics.items[metric].exponent);
}

static void charge_probes(const struct run *run, struct scope_time *scopes)
{
    const struct pdb_samples *samples = &run->profile->samples;
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        if (run->signs[key.label_set] != run->sign)
            continue;
        const pdb_sum *values = pdb_samples_row(samples, i);
        double calls = own_value(run, run->calls, values[run->calls]);
        double hidden = run->hidden ? own_value(run, run->calls, run->hidden[i]) : 0;
        scopes[key.scope].samples.weight += PDB_MAX(own_value(run, run->metric, values[run->metric]), 0);
        scopes[key.scope].overhead += (calls + hidden) * run->calibration->inner + hidden * run->calibration->outer;
        scopes[run->profile->catalog.scopes.items[key.scope].parent].overhead += calls * run->calibration->outer;
    }
    scopes[0].overhead = 0;
}

static struct pdb_error *calibrate_run(const struct run *run)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = run->profile->arena->limit};
    const struct pdb_catalog *catalog = &run->profile->catalog;
    struct scope_time *scopes;
    struct method_time *methods;
    PDB_TRY(PDB_NEW(&scratch, catalog->scopes.len, &scopes));
    PDB_TRY(PDB_NEW(&scratch, catalog->functions.len, &methods));
    charge_probes(run, scopes);

    for (size_t i = 0; i < catalog->scopes.len; i++) {
        double net = (double)scopes[i].samples.weight - scopes[i].overhead;
        methods[method_of(catalog, i)].net += net;
        methods[method_of(catalog, i)].scopes.weight += PDB_MAX(net, 0);
    }
    double scale = (double)pdb_power_of_ten(-run->profile->header.metrics.items[run->metric].exponent);
    for (size_t i = 0; i < catalog->functions.len; i++) {
        double time = methods[i].net * run->units_per_second / run->calibration->rate * scale;
        if (time > 1e30)
            return pdb_error_new(PDB_TOO_LARGE, "a corrected time of %g is too large; check the rate", time);
        methods[i].scopes.amount = time > 0 ? (pdb_sum)time : 0;
    }
    for (size_t i = 0; i < catalog->scopes.len; i++) {
        double net = (double)scopes[i].samples.weight - scopes[i].overhead;
        scopes[i].samples.amount = take_share(&methods[method_of(catalog, i)].scopes, net);
    }
    const struct pdb_samples *samples = &run->profile->samples;
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        pdb_sum *value = &pdb_samples_row(samples, i)[run->metric];
        if (run->signs[key.label_set] == run->sign)
            *value = run->sign * take_share(&scopes[key.scope].samples, own_value(run, run->metric, *value));
    }
    return NULL;
}

static struct pdb_error *find_metrics(struct run *run)
{
    const struct pdb_header *header = &run->profile->header;
    struct pdb_str name = run->calibration->metric;
    while (run->metric < header->metrics.len && !pdb_str_equal(header->metrics.items[run->metric].name, name))
        run->metric++;
    if (run->metric == header->metrics.len)
        return pdb_error_new(PDB_NOT_FOUND, "the profiles have no metric %.*s", PDB_STR_ARG(name));
    const struct pdb_unit *unit = pdb_unit_find(header->metrics.items[run->metric].unit);
    if (!unit || unit->family != PDB_UNIT_TIME)
        return pdb_error_new(PDB_USAGE, "%.*s is not a time", PDB_STR_ARG(name));
    run->units_per_second = (double)pdb_unit_find(PDB_STR("seconds"))->size / (double)unit->size;
    run->calls = pdb_flatten_calls_metric(header);
    if (run->calls == PDB_NOWHERE)
        return pdb_error_new(PDB_NOT_FOUND, "it needs invocation counts, but the profiles have no metric calls");
    return NULL;
}

struct pdb_error *pdb_flatten_calibrate(const struct pdb_calibration *calibration, const pdb_sum *hidden,
                                        struct pdb_profile *profile)
{
    struct run run = {.profile = profile, .calibration = calibration, .hidden = hidden, .sign = 1};
    PDB_TRY(find_metrics(&run));
    int *signs;
    bool has_base = false;
    PDB_TRY(PDB_NEW(profile->arena, profile->catalog.label_sets.len, &signs));
    for (size_t i = 0; i < profile->catalog.label_sets.len; i++) {
        signs[i] = pdb_labels_find(profile->catalog.label_sets.items[i], PDB_STR(PDB_BASE_LABEL)) ? -1 : 1;
        has_base |= signs[i] < 0;
    }
    run.signs = signs;
    PDB_TRY(calibrate_run(&run));
    run.sign = -1;
    return has_base ? calibrate_run(&run) : NULL;
}
