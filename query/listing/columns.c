#include "query/listing/columns.h"

struct pdb_short_text pdb_column_value(const struct pdb_report *report, pdb_sum value)
{
    return value ? pdb_report_value(report, value) : (struct pdb_short_text){"."};
}

void pdb_columns_write(const struct pdb_report *report, struct pdb_cost cost)
{
    pdb_out_printf(report->context->out, "%10s %10s", pdb_column_value(report, cost.flat).text,
                   pdb_column_value(report, cost.cum).text);
}

void pdb_columns_write_sums(const struct pdb_report *report, struct pdb_cost cost)
{
    pdb_out_printf(report->context->out, "%10s %10s (flat, cum) %s of Total\n",
                   pdb_report_value(report, cost.flat).text, pdb_report_value(report, cost.cum).text,
                   pdb_report_percent(report, cost.cum).text);
}

void pdb_columns_json(const struct pdb_report *report, struct pdb_json *json, struct pdb_cost cost)
{
    pdb_report_json_value(report, json, "flat", cost.flat);
    pdb_report_json_value(report, json, "cum", cost.cum);
}

void pdb_line_json(struct pdb_json *json, const struct pdb_catalog *catalog, struct pdb_line line)
{
    pdb_json_str(json, "function", catalog->functions.items[line.function].name);
    pdb_json_str(json, "file", catalog->functions.items[line.function].file);
    pdb_json_int(json, "line", line.line);
}

void pdb_routine_json(const struct pdb_report *report, struct pdb_json *json, struct pdb_str name, struct pdb_str file,
                      struct pdb_cost cost, const struct pdb_source_text *text)
{
    pdb_json_str(json, "name", name);
    pdb_json_str(json, "file", file);
    pdb_columns_json(report, json, cost);
    if (text && text->problem.len)
        pdb_json_str(json, "error", text->problem);
}

void pdb_listing_json_start(const struct pdb_report *report, struct pdb_json *json, struct pdb_str note)
{
    pdb_json_object(json, NULL);
    pdb_report_json_header(report, json);
    if (note.len)
        pdb_json_str(json, "note", note);
    pdb_json_array(json, "routines");
}

void pdb_listing_json_end(struct pdb_json *json)
{
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}
