#include "query/compare/sides.h"

#include "query/merge/columns.h"

struct compare_options {
    enum pdb_per per;
    struct pdb_window base_window;
};

const char *const pdb_per_names[] = {"auto", "total", "second", "profile", "work", "absolute", NULL};

#define FIELD(member) offsetof(struct compare_options, member)

static const struct pdb_option options[] = {
    {.name = "per",
     .value_name = "WHAT",
     .parse = pdb_parse_choice,
     .choices = pdb_per_names,
     .field = FIELD(per),
     .help = "The denominator. By default work if every profile has it; else none for levels, and the total for flows"},
    {.name = "base-from",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(base_window.from),
     .help = "As --from, for BASE. Any --base- option gives BASE a range of its own"},
    {.name = "base-to",
     .value_name = "T",
     .parse = pdb_parse_time,
     .field = FIELD(base_window.to),
     .help = "As --to, for BASE"},
    {.name = "base-last",
     .value_name = "N",
     .parse = pdb_parse_count,
     .field = FIELD(base_window.last),
     .help = "As --last, for BASE"},
};

const struct pdb_option_group pdb_compare_group = PDB_OPTION_GROUP("Comparing", options, struct compare_options);

static bool is_set(const struct pdb_window *window)
{
    return window->from.is_set || window->to.is_set || window->last;
}

static struct pdb_error *load_side(struct pdb_context *context, const struct pdb_select_options *select,
                                   struct pdb_side *side)
{
    pdb_strs sources = {&side->source, 1, 1};
    return pdb_load_with(context, &sources, select, &(struct pdb_needs){0}, &side->loaded);
}

static int64_t first_time(const struct pdb_loaded *loaded)
{
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < loaded->contributors.len; i++)
        first = PDB_MIN(first, loaded->contributors.items[i].first_time);
    return first;
}

/** One source is compared with its past: where only one side says when that ends, the other follows it. */
static struct pdb_error *load_sides(struct pdb_context *context, struct pdb_window base_window,
                                    struct pdb_comparison *out)
{
    const struct pdb_request *request = context->request;
    bool is_own_past = request->arguments[0].len == 0;
    if (is_own_past && !is_set(&base_window))
        return pdb_error_new(PDB_USAGE,
                             "%s needs BASE and NEW, or one SOURCE with --base-from, --base-to or --base-last",
                             request->command->name);
    out->new.source = request->arguments[1].items[0];
    out->base.source = is_own_past ? out->new.source : request->arguments[0].items[0];

    struct pdb_select_options select =
        *(const struct pdb_select_options *)pdb_request_options(request, &pdb_select_group);
    if (is_own_past && !is_set(&select.window))
        select.window.from = base_window.to;
    PDB_TRY(load_side(context, &select, &out->new));

    if (is_own_past && !base_window.to.is_set && (select.window.from.is_set || select.window.last))
        base_window.to = (struct pdb_time_option){true, first_time(&out->new.loaded)};
    if (is_set(&base_window))
        select.window = base_window;
    struct pdb_str metric;
    PDB_TRY(pdb_metric_full_name(context->arena, pdb_loaded_metric(&out->new.loaded), &metric));
    if (select.metrics.len == 0)
        select.metrics = (pdb_strs){&metric, 1, 1};
    return pdb_error_wrap(load_side(context, &select, &out->base), "the base");
}

static struct pdb_error *convert(struct pdb_loaded *loaded, const struct pdb_metric *metric)
{
    pdb_sum factor = pdb_metric_factor(pdb_loaded_metric(loaded), metric);
    const struct pdb_samples *samples = &loaded->profile->samples;
    bool overflows = __builtin_mul_overflow(loaded->total, factor, &loaded->total);
    for (size_t i = 0; i < samples->keys.len && factor != 1; i++) {
        pdb_sum *value = &pdb_samples_row(samples, i)[loaded->metric];
        overflows |= __builtin_mul_overflow(*value, factor, value);
    }
    return overflows ? pdb_error_new(PDB_TOO_LARGE, "a value is too large to convert to the other side's unit") : NULL;
}

static struct pdb_error *set_denominator(enum pdb_per per, struct pdb_side *side)
{
    const struct pdb_loaded *loaded = &side->loaded;
    const double denominators[] = {
        [PDB_PER_TOTAL] = loaded->total ? (double)loaded->total : 1,
        [PDB_PER_SECOND] = pdb_sum_to_double(loaded->duration, -9),
        [PDB_PER_PROFILE] = loaded->is_averaged ? 1 : (double)loaded->profiles,
        [PDB_PER_WORK] = (double)loaded->work,
        [PDB_PER_ABSOLUTE] = 1,
    };
    side->denominator = denominators[per];
    if (side->denominator <= 0)
        return pdb_error_new(PDB_USAGE, "--per %s: %s %s", pdb_per_names[per], side->source.data,
                             per == PDB_PER_WORK ? "has profiles that were ingested without --work"
                                                 : "states no duration");
    /* An average stands for one profile, so it has one profile's share of the time and the work. */
    if (loaded->is_averaged && (per == PDB_PER_SECOND || per == PDB_PER_WORK))
        side->denominator /= (double)loaded->profiles;
    return NULL;
}

static enum pdb_per default_per(struct pdb_context *context, const struct pdb_comparison *comparison)
{
    if (comparison->base.loaded.work && comparison->new.loaded.work)
        return PDB_PER_WORK;
    if (comparison->metric.is_level)
        return PDB_PER_ABSOLUTE;
    pdb_note(context, "these are shares of each side's total, in which a uniform slowdown is invisible; see --per");
    return PDB_PER_TOTAL;
}

struct pdb_error *pdb_comparison_load(struct pdb_context *context, struct pdb_comparison *out)
{
    const struct compare_options *chosen = pdb_request_options(context->request, &pdb_compare_group);
    PDB_TRY(load_sides(context, chosen->base_window, out));
    out->metric = *pdb_loaded_metric(&out->new.loaded);
    PDB_TRY(pdb_metric_accommodate(&out->metric, pdb_loaded_metric(&out->base.loaded)));
    PDB_TRY(convert(&out->base.loaded, &out->metric));
    PDB_TRY(convert(&out->new.loaded, &out->metric));
    out->per = chosen->per == PDB_PER_AUTO ? default_per(context, out) : chosen->per;
    PDB_TRY(set_denominator(out->per, &out->base));
    return set_denominator(out->per, &out->new);
}
