#include "store/ingest/hpctoolkit/run.h"

#include <math.h>

#include "schema/tally.h"

#define LARGEST_VALUE 1e28
#define SMALLEST_VALUE 1e-300

static const char *kind_of(struct pdb_str name)
{
    if (pdb_str_starts_with(name, PDB_STR("CPUTIME")))
        return "process_cpu";
    if (pdb_str_starts_with(name, PDB_STR("REALTIME")) || pdb_str_starts_with(name, PDB_STR("WALLCLOCK")))
        return "wall";
    return "events";
}

static const char *unit_of(struct pdb_str name)
{
    static const struct {
        const char *mark, *unit;
    } units[] = {
        {"(sec)", "seconds"},     {"(s)", "seconds"},      {"(ms)", "milliseconds"}, {"(usec)", "microseconds"},
        {"(us)", "microseconds"}, {"(ns)", "nanoseconds"}, {"(B)", "bytes"},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(units); i++)
        if (pdb_str_contains(name, pdb_str_of(units[i].mark)))
            return units[i].unit;
    return "count";
}

struct pdb_error *pdb_hpc_add_metric(struct pdb_hpc_run *run, struct pdb_str name, size_t *out)
{
    const struct pdb_header *header = &run->profile->header;
    for (*out = 0; *out < header->metrics.len; ++*out)
        if (pdb_str_equal(header->metrics.items[*out].name, name))
            return NULL;
    PDB_TRY(pdb_str_copy(run->profile->arena, name, &name));
    return pdb_profile_add_metric(run->profile, pdb_str_of(kind_of(name)), name, pdb_str_of(unit_of(name)));
}

struct pdb_error *pdb_hpc_add_thread(struct pdb_hpc_run *run, struct pdb_label *labels, size_t count, pdb_id *out)
{
    struct pdb_profile *profile = run->profile;
    size_t known = profile->catalog.label_sets.len;
    for (size_t i = 0; i < count; i++)
        PDB_TRY(pdb_allowance_spend(&run->reading->allowance, labels[i].key.len));
    PDB_TRY(pdb_catalog_label_set(&profile->catalog, pdb_labels_sort(labels, count), out));
    if (*out < known)
        return NULL;
    return PDB_VEC_PUSH(profile->arena, &profile->header.roster, profile->catalog.label_sets.items[*out]);
}

struct pdb_error *pdb_hpc_add_numbered_thread(struct pdb_hpc_run *run, uint64_t rank, uint64_t thread, pdb_id *out)
{
    struct pdb_short_text rank_text = pdb_sum_text(rank, 0), thread_text = pdb_sum_text(thread, 0);
    struct pdb_label labels[] = {
        {.key = PDB_STR("rank"), .text = pdb_str_of(rank_text.text)},
        {.key = PDB_STR("thread"), .text = pdb_str_of(thread_text.text)},
    };
    return pdb_hpc_add_thread(run, labels, PDB_COUNT_OF(labels), out);
}

struct pdb_error *pdb_hpc_check_value(double value)
{
    if (fabs(value) <= LARGEST_VALUE)
        return NULL;
    return pdb_error_new(PDB_MALFORMED, "the value %g is not a number below %g", value, LARGEST_VALUE);
}

struct pdb_error *pdb_hpc_add_cost(struct pdb_hpc_run *run, struct pdb_hpc_cost cost)
{
    PDB_TRY(pdb_hpc_check_value(cost.value));
    return fabs(cost.value) < SMALLEST_VALUE ? NULL : PDB_VEC_PUSH(run->scratch, &run->costs, cost);
}

struct tally {
    double total;
    bool has_fractions;
    long double scale;
};

/** A clock if one has values, else the first metric that has. Version 4 lists its metrics in no useful order. */
static void choose_default_metric(struct pdb_header *header, const struct tally *tallies)
{
    int best = -1;
    for (size_t i = 0; i < header->metrics.len; i++) {
        const struct pdb_metric *metric = &header->metrics.items[i];
        bool is_clock = !pdb_str_is(metric->kind, "events");
        bool is_time = pdb_str_is(metric->unit, "seconds") || pdb_str_is(metric->name, "cycles");
        int merit = tallies[i].total == 0 ? 0 : is_clock ? 3 : is_time ? 2 : 1;
        if (merit > best) {
            best = merit;
            header->default_metric = metric->name;
        }
    }
}

static struct pdb_error *make_samples(struct pdb_hpc_run *run)
{
    struct pdb_header *header = &run->profile->header;
    struct tally *tallies;
    PDB_TRY(PDB_NEW(run->scratch, header->metrics.len, &tallies));
    for (size_t i = 0; i < run->costs.len; i++) {
        const struct pdb_hpc_cost *cost = &run->costs.items[i];
        tallies[cost->metric].total += fabs(cost->value);
        tallies[cost->metric].has_fractions |= cost->value != rint(cost->value);
    }
    for (size_t i = 0; i < header->metrics.len; i++) {
        int exponent = tallies[i].has_fractions ? pdb_metric_exponent_for(tallies[i].total) : 0;
        header->metrics.items[i].exponent = exponent;
        tallies[i].scale = (long double)pdb_power_of_ten(-exponent);
    }
    choose_default_metric(header, tallies);

    struct pdb_tally samples = {.arena = run->profile->arena, .samples.width = header->metrics.len};
    for (size_t i = 0; i < run->costs.len; i++) {
        const struct pdb_hpc_cost *cost = &run->costs.items[i];
        pdb_sum *values;
        PDB_TRY(pdb_tally_row(&samples, cost->key, &values));
        values[cost->metric] += (pdb_sum)rintl(cost->value * tallies[cost->metric].scale);
    }
    run->profile->samples = samples.samples;
    return NULL;
}

/** No field names the program. It is the module called like the run, else the one with main, else not a library. */
static pdb_id find_main_module(const struct pdb_hpc_run *run)
{
    const struct pdb_catalog *catalog = &run->profile->catalog;
    pdb_id main_module = 0;
    int best = -1;
    for (size_t i = 1; i < catalog->locations.len; i++) {
        const struct pdb_location *location = &catalog->locations.items[i];
        struct pdb_str name = pdb_str_base_name(catalog->mappings.items[location->mapping].file);
        bool is_main = pdb_str_is(catalog->functions.items[location->lines[0].function].name, "main");
        bool is_library = pdb_str_contains(name, PDB_STR(".so"));
        int merit = pdb_str_equal(name, run->title) ? 3 : is_library ? 0 : is_main ? 2 : 1;
        if (location->mapping && merit > best) {
            best = merit;
            main_module = location->mapping;
        }
    }
    return main_module;
}

static void put_module_first(struct pdb_catalog *catalog, pdb_id module)
{
    struct pdb_mapping first = catalog->mappings.items[1];
    catalog->mappings.items[1] = catalog->mappings.items[module];
    catalog->mappings.items[module] = first;
    for (size_t i = 1; i < catalog->locations.len; i++) {
        pdb_id *mapping = &catalog->locations.items[i].mapping;
        if (*mapping == 1 || *mapping == module)
            *mapping = *mapping == 1 ? module : 1;
    }
    pdb_catalog_forget_indexes(catalog);
}

struct pdb_error *pdb_hpc_finish(struct pdb_hpc_run *run)
{
    if (!run->profile->header.metrics.len) {
        size_t metric;
        PDB_TRY(pdb_reading_warn(run->reading, "the database has no additive metric"));
        PDB_TRY(pdb_hpc_add_metric(run, PDB_STR("samples"), &metric));
    }
    PDB_TRY(make_samples(run));
    pdb_id main_module = find_main_module(run);
    if (main_module > 1)
        put_module_first(&run->profile->catalog, main_module);
    return pdb_hpc_keep_sources(run);
}
