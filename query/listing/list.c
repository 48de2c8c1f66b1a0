/* Writes annotated source as text or JSON. */
#include <inttypes.h>

#include "base/escape.h"
#include "query/listing/columns.h"
#include "query/listing/listings.h"
#include "query/listing/paired.h"
#include "query/listing/routines.h"

/* Walks the lines of a routine's range that its file has, and those with a cost outside it. Start it as {routine}. */
struct rows {
    const struct pdb_routine *routine;
    size_t next_with_cost;
    struct pdb_routine_line row;
    bool is_in_range;
};

static bool next_row(struct rows *rows)
{
    const struct pdb_routine *routine = rows->routine;
    const struct pdb_routine_line *lines = routine->lines.items;
    while (rows->next_with_cost < routine->lines.len && lines[rows->next_with_cost].line <= rows->row.line)
        rows->next_with_cost++;
    int64_t line = PDB_MAX(rows->row.line + 1, routine->first_line);
    bool has_text = routine->text && line <= routine->last_line && pdb_source_has_line(routine->text, line);
    bool has_cost = rows->next_with_cost < routine->lines.len;
    if (has_cost && (!has_text || lines[rows->next_with_cost].line <= line))
        rows->row = lines[rows->next_with_cost];
    else
        rows->row = (struct pdb_routine_line){.line = line};
    rows->is_in_range = has_text && rows->row.line == line;
    return has_text || has_cost;
}

static void write_routine(const struct pdb_report *report, const struct pdb_routine *routine)
{
    struct pdb_out *out = report->context->out;
    pdb_out_text(out, "ROUTINE ======================== ");
    pdb_escape_text(out, routine->name);
    pdb_out_text(out, " in ");
    pdb_escape_text(out, routine->file);
    pdb_out_char(out, '\n');
    pdb_columns_write_sums(report, routine->cost);
    if (routine->text->problem.len) {
        pdb_out_text(out, " Error: ");
        pdb_escape_text(out, routine->text->problem);
        pdb_out_char(out, '\n');
    }
    for (struct rows rows = {.routine = routine}; next_row(&rows);) {
        if (!rows.is_in_range)
            continue;
        pdb_columns_write(report, rows.row.cost);
        pdb_out_printf(out, " %6" PRId64 ":", rows.row.line);
        pdb_escape_text(out, pdb_source_line(routine->text, rows.row.line));
        pdb_out_char(out, '\n');
    }
}

static void write_text(const struct pdb_report *report, const pdb_routines *routines)
{
    struct pdb_out *out = report->context->out;
    pdb_out_printf(out, "Total: %s\n", pdb_report_value(report, report->total).text);
    for (size_t i = 0; i < routines->len && !pdb_out_failed(out); i++) {
        const struct pdb_routine *routine = &routines->items[i];
        if (routine->text) {
            write_routine(report, routine);
        } else if (i + 1 == routines->len || !pdb_str_equal(routine[1].name, routine->name)) {
            pdb_out_text(out, "No source information for ");
            pdb_escape_text(out, routine->name);
            pdb_out_char(out, '\n');
        }
    }
}

static void write_routine_json(const struct pdb_report *report, struct pdb_json *json,
                               const struct pdb_routine *routine)
{
    pdb_json_object(json, NULL);
    pdb_routine_json(report, json, routine->name, routine->file, routine->cost, routine->text);
    pdb_json_array(json, "lines");
    for (struct rows rows = {.routine = routine}; next_row(&rows);) {
        pdb_json_object(json, NULL);
        pdb_json_int(json, "line", rows.row.line);
        pdb_columns_json(report, json, rows.row.cost);
        pdb_json_str(json, "text", routine->text ? pdb_source_line(routine->text, rows.row.line) : PDB_STR(""));
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_json(const struct pdb_listing *listing, const pdb_routines *routines)
{
    struct pdb_json json = {.out = listing->context->out};
    pdb_listing_json_start(&listing->report, &json, listing->caveat);
    for (size_t i = 0; i < routines->len && !pdb_out_failed(json.out); i++)
        write_routine_json(&listing->report, &json, &routines->items[i]);
    pdb_listing_json_end(&json);
}

/* Text has no row for these, and the user should not take the rows for all there is. */
static void note_lines_past_end(struct pdb_context *context, const pdb_routines *routines)
{
    for (size_t i = 0; i < routines->len; i++) {
        const struct pdb_routine *routine = &routines->items[i];
        int64_t last = routine->lines.items[routine->lines.len - 1].line;
        if (routine->text && !routine->text->problem.len && last && !pdb_source_has_line(routine->text, last)) {
            pdb_note(context, "%.*s has samples on line %" PRId64 " but only %zu lines: has it changed since?",
                     PDB_STR_ARG(routine->file), last, routine->text->lines.len);
            return;
        }
    }
}

static struct pdb_error *report_routines(struct pdb_context *context, struct pdb_finder *finder, const void *argument)
{
    const struct pdb_listing_spec *spec = argument;
    bool is_paired;
    PDB_TRY(pdb_paired_list_applies(context, finder, spec, &is_paired));
    if (is_paired)
        return pdb_paired_list(context, finder, spec);

    struct pdb_listing listing = {.context = context, .finder = finder, .pattern = spec->pattern};
    pdb_routines routines;
    PDB_TRY(pdb_routines_load(&listing, spec->sources, &routines));
    note_lines_past_end(context, &routines);
    if (pdb_request_format_is(context->request, "json"))
        write_json(&listing, &routines);
    else
        write_text(&listing.report, &routines);
    return NULL;
}

struct pdb_error *pdb_list(struct pdb_context *context, const struct pdb_listing_spec *spec)
{
    return pdb_finder_run(context, report_routines, spec);
}
