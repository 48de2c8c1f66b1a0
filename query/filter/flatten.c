#include "query/filter/flatten.h"

#include "query/filter/flatten_steps.h"
#include "schema/canonical.h"
#include "schema/tally.h"

/** Patterns are separated by commas or spaces, as the NetBeans profiler saves them. */
static struct pdb_error *parse_classes(const struct pdb_option_value *value, void *field)
{
    pdb_strs *patterns = field;
    struct pdb_str rest = value->text, group, pattern;
    while (pdb_str_split(&rest, ',', &group))
        while (pdb_str_split(&group, ' ', &pattern))
            if (pattern.len)
                PDB_TRY(PDB_VEC_PUSH(value->arena, patterns, pattern));
    return NULL;
}

static struct pdb_error *parse_mark(const struct pdb_option_value *value, void *field)
{
    struct pdb_flatten_options *options = field;
    struct pdb_category_mark mark;
    struct pdb_str pattern = value->text;
    if (!pdb_str_split(&pattern, '=', &mark.name) || !mark.name.len || !pattern.len)
        return pdb_error_new(PDB_USAGE, "expected NAME=RE, such as database=^java.sql");
    PDB_TRY(pdb_regex_compile(value->arena, pattern, PDB_MATCH_ANYWHERE, &mark.pattern));
    return PDB_VEC_PUSH(value->arena, &options->marks, mark);
}

static bool take_amount(struct pdb_str *list, double *out)
{
    struct pdb_str text;
    return pdb_str_split(list, ',', &text) && pdb_str_to_double(pdb_str_trim(text), out) && *out >= 0;
}

static struct pdb_error *parse_calibration(const struct pdb_option_value *value, void *field)
{
    struct pdb_flatten_options *options = field;
    struct pdb_calibration calibration;
    struct pdb_str rest = value->text;
    if (!pdb_str_split(&rest, '=', &calibration.metric) || !take_amount(&rest, &calibration.inner) ||
        !take_amount(&rest, &calibration.outer) || !take_amount(&rest, &calibration.rate) || rest.len ||
        calibration.rate < 1)
        return pdb_error_new(PDB_USAGE, "expected METRIC=INNER,OUTER,RATE with costs from 0 and a rate from 1, such as "
                                        "wall=2,3,1000000");
    for (size_t i = 0; i < options->calibrations.len; i++)
        if (pdb_str_equal(options->calibrations.items[i].metric, calibration.metric))
            return pdb_error_new(PDB_USAGE, "%.*s is calibrated twice", PDB_STR_ARG(calibration.metric));
    return PDB_VEC_PUSH(value->arena, &options->calibrations, calibration);
}

#define FIELD(name) offsetof(struct pdb_flatten_options, name)

static const struct pdb_option flatten_options[] = {
    {.name = "keep-class",
     .value_name = "P",
     .parse = parse_classes,
     .field = FIELD(keep_classes),
     .flags = PDB_OPTION_REPEATS,
     .help = "Keep only frames of these classes (a.b.C, a.b.* or a.b.**); time goes to the nearest kept caller"},
    {.name = "drop-class",
     .value_name = "P",
     .parse = parse_classes,
     .field = FIELD(drop_classes),
     .flags = PDB_OPTION_REPEATS,
     .help = "Remove frames of these classes; time goes to the nearest kept caller"},
    {.name = "mark",
     .value_name = "NAME=RE",
     .parse = parse_mark,
     .flags = PDB_OPTION_REPEATS,
     .help = "Give matching functions a mark, which holds for their callees too until another starts"},
    {.name = "accept-mark",
     .value_name = "NAME",
     .parse = pdb_parse_list,
     .field = FIELD(accepted_marks),
     .flags = PDB_OPTION_REPEATS,
     .help = "Keep only frames under this mark; \"" PDB_DEFAULT_MARK "\" stands for no mark"},
    {.name = "calibration",
     .value_name = "METRIC=INNER,OUTER,RATE",
     .parse = parse_calibration,
     .flags = PDB_OPTION_REPEATS,
     .help = "Subtract the cost of probes: timer counts for each call inside and outside the callee, and counts in a "
             "second"},
};

const struct pdb_option_group pdb_flatten_group =
    PDB_OPTION_GROUP("Flattening", flatten_options, struct pdb_flatten_options);

struct pdb_error *pdb_flatten_take_scopes(struct pdb_profile *profile, const struct pdb_scope **scopes, size_t *count)
{
    struct pdb_catalog *catalog = &profile->catalog;
    *scopes = catalog->scopes.items;
    *count = catalog->scopes.len;
    memset(&catalog->scopes, 0, sizeof catalog->scopes);
    pdb_catalog_forget_indexes(catalog);
    profile->summaries.len = 0;
    return PDB_VEC_RESIZE(catalog->arena, &catalog->scopes, 1);
}

size_t pdb_flatten_calls_metric(const struct pdb_header *header)
{
    for (size_t i = 0; i < header->metrics.len; i++)
        if (pdb_str_is(header->metrics.items[i].name, "calls"))
            return i;
    return PDB_NOWHERE;
}

bool pdb_flatten_calibrates(const struct pdb_context *context)
{
    const struct pdb_flatten_options *options = pdb_request_options(context->request, &pdb_flatten_group);
    return options && options->calibrations.len;
}

void pdb_flatten_needs(const struct pdb_context *context, struct pdb_needs *needs)
{
    needs->all_metrics |= pdb_flatten_calibrates(context);
}

static struct pdb_error *apply_options(struct pdb_context *context, const struct pdb_flatten_options *options,
                                       struct pdb_profile *profile)
{
    bool filters = options->keep_classes.len || options->drop_classes.len || options->accepted_marks.len;
    if (options->marks.len && !options->accepted_marks.len)
        pdb_note(context, "--mark changes nothing without --accept-mark");
    if (!filters && !options->calibrations.len)
        return NULL;
    if (options->calibrations.len) {
        if (pdb_request_has(context->request, "base"))
            return pdb_error_new(PDB_USAGE, "--calibration corrects each run on its own: use --diff-base, not --base");
        /* Rounding goes by the order of the scopes, which must not depend on where the profile came from. */
        PDB_TRY(pdb_profile_make_canonical(profile));
    }
    pdb_sum *hidden = NULL;
    if (filters)
        PDB_TRY(pdb_flatten_classes(context, options, profile, &hidden));
    for (size_t i = 0; i < options->calibrations.len; i++)
        PDB_TRY(
            pdb_error_wrap(pdb_flatten_calibrate(&options->calibrations.items[i], hidden, profile), "--calibration"));
    pdb_samples_drop_zeros(&profile->samples);
    return NULL;
}

static bool has_structure(const struct pdb_catalog *catalog)
{
    for (size_t i = 0; i < catalog->locations.len; i++)
        if (catalog->locations.items[i].kind != PDB_FRAME)
            return true;
    return false;
}

struct pdb_error *pdb_flatten(struct pdb_context *context, const struct pdb_needs *needs, struct pdb_loaded *loaded)
{
    const struct pdb_flatten_options *options = pdb_request_options(context->request, &pdb_flatten_group);
    if (options)
        PDB_TRY(apply_options(context, options, loaded->profile));
    if (needs->structure || !has_structure(&loaded->profile->catalog))
        return NULL;
    return pdb_flatten_structure(loaded->profile);
}
