#include "query/regress/regress.h"

static struct pdb_error *parse_alpha(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_number(value, field));
    double alpha = *(const double *)field;
    return alpha > 0 && alpha < 1 ? NULL : pdb_error_new(PDB_USAGE, "%s is not between 0 and 1", value->text.data);
}

/** Without its sign, 5 could mean 5% or 500%, and 0.05 either 5% or 0.05%: below 1 it is a fraction. */
static struct pdb_error *parse_percentage(const struct pdb_option_value *value, void *field)
{
    bool has_sign = pdb_str_ends_with(value->text, PDB_STR("%"));
    double number;
    if (!pdb_str_to_double(pdb_str_slice(value->text, 0, value->text.len - has_sign), &number) || number < 0)
        return pdb_error_new(PDB_USAGE, "\"%s\" is not a percentage such as 5%%", value->text.data);
    *(double *)field = has_sign || number >= 1 ? number / 100 : number;
    return NULL;
}

#define FIELD(member) offsetof(struct pdb_regress_options, member)

static const struct pdb_option options[] = {
    {.name = "alpha",
     .value_name = "P",
     .fallback = "0.01",
     .parse = parse_alpha,
     .field = FIELD(rules.alpha),
     .help = "The accepted chance of any false finding, over all functions and points"},
    {.name = "min-change",
     .value_name = "PERCENT",
     .fallback = "5%",
     .parse = parse_percentage,
     .field = FIELD(rules.min_change),
     .help = "Ignore smaller changes of a function's own cum. A bare number below 1 is a fraction"},
    {.name = "strict",
     .parse = pdb_parse_switch,
     .field = FIELD(strict),
     .help = "Exit with status 1 if the data allow no verdict"},
};

const struct pdb_option_group pdb_regress_group = PDB_OPTION_GROUP("Judging", options, struct pdb_regress_options);

struct loader {
    struct pdb_context *context;
    struct pdb_gathered sources[PDB_SIDES];
};

static struct pdb_error *plan(PDB_UNUSED void *argument, const struct pdb_extent *extent, struct pdb_grid *out)
{
    *out = (struct pdb_grid){.step = pdb_step_for_evidence(extent), .by_run = true};
    return NULL;
}

static struct pdb_error *load_side(void *argument, enum pdb_side_index side, struct pdb_str source,
                                   const struct pdb_select_options *select, struct pdb_loaded *out)
{
    struct loader *loader = argument;
    struct pdb_cell_spec spec = {.plan = plan, .with_sample_labels = true};
    PDB_TRY(pdb_cells_load(loader->context, source, select, &spec, &loader->sources[side].cells));
    *out = loader->sources[side].cells.loaded;
    return NULL;
}

static struct pdb_error *compare_sides(struct pdb_context *context, struct pdb_finder *finder,
                                       struct pdb_regress_report *report)
{
    struct loader loader = {.context = context};
    struct pdb_evidence evidence;
    struct pdb_trial trial = {.context = context, .finder = finder, .evidence = &evidence};
    const struct pdb_scale *scale = &report->comparison.scale;
    PDB_TRY(pdb_comparison_load(context, &(struct pdb_side_loader){load_side, &loader}, &report->comparison));
    PDB_TRY(pdb_evidence_init(&evidence, context->arena));
    for (size_t s = 0; s < PDB_SIDES; s++) {
        struct pdb_side *side = &report->comparison.sides[s];
        struct pdb_window_cells *window = &trial.sides[s];
        PDB_TRY(pdb_gather(context, scale, side->factor, &evidence, &loader.sources[s]));
        window->source = &loader.sources[s];
        for (pdb_id cell = 0; cell < window->source->cells.list.len; cell++)
            PDB_TRY(PDB_VEC_PUSH(context->arena, &window->cells, cell));
        window->showing_lines = window->cells;
        if (scale->metric.is_level)
            side->loaded.total /= side->loaded.profiles;
    }

    PDB_TRY(pdb_trial_run(&trial, report->rules));
    report->doubt = trial.detection.doubt;
    report->tested = trial.detection.tested;
    PDB_TRY(PDB_VEC_RESIZE(context->arena, &report->findings, trial.detection.causes.len));
    for (size_t i = 0; i < report->findings.len; i++)
        PDB_TRY(pdb_finding_describe(&trial, &trial.detection.causes.items[i], &report->findings.items[i]));
    return NULL;
}

struct pdb_error *pdb_regress(struct pdb_context *context, struct pdb_finder *finder, struct pdb_regress_report *out)
{
    const struct pdb_request *request = context->request;
    const struct pdb_regress_options *chosen = pdb_request_options(request, &pdb_regress_group);
    *out = (struct pdb_regress_report){.rules = chosen->rules,
                                       .axis = *(const struct pdb_axis *)pdb_request_options(request, &pdb_axis_group)};
    if (pdb_request_has(request, "aggregate"))
        return pdb_error_new(PDB_USAGE, "regress takes no --aggregate: it needs the profiles apart");
    if (!pdb_request_has_base(request))
        return pdb_regress_history(context, finder, request->arguments[1].items[0], out);
    if (out->axis.step || out->axis.by.len)
        return pdb_error_new(PDB_USAGE, "--step and --by are for one SOURCE without a base");
    return compare_sides(context, finder, out);
}

bool pdb_regress_alarms(const struct pdb_regress_report *report)
{
    for (size_t i = 0; i < report->findings.len; i++)
        if (report->findings.items[i].verdict == PDB_SLOWER && !report->findings.items[i].is_past)
            return true;
    return false;
}
