/* A sheet for programs: JSON and CSV, with the same fields in each row. Both are streamed. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "query/scopes/sheet.h"

static const char *const side_names[PDB_COST_SIDES] = {"inclusive", "exclusive"};

/** A row's place, in which a loop, a line or a block is named by its label. The name is valid until the next call. */
static struct pdb_error *describe(const struct pdb_sheet *sheet, pdb_id row, struct pdb_out *label,
                                  struct pdb_place *out)
{
    *out = pdb_sheet_describe(sheet, row);
    if (out->kind != PDB_PLACE_LOOP && out->kind != PDB_PLACE_LINE && !out->is_anonymous)
        return NULL;
    pdb_place_write_label(label, out, false);
    return pdb_out_borrow(label, &out->name);
}

static void write_value(struct pdb_json *json, const struct pdb_measure *column, enum pdb_cost_side side, pdb_id row)
{
    if (column->exact[side])
        pdb_json_decimal(json, NULL, column->exact[side][row], column->exponent);
    else
        pdb_json_double(json, NULL, column->real[side][row]);
}

static void write_json_row(struct pdb_json *json, const struct pdb_sheet *sheet, pdb_id id,
                           const struct pdb_place *place)
{
    const struct pdb_view_row *row = &sheet->view.rows.items[id];
    pdb_json_object(json, NULL);
    pdb_json_int(json, "depth", pdb_sheet_depth(sheet, id));
    pdb_json_text(json, "kind", pdb_place_kinds[row->kind]);
    pdb_json_str(json, "name", place->name);
    pdb_json_str(json, "module", place->module);
    pdb_json_str(json, "file", place->file);
    pdb_json_int(json, "line", place->line);
    pdb_json_int(json, "last_line", PDB_MAX(place->last_line, place->line));
    pdb_json_str(json, "procedure", pdb_sheet_place(sheet, row->procedure)->name);
    pdb_json_str(json, "call_file", pdb_sheet_place(sheet, row->site)->file);
    pdb_json_int(json, "call_line", pdb_sheet_place(sheet, row->site)->line);
    pdb_json_bool(json, "inlined", row->is_inlined);
    pdb_json_bool(json, "has_children", row->has_children);
    if (id == sheet->hot_row)
        pdb_json_bool(json, "ends_hot_path", true);
    for (enum pdb_cost_side side = PDB_COST_SIDES; side-- > 0;) {
        pdb_json_array(json, side_names[side]);
        for (size_t i = 0; i < sheet->columns.len; i++)
            write_value(json, &sheet->columns.items[i], side, id);
        pdb_json_end_array(json);
    }
    pdb_json_end_object(json);
}

static void write_json_heading(struct pdb_json *json, const struct pdb_sheet *sheet)
{
    pdb_json_text(json, "view", pdb_view_kinds[sheet->view.kind]);
    pdb_json_int(json, "profiles", sheet->loaded.profiles);
    if (sheet->population)
        pdb_json_int(json, "stats_count", sheet->population);
    pdb_json_array(json, "metrics");
    for (size_t i = 0; i < sheet->columns.len; i++) {
        const struct pdb_measure *column = &sheet->columns.items[i];
        pdb_json_object(json, NULL);
        pdb_json_str(json, "name", column->name);
        pdb_json_str(json, "unit", column->unit);
        if (column->exact[PDB_INCLUSIVE])
            pdb_json_decimal(json, "total", column->whole, column->exponent);
        else
            pdb_json_double(json, "total", column->real[PDB_INCLUSIVE][0]);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
}

struct pdb_error *pdb_sheet_write_json(const struct pdb_sheet *sheet)
{
    struct pdb_json json = {.out = sheet->context->out};
    struct pdb_out label = {.arena = sheet->arena};
    pdb_json_object(&json, NULL);
    write_json_heading(&json, sheet);
    pdb_json_array(&json, "rows");
    for (size_t i = 0; i < sheet->shown.len && !pdb_out_failed(json.out); i++) {
        struct pdb_place place;
        PDB_TRY(describe(sheet, sheet->shown.items[i], &label, &place));
        write_json_row(&json, sheet, sheet->shown.items[i], &place);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    return NULL;
}

static struct pdb_error *write_csv_heading(struct pdb_out *out, const struct pdb_sheet *sheet)
{
    pdb_out_text(out, "depth,kind,name,module,file,line,last_line,procedure,call_file,call_line,inlined");
    for (size_t i = 0; i < sheet->columns.len; i++) {
        const struct pdb_measure *column = &sheet->columns.items[i];
        for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++) {
            for (int is_percent = 0; is_percent <= (column->hundred_percent != 0); is_percent++) {
                struct pdb_str title;
                PDB_TRY(pdb_str_format(sheet->arena, &title, "%.*s (%c)%s", PDB_STR_ARG(column->name), "IE"[side],
                                       is_percent ? " %" : ""));
                pdb_out_char(out, ',');
                pdb_escape_csv(out, title);
            }
        }
    }
    pdb_out_char(out, '\n');
    return NULL;
}

static void write_csv_text(struct pdb_out *out, struct pdb_str text)
{
    pdb_out_char(out, ',');
    pdb_escape_csv(out, text);
}

static void write_csv_values(struct pdb_out *out, const struct pdb_measure *column, enum pdb_cost_side side, pdb_id row)
{
    double value = pdb_measure_value(column, side, row);
    pdb_out_char(out, ',');
    if (isfinite(value))
        write_value(&(struct pdb_json){.out = out, .depth = 1}, column, side, row);
    if (column->hundred_percent == 0)
        return;
    pdb_out_char(out, ',');
    if (isfinite(value))
        pdb_out_printf(out, "%.6g", value == 0 ? 0 : 100 * value / column->hundred_percent);
}

struct pdb_error *pdb_sheet_write_csv(const struct pdb_sheet *sheet)
{
    struct pdb_out *out = sheet->context->out, label = {.arena = sheet->arena};
    PDB_TRY(write_csv_heading(out, sheet));
    for (size_t i = 0; i < sheet->shown.len && !pdb_out_failed(out); i++) {
        pdb_id id = sheet->shown.items[i];
        const struct pdb_view_row *row = &sheet->view.rows.items[id];
        struct pdb_place place;
        PDB_TRY(describe(sheet, id, &label, &place));
        pdb_out_printf(out, "%zu,%s", pdb_sheet_depth(sheet, id), pdb_place_kinds[row->kind]);
        write_csv_text(out, place.name);
        write_csv_text(out, place.module);
        write_csv_text(out, place.file);
        pdb_out_printf(out, ",%" PRId64 ",%" PRId64, place.line, PDB_MAX(place.last_line, place.line));
        write_csv_text(out, pdb_sheet_place(sheet, row->procedure)->name);
        write_csv_text(out, pdb_sheet_place(sheet, row->site)->file);
        pdb_out_printf(out, ",%" PRId64 ",%s", pdb_sheet_place(sheet, row->site)->line,
                       row->is_inlined ? "true" : "false");
        for (size_t k = 0; k < sheet->columns.len; k++)
            for (enum pdb_cost_side side = 0; side < PDB_COST_SIDES; side++)
                write_csv_values(out, &sheet->columns.items[k], side, id);
        pdb_out_char(out, '\n');
    }
    return NULL;
}
