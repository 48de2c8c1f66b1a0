/* Columns from a profile's summaries. A row combines the stored accumulators of its instances, and a finalize formula
 * then gives what is shown. A view formula has no accumulators, and reads what other columns show. */
#include <math.h>

#include "query/scopes/sheet.h"

enum { MAX_NESTING = 32 };

/** A summary's values by row, each NULL until it is needed. */
struct progress {
    double *accumulated, *shown;
};

struct evaluator {
    struct pdb_sheet *sheet;
    const pdb_summaries *summaries;
    struct progress *progress;
};

static double combine(struct pdb_str formula, double sum, double value)
{
    formula = pdb_str_trim(formula);
    if (pdb_str_starts_with(formula, PDB_STR("min")))
        return fmin(sum, value);
    if (pdb_str_starts_with(formula, PDB_STR("max")))
        return fmax(sum, value);
    return pdb_str_starts_with(formula, PDB_STR("$")) ? sum : sum + value;
}

static struct pdb_error *combine_instances(struct pdb_sheet *sheet, const struct pdb_summary *summary, double **out)
{
    const struct pdb_view *view = &sheet->view;
    const struct pdb_node_options *nodes = pdb_request_options(sheet->context->request, &pdb_node_group);
    if (summary->values.len && (sheet->options->filters.len || nodes->noinlines || pdb_places_are_coarse(nodes)))
        return pdb_error_new(
            PDB_USAGE,
            "it was stored for each scope as it is, so --filter, --noinlines and a coarser --granularity cannot apply");
    bool *has_value;
    PDB_TRY(PDB_NEW(sheet->arena, view->rows.len, out));
    PDB_TRY(PDB_NEW(sheet->arena, view->rows.len, &has_value));
    for (size_t i = 0; i < summary->values.len; i++) {
        struct pdb_summary_value stored = summary->values.items[i];
        pdb_id node = stored.scope ? sheet->tree.of_scope.items[stored.scope] : 0;
        for (size_t k = 0; k < pdb_group_size(&view->instances_at, node); k++) {
            const struct pdb_instance *instance =
                &view->instances.items[pdb_group_members(&view->instances_at, node)[k]];
            if (summary->is_inclusive ? !instance->is_outermost : !pdb_view_has_exclusive(view, instance->row))
                continue;
            double *value = &(*out)[instance->row];
            *value = has_value[instance->row] ? combine(summary->combine, *value, stored.value) : stored.value;
            has_value[instance->row] = true;
        }
    }
    return NULL;
}

static struct pdb_error *accumulated(struct evaluator *evaluator, size_t index, const double **out)
{
    struct pdb_sheet *sheet = evaluator->sheet;
    const struct pdb_summary *summary = &evaluator->summaries->items[index];
    double **values = &evaluator->progress[index].accumulated;
    size_t metric = summary->values.len ? PDB_NOWHERE : pdb_sheet_find_metric(sheet, summary->name);
    if (!*values && metric != PDB_NOWHERE) {
        struct pdb_measure measure;
        PDB_TRY(pdb_sheet_measure(sheet, metric, &measure));
        PDB_TRY(pdb_measure_make_real(sheet, &measure));
        *values = measure.real[summary->is_inclusive ? PDB_INCLUSIVE : PDB_EXCLUSIVE];
    } else if (!*values) {
        PDB_TRY(combine_instances(sheet, summary, values));
    }
    *out = *values;
    return NULL;
}

/** $n is the summary with that id, and #k the one with that order, or its partner in an exclusive column. */
static size_t find_referenced(const pdb_summaries *summaries, const struct pdb_reference *reference, bool is_inclusive)
{
    int64_t id = reference->sigil == '#' ? -1 : reference->number;
    for (size_t i = 0; i < summaries->len && reference->sigil == '#'; i++) {
        const struct pdb_summary *summary = &summaries->items[i];
        if (summary->order == reference->number && id < 0)
            id = is_inclusive == summary->is_inclusive || summary->partner < 0 ? summary->id : summary->partner;
    }
    for (size_t i = 0; i < summaries->len && !reference->name.len; i++)
        if (summaries->items[i].id == id)
            return i;
    return PDB_NOWHERE;
}

static struct pdb_error *shown(struct evaluator *evaluator, size_t index, unsigned nesting, const double **out);

static struct pdb_error *evaluate(struct evaluator *evaluator, size_t index, unsigned nesting)
{
    struct pdb_sheet *sheet = evaluator->sheet;
    const struct pdb_summary *summary = &evaluator->summaries->items[index];
    struct pdb_formula formula;
    if (nesting > MAX_NESTING)
        return pdb_error_new(PDB_MALFORMED, "its formulas refer to each other in a cycle");
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err =
        pdb_formula_parse(sheet->arena, summary->view.len ? summary->view : summary->finalize, &formula);
    if (err)
        return pdb_error_new(PDB_MALFORMED, "%s", pdb_error_message(err));

    for (size_t i = 0; i < formula.references.len; i++) {
        struct pdb_reference *reference = &formula.references.items[i];
        size_t other = find_referenced(evaluator->summaries, reference, summary->is_inclusive);
        if (other == PDB_NOWHERE)
            continue;
        bool reads_shown = other != index && (summary->view.len || evaluator->summaries->items[other].view.len);
        PDB_TRY(reads_shown ? shown(evaluator, other, nesting + 1, &reference->values)
                            : accumulated(evaluator, other, &reference->values));
    }
    double **values = &evaluator->progress[index].shown;
    PDB_TRY(pdb_formula_evaluate_all(sheet->arena, &formula, sheet->view.rows.len, values));
    /* Accumulators have six digits, so the variance under a deviation's square root can come out below 0. */
    for (size_t row = 0; row < sheet->view.rows.len && !summary->view.len; row++)
        if (isnan((*values)[row]))
            (*values)[row] = 0;
    return NULL;
}

static struct pdb_error *shown(struct evaluator *evaluator, size_t index, unsigned nesting, const double **out)
{
    const struct pdb_summary *summary = &evaluator->summaries->items[index];
    if (!summary->view.len && !summary->finalize.len)
        return accumulated(evaluator, index, out);
    if (!evaluator->progress[index].shown)
        PDB_TRY(evaluate(evaluator, index, nesting));
    *out = evaluator->progress[index].shown;
    return NULL;
}

/** "TIME:Max" has the unit of TIME. */
static struct pdb_str unit_of(const struct pdb_sheet *sheet, struct pdb_str name)
{
    static const char *const suffixes[] = {":Mean", ":StdDev", ":Min", ":Max"};
    size_t metric = pdb_sheet_find_metric(sheet, pdb_str_slice(name, 0, pdb_str_find_last(name, ':')));
    for (size_t i = 0; i < PDB_COUNT_OF(suffixes) && metric != PDB_NOWHERE; i++)
        if (pdb_str_ends_with(name, pdb_str_of(suffixes[i])))
            return sheet->loaded.profile->header.metrics.items[metric].unit;
    return (struct pdb_str){0};
}

struct pdb_error *pdb_sheet_measure_stored(struct pdb_sheet *sheet, struct pdb_str name, struct pdb_measure *out)
{
    struct evaluator evaluator = {.sheet = sheet, .summaries = &sheet->loaded.profile->summaries};
    bool shows_percent = false;
    PDB_TRY(PDB_NEW(sheet->arena, evaluator.summaries->len, &evaluator.progress));
    *out = (struct pdb_measure){.name = name, .unit = unit_of(sheet, name), .role = PDB_STORED};
    for (size_t i = 0; i < evaluator.summaries->len; i++) {
        const struct pdb_summary *summary = &evaluator.summaries->items[i];
        const double *values = NULL;
        if (!pdb_str_equal(summary->name, name))
            continue;
        PDB_TRY(pdb_error_wrap(shown(&evaluator, i, 0, &values), "column %.*s", PDB_STR_ARG(name)));
        PDB_TRY(PDB_COPY(sheet->arena, values, sheet->view.rows.len,
                         &out->real[summary->is_inclusive ? PDB_INCLUSIVE : PDB_EXCLUSIVE]));
        shows_percent = summary->shows_percent;
    }
    out->is_single = !out->real[PDB_INCLUSIVE] || !out->real[PDB_EXCLUSIVE];
    if (out->is_single)
        out->real[PDB_INCLUSIVE] = out->real[PDB_EXCLUSIVE] =
            out->real[out->real[PDB_INCLUSIVE] ? PDB_INCLUSIVE : PDB_EXCLUSIVE];
    double total = out->real[PDB_EXCLUSIVE][0] = out->real[PDB_INCLUSIVE][0];
    out->hundred_percent = shows_percent && isfinite(total) ? total : 0;
    return NULL;
}
