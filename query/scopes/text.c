/* A sheet for the terminal: values at the left, and the tree, with its long names, at the right. */
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"
#include "query/render/table.h"
#include "query/scopes/sheet.h"

/** Deeper rows state their level, as indenting them all would take quadratic space. */
enum { MAX_INDENT = 40 };

/** One column of the text. */
struct field {
    const struct pdb_measure *measure;
    enum pdb_cost_side side;
    bool is_percent;
};

struct printer {
    const struct pdb_sheet *sheet;
    struct pdb_str unit;
    PDB_VEC(struct field) fields;
    PDB_VEC(struct pdb_column) titles;
};

static struct pdb_error *add_field(struct printer *printer, struct field field, struct pdb_str title)
{
    struct pdb_arena *arena = printer->sheet->arena;
    PDB_TRY(PDB_VEC_PUSH(arena, &printer->fields, field));
    return PDB_VEC_PUSH(arena, &printer->titles, (struct pdb_column){title, PDB_ALIGN_RIGHT});
}

static struct pdb_error *add_side(struct printer *printer, const struct pdb_measure *measure, enum pdb_cost_side side)
{
    const struct pdb_sheet *sheet = printer->sheet;
    struct pdb_str title = measure->name;
    if (sheet->wanted.len == 1)
        title = pdb_str_slice(title, measure->prefix_length, title.len);
    if (sheet->wanted.len == 1 && measure->role == PDB_COST)
        title = side == PDB_INCLUSIVE ? PDB_STR("inclusive") : PDB_STR("exclusive");
    else if (!measure->is_single)
        PDB_TRY(pdb_str_format(sheet->arena, &title, "%.*s (%c)", PDB_STR_ARG(title), "IE"[side]));
    PDB_TRY(add_field(printer, (struct field){measure, side, false}, title));
    return measure->hundred_percent == 0 ? NULL : add_field(printer, (struct field){measure, side, true}, PDB_STR("%"));
}

/** To save room, a detail shows only the side by which the rows are sorted. */
static struct pdb_error *choose_fields(struct printer *printer)
{
    const struct pdb_sheet *sheet = printer->sheet;
    for (size_t i = 0; i < sheet->columns.len; i++) {
        const struct pdb_measure *measure = &sheet->columns.items[i];
        for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++)
            if (side == sheet->sort_side || (!measure->is_single && measure->role != PDB_DETAIL))
                PDB_TRY(add_side(printer, measure, side));
    }
    return PDB_VEC_PUSH(sheet->arena, &printer->titles, (struct pdb_column){PDB_STR("scope"), PDB_ALIGN_LEFT});
}

static struct pdb_short_text amount_text(const struct printer *printer, const struct pdb_measure *measure, double value)
{
    struct pdb_short_text text;
    if (pdb_unit_find(measure->unit))
        return pdb_unit_text(value, measure->unit, printer->unit);
    bool is_whole = fabs(value) < 1e15 && (fabs(value) >= 1000 || value == rint(value));
    snprintf(text.text, sizeof text.text, is_whole ? "%.0f" : "%.4g", value);
    return text;
}

/** A value of 0 is an empty cell. */
static struct pdb_short_text cell_text(const struct printer *printer, struct field field, pdb_id row)
{
    struct pdb_short_text text = {""};
    double value = pdb_measure_value(field.measure, field.side, row),
           percent = 100 * value / field.measure->hundred_percent;
    if (value == 0 || (field.is_percent && !isfinite(percent)))
        return text;
    if (!isfinite(value))
        return (struct pdb_short_text){"?"};
    if (!field.is_percent)
        return amount_text(printer, field.measure, value);
    snprintf(text.text, sizeof text.text, fabs(percent) < 1e6 ? "%.1f%%" : "%.3g%%", percent);
    return text;
}

static void write_citation(struct pdb_out *out, const char *before, const struct pdb_place *place, const char *after)
{
    if (place->line <= 0)
        return;
    pdb_out_text(out, before);
    pdb_place_write_source(out, place);
    pdb_out_text(out, after);
}

static void write_scope(struct pdb_out *out, const struct pdb_sheet *sheet, pdb_id id)
{
    const struct pdb_view_row *row = &sheet->view.rows.items[id];
    struct pdb_place place = pdb_sheet_describe(sheet, id);
    size_t depth = pdb_sheet_depth(sheet, id);
    pdb_out_repeat(out, ' ', 2 * PDB_MIN(depth, MAX_INDENT));
    if (depth > MAX_INDENT)
        pdb_out_printf(out, "(level %zu) ", depth + 1);

    if (row->kind == PDB_PLACE_MODULE || row->kind == PDB_PLACE_FILE) {
        pdb_out_str(out, place.name);
        if (!place.name.len)
            pdb_out_printf(out, "<unknown %s>", pdb_place_kinds[row->kind]);
    } else if (row->kind == PDB_PLACE_CALL) {
        bool is_flat = sheet->view.kind == PDB_FLAT;
        pdb_out_text(out, is_flat ? "call of " : row->is_inlined ? "inlined in " : "from ");
        pdb_place_write_label(out, &place, is_flat && row->is_inlined);
        write_citation(out, " at ", &place, "");
    } else {
        pdb_place_write_label(out, &place, row->is_inlined);
        if (row->kind == PDB_PLACE_PROCEDURE)
            write_citation(out, "  (", &place, ")");
        write_citation(out, row->is_inlined ? "  inlined at " : "  called at ", pdb_sheet_place(sheet, row->site), "");
    }
    if (sheet->options->kinds && row->procedure && sheet->view.kind != PDB_BOTTOM_UP) {
        pdb_out_text(out, "  in ");
        pdb_out_str(out, pdb_sheet_place(sheet, row->procedure)->name);
    }
}

static void add_values(const struct printer *printer, struct pdb_table *table, pdb_id row)
{
    for (size_t i = 0; i < printer->fields.len; i++)
        pdb_table_add(table, pdb_str_of(cell_text(printer, printer->fields.items[i], row).text));
}

static void write_list(struct pdb_out *out, const pdb_strs *items)
{
    for (size_t i = 0; i < items->len; i++) {
        pdb_out_text(out, i ? ", " : "");
        pdb_escape_text(out, items->items[i]);
    }
}

/** Names the stored columns that are not shown, as nothing else does. */
static struct pdb_error *write_stored_names(const struct pdb_sheet *sheet, struct pdb_out *out)
{
    const pdb_summaries *summaries = &sheet->loaded.profile->summaries;
    pdb_strs names = {0};
    for (size_t i = 0; i < summaries->len; i++) {
        const struct pdb_summary *summary = &summaries->items[i];
        bool is_own_column = summary->values.len || summary->view.len;
        if (is_own_column && !summary->is_hidden && pdb_sheet_find_column(sheet, summary->name) == PDB_NOWHERE)
            PDB_TRY(PDB_VEC_PUSH(sheet->arena, &names, summary->name));
    }
    pdb_strs_sort_unique(&names);
    if (names.len) {
        pdb_out_text(out, "Also stored, for --metric: ");
        write_list(out, &names);
        pdb_out_char(out, '\n');
    }
    return NULL;
}

static struct pdb_error *write_heading(const struct pdb_sheet *sheet, struct pdb_out *out)
{
    const struct pdb_scopes_options *options = sheet->options;
    pdb_strs names = {0};
    for (size_t i = 0; i < sheet->wanted.len; i++)
        PDB_TRY(PDB_VEC_PUSH(sheet->arena, &names, sheet->wanted.items[i].name));
    pdb_out_printf(out, "%s %s view of ", options->hot_path ? "Hot path in the" : "The", pdb_view_kinds[options->view]);
    write_list(out, &names);
    pdb_out_printf(out, " in %s profile%s\n", pdb_sum_text(sheet->loaded.profiles, 0).text,
                   PDB_PLURAL(sheet->loaded.profiles));
    if (sheet->is_comparison) {
        pdb_out_text(out, "Values are changes, and percentages are of the base");
        if (options->base_scale != 1)
            pdb_out_printf(out, ", which is multiplied by %g", options->base_scale);
        pdb_out_char(out, '\n');
    }
    if (sheet->population) {
        pdb_out_printf(out, "Statistics are over %zu value%s of ", sheet->population, PDB_PLURAL(sheet->population));
        write_list(out, &options->stats);
        pdb_out_text(out, "; idle ones count as 0\n");
    }
    PDB_TRY(write_stored_names(sheet, out));
    pdb_out_char(out, '\n');
    return NULL;
}

struct pdb_error *pdb_sheet_write_text(const struct pdb_sheet *sheet)
{
    const struct pdb_filter_options *filter = pdb_request_options(sheet->context->request, &pdb_filter_group);
    struct printer printer = {.sheet = sheet, .unit = filter->unit.len ? filter->unit : PDB_STR("auto")};
    PDB_TRY(choose_fields(&printer));
    struct pdb_table table = {.arena = sheet->arena, .columns = printer.titles.items, .width = printer.titles.len};
    struct pdb_out *out = sheet->context->out, label = {.arena = sheet->arena};
    PDB_TRY(write_heading(sheet, out));

    add_values(&printer, &table, 0);
    pdb_table_add(&table, PDB_STR("total"));
    struct pdb_error *err = NULL;
    for (size_t i = 0; i < sheet->shown.len && !err; i++) {
        struct pdb_str text = {0};
        add_values(&printer, &table, sheet->shown.items[i]);
        write_scope(&label, sheet, sheet->shown.items[i]);
        err = pdb_out_borrow(&label, &text);
        pdb_table_add(&table, text);
    }
    if (err) {
        pdb_error_free(table.error);
        return err;
    }
    PDB_TRY(pdb_table_write(&table, out));
    if (sheet->trimmed_rows)
        pdb_out_printf(out, "\n%zu smaller row%s hidden; --trim=false shows all\n", sheet->trimmed_rows,
                       sheet->trimmed_rows == 1 ? " is" : "s are");
    return NULL;
}
