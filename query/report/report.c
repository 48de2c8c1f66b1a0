/* Loads a report's profile and prints its values. */
#include "query/report/report.h"

static struct pdb_error *parse_divisor(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_number(value, field));
    return *(double *)field > 0 ? NULL : pdb_error_new(PDB_USAGE, "need a number above 0");
}

#define FIELD(name) offsetof(struct pdb_report_options, name)
static const struct pdb_option report_options[] = {
    {"divide-by", "N", "Divide the printed values by this number", "1", parse_divisor, .field = FIELD(divide_by)},
    {"mean", .help = "Divide values by the first metric, such as delay by contentions", .parse = pdb_parse_switch,
     .field = FIELD(mean)},
    {"compact-labels", .help = "Leave out the legend", .parse = pdb_parse_switch, .field = FIELD(compact_labels)},
};

const struct pdb_option_group pdb_report_group = PDB_OPTION_GROUP("Values", report_options, struct pdb_report_options);

#define AUTOMATIC_UNIT PDB_STR("minimum")

struct pdb_error *pdb_report_load(struct pdb_context *context, const pdb_strs *sources, const struct pdb_needs *needs,
                                  struct pdb_report *out)
{
    const struct pdb_report_options *options = pdb_request_options(context->request, &pdb_report_group);
    const struct pdb_filter_options *filters = pdb_request_options(context->request, &pdb_filter_group);
    const struct pdb_select_options *select = pdb_request_options(context->request, &pdb_select_group);
    *out = (struct pdb_report){
        .context = context,
        .options = options ? *options : (struct pdb_report_options){.divide_by = 1},
        .unit = filters && filters->unit.len ? filters->unit : AUTOMATIC_UNIT,
        .as_pprof_does = select->as_pprof,
    };
    struct pdb_needs all_needs = *needs;
    all_needs.first_metric |= out->options.mean;
    PDB_TRY(pdb_load(context, sources, &all_needs, &out->loaded));

    out->metric = pdb_loaded_metric(&out->loaded);
    if (out->loaded.metrics.len > 1)
        pdb_note(context, "only the first --metric, %.*s, is used; `profdb scopes` shows several side by side",
                 PDB_STR_ARG(out->metric->name));
    struct pdb_weight total = {out->loaded.total, out->options.mean ? out->loaded.total_divisor : 0};
    out->total = pdb_weight_shown(total);
    struct pdb_str type[] = {pdb_str_of(out->options.mean ? "mean_" : ""), out->metric->name};
    return pdb_str_join(context->arena, type, PDB_COUNT_OF(type), PDB_STR(""), &out->type);
}

struct pdb_frames_spec pdb_report_frames_spec(const struct pdb_report *report, const struct pdb_node_options *options)
{
    return (struct pdb_frames_spec){.options = options, .metric = report->loaded.metric, .mean = report->options.mean};
}

static struct pdb_str fitting_unit(const struct pdb_report *report, pdb_sum value)
{
    double amount = pdb_sum_to_double(value, report->metric->exponent);
    return pdb_unit_convert(amount, report->metric->unit, AUTOMATIC_UNIT).unit;
}

void pdb_report_choose_unit(struct pdb_report *report, pdb_sum smallest, bool may_round)
{
    if (!pdb_str_equal(report->unit, AUTOMATIC_UNIT))
        return;
    pdb_sum total = pdb_report_divide(report, report->total);
    smallest = smallest ? pdb_report_divide(report, smallest) : total;
    struct pdb_str unit = fitting_unit(report, smallest);
    if (may_round && !pdb_str_equal(unit, fitting_unit(report, total)) && 100 * smallest < total)
        unit = fitting_unit(report, 100 * smallest);
    const struct pdb_unit *known = pdb_unit_find(unit);
    bool is_gcu = known && known->family == PDB_UNIT_GCU; /* pprof's tables of these never use a prefix. */
    report->unit = is_gcu ? PDB_STR("GCU") : known ? unit : report->metric->unit;
}

pdb_sum pdb_report_divide(const struct pdb_report *report, pdb_sum value)
{
    return report->options.divide_by == 1 ? value : pdb_sum_truncate((double)value * (1 / report->options.divide_by));
}

struct pdb_short_text pdb_report_value(const struct pdb_report *report, pdb_sum value)
{
    double amount = pdb_sum_to_double(pdb_report_divide(report, value), report->metric->exponent);
    return pdb_unit_text(amount, report->metric->unit, report->unit);
}

struct pdb_short_text pdb_report_percent(const struct pdb_report *report, pdb_sum value)
{
    return pdb_percent_text((double)value, (double)report->total);
}

struct pdb_short_text pdb_report_bare_percent(const struct pdb_report *report, pdb_sum value)
{
    struct pdb_short_text percent = pdb_report_percent(report, value);
    size_t spaces = strspn(percent.text, " ");
    memmove(percent.text, percent.text + spaces, strlen(percent.text + spaces) + 1);
    return percent;
}

void pdb_report_json_value(const struct pdb_report *report, struct pdb_json *json, const char *key, pdb_sum value)
{
    pdb_json_decimal(json, key, pdb_report_divide(report, value), report->metric->exponent);
}

void pdb_report_json_header(const struct pdb_report *report, struct pdb_json *json)
{
    pdb_json_str(json, "metric", report->type);
    pdb_json_str(json, "unit", report->metric->unit);
    pdb_report_json_value(report, json, "total", report->total);
    pdb_json_int(json, "profiles", report->loaded.profiles);
}
