#include "query/compare/sides.h"

#include <inttypes.h>

#include "base/escape.h"
#include "query/merge/columns.h"

bool pdb_request_has_base(const struct pdb_request *request)
{
    return request->arguments[0].len || pdb_window_is_set(pdb_request_options(request, &pdb_compare_group));
}

static struct pdb_error *load_merged(void *context, PDB_UNUSED enum pdb_side_index side, struct pdb_str source,
                                     const struct pdb_select_options *select, struct pdb_loaded *out)
{
    return pdb_load_with(context, &(pdb_strs){&source, 1, 1}, select, &(struct pdb_needs){.only_nodes = true}, out);
}

static int64_t first_time(const struct pdb_loaded *loaded)
{
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < loaded->contributors.len; i++)
        first = PDB_MIN(first, loaded->contributors.items[i].first_time);
    return first;
}

/** One source is compared with its past: where only one side says when that ends, the other follows it. */
static struct pdb_error *load_sides(struct pdb_context *context, struct pdb_side_loader loader, struct pdb_side *base,
                                    struct pdb_side *new)
{
    const struct pdb_request *request = context->request;
    struct pdb_window base_window = *(const struct pdb_window *)pdb_request_options(request, &pdb_compare_group);
    bool is_own_past = request->arguments[0].len == 0;
    if (!pdb_request_has_base(request))
        return pdb_error_new(PDB_USAGE,
                             "%s needs BASE and NEW, or one SOURCE with --base-from, --base-to or --base-last",
                             request->command->name);
    new->source = request->arguments[1].items[0];
    base->source = is_own_past ? new->source : request->arguments[0].items[0];

    struct pdb_select_options select =
        *(const struct pdb_select_options *)pdb_request_options(request, &pdb_select_group);
    if (is_own_past && !select.window.from.is_set && !select.window.last)
        select.window.from = base_window.to;
    PDB_TRY(loader.load(loader.argument, PDB_AFTER, new->source, &select, &new->loaded));

    if (is_own_past && !base_window.to.is_set && (select.window.from.is_set || select.window.last))
        base_window.to = (struct pdb_time_option){true, first_time(&new->loaded)};
    if (pdb_window_is_set(&base_window))
        select.window = base_window;
    struct pdb_str metric;
    PDB_TRY(pdb_metric_full_name(context->arena, pdb_loaded_metric(&new->loaded), &metric));
    if (select.metrics.len == 0)
        select.metrics = (pdb_strs){&metric, 1, 1};
    return pdb_error_wrap(loader.load(loader.argument, PDB_BEFORE, base->source, &select, &base->loaded), "the base");
}

static struct pdb_error *convert(struct pdb_side *side, const struct pdb_metric *metric)
{
    struct pdb_loaded *loaded = &side->loaded;
    const struct pdb_samples *samples = &loaded->profile->samples;
    side->factor = pdb_metric_factor(pdb_loaded_metric(loaded), metric);
    bool overflows = __builtin_mul_overflow(loaded->total, side->factor, &loaded->total);
    for (size_t i = 0; i < samples->keys.len && side->factor != 1; i++) {
        pdb_sum *value = &pdb_samples_row(samples, i)[loaded->metric];
        overflows |= __builtin_mul_overflow(*value, side->factor, value);
    }
    return overflows ? pdb_error_new(PDB_TOO_LARGE, "a value is too large to convert to the other side's unit") : NULL;
}

static struct pdb_error *set_denominator(enum pdb_per per, struct pdb_side *side)
{
    const struct pdb_loaded *loaded = &side->loaded;
    struct pdb_coverage coverage = {loaded->profiles, PDB_MAX(loaded->total, 1), loaded->duration, loaded->work};
    side->denominator = pdb_denominator(per, coverage);
    /* An average stands for one profile, so it has one profile's share of the time and the work. */
    if (loaded->is_averaged && per != PDB_PER_TOTAL && per != PDB_PER_ABSOLUTE)
        side->denominator /= (double)loaded->profiles;
    return pdb_per_check(per, coverage, side->source);
}

struct pdb_error *pdb_comparison_load(struct pdb_context *context, const struct pdb_side_loader *loader,
                                      struct pdb_comparison *out)
{
    struct pdb_side *base = &out->sides[PDB_BEFORE], *new = &out->sides[PDB_AFTER];
    PDB_TRY(load_sides(context, loader ? *loader : (struct pdb_side_loader){load_merged, context}, base, new));
    struct pdb_metric metric = *pdb_loaded_metric(&new->loaded);
    PDB_TRY(pdb_metric_accommodate(&metric, pdb_loaded_metric(&base->loaded)));
    out->scale = pdb_scale_choose(context, &metric, base->loaded.work && new->loaded.work);
    pdb_scale_note(context, &out->scale);
    for (struct pdb_side *side = base; side <= new; side++) {
        PDB_TRY(convert(side, &metric));
        PDB_TRY(set_denominator(out->scale.per, side));
    }
    return NULL;
}

void pdb_comparison_write_heading(const struct pdb_comparison *comparison, struct pdb_out *out, bool as_markdown)
{
    static const char *const titles[PDB_SIDES] = {"Base: ", "New:  "};
    void (*escape)(struct pdb_out *, struct pdb_str) = as_markdown ? pdb_escape_markdown : pdb_escape_text;
    for (size_t i = 0; i < PDB_SIDES; i++) {
        const struct pdb_loaded *loaded = &comparison->sides[i].loaded;
        pdb_out_text(out, titles[i]);
        escape(out, comparison->sides[i].source);
        pdb_out_printf(out, " (%s in %" PRId64 " profile%s)%s\n",
                       pdb_scale_amount_text(&comparison->scale, (double)loaded->total).text, loaded->profiles,
                       PDB_PLURAL(loaded->profiles), as_markdown ? "\\" : "");
    }
    pdb_out_text(out, "Type: ");
    escape(out, comparison->scale.metric.name);
    pdb_out_printf(out, ", %s\n\n", pdb_scale_meaning(&comparison->scale));
}

void pdb_comparison_write_json(const struct pdb_comparison *comparison, struct pdb_json *json)
{
    static const char *const keys[PDB_SIDES][4] = {{"base_total", "base_profiles", "base_duration", "base_work"},
                                                   {"total", "profiles", "duration", "work"}};
    pdb_scale_write_json(&comparison->scale, json);
    for (size_t i = 0; i < PDB_SIDES; i++) {
        const struct pdb_loaded *loaded = &comparison->sides[i].loaded;
        pdb_json_decimal(json, keys[i][0], loaded->total, comparison->scale.metric.exponent);
        pdb_json_int(json, keys[i][1], loaded->profiles);
        pdb_json_int(json, keys[i][2], loaded->duration);
        pdb_json_int(json, keys[i][3], loaded->work);
    }
}
