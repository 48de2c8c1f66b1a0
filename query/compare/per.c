#include "query/compare/per.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "query/filter/filter.h"

static const char *const per_names[] = {"auto", "total", "second", "profile", "work", "absolute", NULL};

static const struct pdb_option options[] = {
    {.name = "per",
     .value_name = "WHAT",
     .parse = pdb_parse_choice,
     .choices = per_names,
     .help = "The denominator. By default work if every profile has it; else none for levels, and the total for flows"},
};

const struct pdb_option_group pdb_per_group = PDB_OPTION_GROUP("Denominator", options, enum pdb_per);

void pdb_coverage_add(struct pdb_coverage *sum, struct pdb_coverage part)
{
    sum->work = part.work && (sum->work || sum->profiles == 0) ? sum->work + part.work : 0;
    sum->profiles += part.profiles;
    sum->total += part.total;
    sum->duration += part.duration;
}

double pdb_denominator(enum pdb_per per, struct pdb_coverage coverage)
{
    const double denominators[] = {
        [PDB_PER_TOTAL] = (double)coverage.total,
        [PDB_PER_SECOND] = pdb_sum_to_double(coverage.duration, -9),
        [PDB_PER_PROFILE] = (double)coverage.profiles,
        [PDB_PER_WORK] = (double)coverage.work,
        [PDB_PER_ABSOLUTE] = 1,
    };
    return fmax(denominators[per], 0);
}

struct pdb_error *pdb_per_check(enum pdb_per per, struct pdb_coverage coverage, struct pdb_str source)
{
    if (per == PDB_PER_TOTAL || pdb_denominator(per, coverage) > 0)
        return NULL;
    return pdb_error_new(PDB_USAGE, "--per %s: %.*s %s", per_names[per], PDB_STR_ARG(source),
                         per == PDB_PER_WORK ? "has profiles that were ingested without --work" : "states no duration");
}

static enum pdb_per asked_per(const struct pdb_context *context)
{
    const enum pdb_per *per = pdb_request_options(context->request, &pdb_per_group);
    return per ? *per : PDB_PER_AUTO;
}

struct pdb_scale pdb_scale_choose(struct pdb_context *context, const struct pdb_metric *metric, bool all_have_work)
{
    const struct pdb_filter_options *filter = pdb_request_options(context->request, &pdb_filter_group);
    enum pdb_per per = asked_per(context);
    if (per == PDB_PER_AUTO)
        per = all_have_work ? PDB_PER_WORK : metric->is_level ? PDB_PER_ABSOLUTE : PDB_PER_TOTAL;
    return (struct pdb_scale){*metric, per, filter->unit};
}

void pdb_scale_note(struct pdb_context *context, const struct pdb_scale *scale)
{
    if (scale->per == PDB_PER_TOTAL && asked_per(context) == PDB_PER_AUTO)
        pdb_note(context, "these are shares of the total, in which a uniform slowdown is invisible; see --per");
}

const char *pdb_scale_meaning(const struct pdb_scale *scale)
{
    static const char *const meanings[] = {
        [PDB_PER_TOTAL] = "per total (shares)",      [PDB_PER_SECOND] = "per second", [PDB_PER_PROFILE] = "per profile",
        [PDB_PER_WORK] = "per work (one operation)", [PDB_PER_ABSOLUTE] = "absolute",
    };
    return meanings[scale->per];
}

double pdb_scale_value(const struct pdb_scale *scale, double quotient)
{
    return scale->per == PDB_PER_TOTAL ? quotient : quotient * pdb_sum_to_double(1, scale->metric.exponent);
}

struct pdb_short_text pdb_scale_amount_text(const struct pdb_scale *scale, double amount)
{
    amount *= pdb_sum_to_double(1, scale->metric.exponent);
    struct pdb_short_text text = pdb_unit_text(amount, scale->metric.unit, scale->unit);
    /* A cost per operation can be far below the smallest unit. */
    if (amount != 0 && fabs(amount) < 0.1 && !pdb_unit_find(scale->metric.unit))
        snprintf(text.text, sizeof text.text, "%.2g", amount);
    return text;
}

struct pdb_short_text pdb_scale_text(const struct pdb_scale *scale, double quotient)
{
    if (scale->per != PDB_PER_TOTAL)
        return pdb_scale_amount_text(scale, quotient);
    struct pdb_short_text text = {"0"};
    if (quotient != 0)
        snprintf(text.text, sizeof text.text, fabs(quotient) < 0.001 ? "%.2g%%" : "%.2f%%", 100 * quotient);
    return text;
}

struct pdb_short_text pdb_scale_change_text(const struct pdb_scale *scale, double change)
{
    struct pdb_short_text size = pdb_scale_text(scale, change), text;
    snprintf(text.text, sizeof text.text, "%s%.90s", change > 0 && strcmp(size.text, "0") != 0 ? "+" : "", size.text);
    return text;
}

void pdb_scale_write_json(const struct pdb_scale *scale, struct pdb_json *json)
{
    pdb_json_str(json, "metric", scale->metric.name);
    pdb_json_str(json, "unit", scale->metric.unit);
    pdb_json_text(json, "per", per_names[scale->per]);
}
