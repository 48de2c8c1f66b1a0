/* The columns of metrics, of the two runs of a comparison, and of the user's formulas. */
#include <math.h>

#include "query/scopes/sheet.h"

enum { NEW_SAMPLES, BASE_SAMPLES };

static const struct pdb_metric *metric_at(const struct pdb_sheet *sheet, size_t metric)
{
    return &sheet->loaded.profile->header.metrics.items[metric];
}

static struct pdb_error *name_detail(struct pdb_sheet *sheet, size_t metric, const char *suffix,
                                     struct pdb_measure *out)
{
    struct pdb_str name = metric_at(sheet, metric)->name;
    out->role = PDB_DETAIL;
    out->prefix_length = name.len + 1;
    out->hundred_percent = 0;
    return pdb_str_join(sheet->arena, (struct pdb_str[]){name, pdb_str_of(suffix)}, 2, PDB_STR(":"), &out->name);
}

struct pdb_error *pdb_measure_init_detail(struct pdb_sheet *sheet, size_t metric, const char *suffix,
                                          struct pdb_measure *out)
{
    *out = (struct pdb_measure){.unit = metric_at(sheet, metric)->unit};
    PDB_TRY(PDB_NEW(sheet->arena, sheet->view.rows.len, &out->real[PDB_INCLUSIVE]));
    PDB_TRY(PDB_NEW(sheet->arena, sheet->view.rows.len, &out->real[PDB_EXCLUSIVE]));
    return name_detail(sheet, metric, suffix, out);
}

struct pdb_error *pdb_measure_make_real(struct pdb_sheet *sheet, struct pdb_measure *measure)
{
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        if (measure->real[side])
            continue;
        double *values;
        PDB_TRY(PDB_NEW(sheet->arena, sheet->view.rows.len, &values));
        for (pdb_id row = 0; row < sheet->view.rows.len; row++)
            values[row] = pdb_measure_value(measure, side, row);
        measure->real[side] = values;
    }
    return NULL;
}

/** The base's samples are negative, and are given here as they were measured. */
static struct pdb_error *measure_run(struct pdb_sheet *sheet, size_t index, size_t run, struct pdb_measure *out)
{
    const struct pdb_metric *metric = metric_at(sheet, index);
    *out = (struct pdb_measure){.name = metric->name, .unit = metric->unit, .exponent = metric->exponent};
    PDB_TRY(pdb_check_cancelled(sheet->context));
    pdb_meter_read(&sheet->meter, index, &sheet->runs, run);
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        PDB_TRY(PDB_COPY(sheet->arena, sheet->meter.values[side], sheet->view.rows.len, &out->exact[side]));
        for (size_t row = 0; row < sheet->view.rows.len && run == BASE_SAMPLES; row++)
            out->exact[side][row] = -out->exact[side][row];
    }
    out->whole = out->exact[PDB_INCLUSIVE][0];
    return NULL;
}

/** Replaces the column by `weight` times itself plus `other_weight` times the other. */
static struct pdb_error *blend(struct pdb_sheet *sheet, struct pdb_measure *column, double weight,
                               const struct pdb_measure *other, double other_weight)
{
    long double unit = (long double)pdb_power_of_ten(-column->exponent);
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        PDB_TRY(PDB_NEW(sheet->arena, sheet->view.rows.len, &column->real[side]));
        for (size_t row = 0; row < sheet->view.rows.len; row++) {
            /* Each part is rounded to a double first, so that a run that scales exactly leaves exactly 0. */
            double own = (double)column->exact[side][row] * weight;
            double others = (double)other->exact[side][row] * other_weight;
            column->real[side][row] = (double)((own + others) / unit);
        }
        column->exact[side] = NULL;
    }
    return NULL;
}

struct pdb_error *pdb_sheet_measure(struct pdb_sheet *sheet, size_t metric, struct pdb_measure *out)
{
    double scale = sheet->options->base_scale;
    PDB_TRY(measure_run(sheet, metric, NEW_SAMPLES, out));
    out->whole = sheet->loaded.totals[metric];
    out->hundred_percent = scale * pdb_sum_to_double(out->whole, out->exponent);
    if (!sheet->is_comparison)
        return NULL;
    struct pdb_measure base;
    PDB_TRY(measure_run(sheet, metric, BASE_SAMPLES, &base));
    if (scale != 1)
        return blend(sheet, out, 1, &base, -scale);
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++)
        for (size_t row = 0; row < sheet->view.rows.len; row++)
            out->exact[side][row] -= base.exact[side][row];
    out->whole = out->exact[PDB_INCLUSIVE][0];
    return NULL;
}

static struct pdb_error *add_runs(struct pdb_sheet *sheet, size_t metric)
{
    struct pdb_measure column;
    PDB_TRY(measure_run(sheet, metric, BASE_SAMPLES, &column));
    PDB_TRY(name_detail(sheet, metric, "base", &column));
    if (sheet->options->base_scale != 1)
        PDB_TRY(blend(sheet, &column, sheet->options->base_scale, &column, 0));
    PDB_TRY(PDB_VEC_PUSH(sheet->arena, &sheet->columns, column));
    PDB_TRY(measure_run(sheet, metric, NEW_SAMPLES, &column));
    PDB_TRY(name_detail(sheet, metric, "new", &column));
    return PDB_VEC_PUSH(sheet->arena, &sheet->columns, column);
}

size_t pdb_sheet_find_column(const struct pdb_sheet *sheet, struct pdb_str name)
{
    const struct pdb_measure *columns = sheet->columns.items;
    for (size_t i = 0; i < sheet->columns.len; i++)
        if (pdb_str_equal(columns[i].name, name))
            return i;
    for (size_t i = 0; i < sheet->columns.len; i++)
        if (pdb_str_equal(pdb_str_slice(columns[i].name, columns[i].prefix_length, columns[i].name.len), name))
            return i;
    return PDB_NOWHERE;
}

/** Column k is $2k on its inclusive side and $2k+1 on its exclusive one. A name stands for the side being computed. */
static struct pdb_error *bind(struct pdb_sheet *sheet, const struct pdb_formula *formula, enum pdb_cost_side side,
                              struct pdb_reference *reference)
{
    size_t column = reference->name.len ? pdb_sheet_find_column(sheet, reference->name) : (size_t)reference->number / 2;
    if (reference->sigil == '#')
        return pdb_formula_error(formula, reference->offset, "# belongs to stored formulas; write $");
    if (column >= sheet->columns.len) {
        struct pdb_str problem;
        PDB_TRY(pdb_str_format(sheet->arena, &problem, "there is no such column; those so far are $0 to $%zu",
                               2 * sheet->columns.len - 1));
        return pdb_formula_error(formula, reference->offset, problem.data);
    }
    PDB_TRY(pdb_measure_make_real(sheet, &sheet->columns.items[column]));
    reference->values = sheet->columns.items[column].real[reference->name.len ? side : reference->number % 2];
    return NULL;
}

static struct pdb_error *add_derived(struct pdb_sheet *sheet, const struct pdb_derivation *derivation)
{
    const struct pdb_formula *formula = &derivation->formula;
    struct pdb_measure column = {.name = derivation->name, .role = PDB_DERIVED, .is_single = true};
    for (size_t i = 0; i < sheet->columns.len; i++)
        if (pdb_str_equal(sheet->columns.items[i].name, column.name))
            return pdb_error_new(PDB_USAGE, "there is already a column named %.*s", PDB_STR_ARG(column.name));
    for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
        for (size_t i = 0; i < formula->references.len; i++) {
            PDB_TRY(bind(sheet, formula, side, &formula->references.items[i]));
            column.is_single &= !formula->references.items[i].name.len;
        }
        PDB_TRY(pdb_formula_evaluate_all(sheet->arena, formula, sheet->view.rows.len, &column.real[side]));
    }
    double total = column.real[PDB_INCLUSIVE][0];
    column.hundred_percent = isfinite(total) ? total : 0;
    return PDB_VEC_PUSH(sheet->arena, &sheet->columns, column);
}

struct pdb_error *pdb_sheet_add_columns(struct pdb_sheet *sheet)
{
    for (size_t i = 0; i < sheet->wanted.len; i++) {
        const struct pdb_wanted_column *wanted = &sheet->wanted.items[i];
        struct pdb_measure column;
        PDB_TRY(wanted->metric == PDB_NOWHERE ? pdb_sheet_measure_stored(sheet, wanted->name, &column)
                                              : pdb_sheet_measure(sheet, wanted->metric, &column));
        PDB_TRY(PDB_VEC_PUSH(sheet->arena, &sheet->columns, column));
    }
    for (size_t i = 0; i < sheet->wanted.len && sheet->is_comparison; i++)
        if (sheet->wanted.items[i].metric != PDB_NOWHERE)
            PDB_TRY(add_runs(sheet, sheet->wanted.items[i].metric));
    if (sheet->options->stats.len)
        PDB_TRY(pdb_error_wrap(pdb_sheet_add_statistics(sheet), "--stats"));
    for (size_t i = 0; i < sheet->options->derivations.len; i++)
        PDB_TRY(pdb_error_wrap(add_derived(sheet, &sheet->options->derivations.items[i]), "--derive"));
    return NULL;
}
