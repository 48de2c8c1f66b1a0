/* Edits a loaded profile, in place, into one that a pprof file can hold. */
#include "query/export/fit.h"

#include "query/samples/samples.h"

/** A longer chain of inlined calls starts a new location, since each link repeats those before it. */
enum { MAX_JOINED_LINES = 64 };

static struct pdb_error *join_inlined_locations(struct pdb_catalog *catalog)
{
    struct pdb_line lines[MAX_JOINED_LINES];
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        struct pdb_scope *scope = &catalog->scopes.items[id], parent = catalog->scopes.items[scope->parent];
        struct pdb_location callee = catalog->locations.items[scope->location];
        const struct pdb_location *caller = &catalog->locations.items[parent.location];
        if (!callee.is_inlined || !callee.line_count || !caller->line_count ||
            (size_t)callee.line_count + caller->line_count > MAX_JOINED_LINES)
            continue;
        memcpy(lines, callee.lines, callee.line_count * sizeof *lines);
        memcpy(lines + callee.line_count, caller->lines, caller->line_count * sizeof *lines);
        callee.lines = lines;
        callee.line_count += caller->line_count;
        callee.is_inlined = false;
        scope->parent = parent.parent;
        PDB_TRY(pdb_catalog_location(catalog, &callee, &scope->location));
    }
    return NULL;
}

static struct pdb_error *drop_inlined_lines(struct pdb_catalog *catalog, bool keep_columns)
{
    for (size_t id = 1; id < catalog->locations.len; id++) {
        struct pdb_location *location = &catalog->locations.items[id];
        if (!location->line_count)
            continue;
        struct pdb_line *outermost;
        PDB_TRY(PDB_COPY(catalog->arena, &location->lines[location->line_count - 1], 1, &outermost));
        if (!keep_columns)
            outermost->column = 0;
        location->lines = outermost;
        location->line_count = 1;
    }
    for (size_t id = 1; id < catalog->mappings.len; id++)
        catalog->mappings.items[id].flags &= ~(unsigned)PDB_HAS_INLINE_FRAMES;
    return NULL;
}

struct pdb_error *pdb_fit_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_report *out)
{
    PDB_TRY(pdb_samples_load(context, sources, out));
    struct pdb_profile *profile = out->loaded.profile;
    const struct pdb_node_options *options = pdb_request_options(context->request, &pdb_node_group);
    PDB_TRY(join_inlined_locations(&profile->catalog));
    if (options->noinlines)
        PDB_TRY(drop_inlined_lines(&profile->catalog, options->showcolumns));
    pdb_catalog_forget_indexes(&profile->catalog);

    /* An export opens on the metric that was asked for; pprof's own leaves the default alone. */
    if (!out->as_pprof_does && pdb_header_default_metric(&profile->header) != out->loaded.metric)
        profile->header.default_metric = out->metric->name;
    return pdb_samples_order(out);
}

/** A stored value times multiplier / divisor is a value in this unit. */
struct conversion {
    struct pdb_str unit;
    pdb_sum multiplier, divisor;
};

/** Steps down the metric's family until every value, a multiple of `step` up to `largest`, is whole. */
static struct conversion choose_conversion(const struct pdb_metric *metric, pdb_sum step, pdb_sum largest)
{
    static const char *const finer[] = {
        "seconds",   "milliseconds", "microseconds", "nanoseconds", "terabytes", "gigabytes", "megabytes",
        "kilobytes", "bytes",        "gcu",          "milligcu",    "microgcu",  "nanogcu",
    };
    struct conversion best = {metric->unit, 1, pdb_power_of_ten(-metric->exponent)};
    const struct pdb_unit *own = pdb_unit_find(metric->unit);
    for (size_t i = 0; own && i < PDB_COUNT_OF(finer) && step * best.multiplier % best.divisor; i++) {
        const struct pdb_unit *unit = pdb_unit_find(pdb_str_of(finer[i]));
        pdb_sum product;
        if (unit->family == own->family && unit->size < own->size &&
            !__builtin_mul_overflow(largest, 2 * (own->size / unit->size), &product))
            best = (struct conversion){pdb_str_of(finer[i]), own->size / unit->size, best.divisor};
    }
    return best;
}

/** Each rounding error is carried to the next sample. In canonical order that keeps the total, and the sum of every
 * subtree, within one unit. Gives the number of values that were not whole. */
static size_t convert_column(const struct pdb_samples *samples, size_t column, struct conversion conversion)
{
    size_t rounded = 0;
    pdb_sum carry = 0;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum *value = &pdb_samples_row(samples, i)[column], scaled = *value * conversion.multiplier;
        pdb_sum fraction = scaled % conversion.divisor;
        *value = scaled / conversion.divisor;
        if (!fraction)
            continue;
        rounded++;
        carry += fraction;
        int away = fraction < 0 ? -1 : 1;
        if (2 * carry * away >= conversion.divisor) {
            *value += away;
            carry -= away * conversion.divisor;
        }
    }
    return rounded;
}

void pdb_fit_whole_numbers(const struct pdb_report *report)
{
    const struct pdb_profile *profile = report->loaded.profile;
    for (size_t column = 0; column < profile->header.metrics.len; column++) {
        struct pdb_metric *metric = &profile->header.metrics.items[column];
        if (metric->exponent == 0)
            continue;
        pdb_sum step = 0, largest = 0;
        for (size_t i = 0; i < profile->samples.keys.len; i++) {
            pdb_sum size = pdb_sum_abs(pdb_samples_row(&profile->samples, i)[column]);
            step = pdb_sum_gcd(step, size);
            largest = PDB_MAX(largest, size);
        }
        struct conversion conversion = choose_conversion(metric, step, largest);
        size_t rounded = convert_column(&profile->samples, column, conversion);
        metric->unit = conversion.unit;
        metric->exponent = 0;
        if (rounded)
            pdb_note(report->context, "pprof holds whole numbers only: rounded %zu value%s of %.*s (%.*s)", rounded,
                     PDB_PLURAL(rounded), PDB_STR_ARG(metric->name), PDB_STR_ARG(metric->unit));
    }
}
