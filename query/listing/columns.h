/* The flat and cum columns, and the parts of JSON, that all listings share. */
#pragma once

#include "query/listing/text.h"
#include "query/report/report.h"

/** The value as printed, or a dot for 0. */
struct pdb_short_text pdb_column_value(const struct pdb_report *report, pdb_sum value);
/** Both values in ten characters each. */
void pdb_columns_write(const struct pdb_report *report, struct pdb_cost cost);
/** The line that follows a routine's name. */
void pdb_columns_write_sums(const struct pdb_report *report, struct pdb_cost cost);
/** The members "flat" and "cum". */
void pdb_columns_json(const struct pdb_report *report, struct pdb_json *json, struct pdb_cost cost);
/** The members "function", "file" and "line". */
void pdb_line_json(struct pdb_json *json, const struct pdb_catalog *catalog, struct pdb_line line);
/** The members "name", "file", "flat", "cum" and, if the text cannot be shown, "error". The text may be NULL. */
void pdb_routine_json(const struct pdb_report *report, struct pdb_json *json, struct pdb_str name, struct pdb_str file,
                      struct pdb_cost cost, const struct pdb_source_text *text);
/** These enclose the members of "routines". The note may be empty. */
void pdb_listing_json_start(const struct pdb_report *report, struct pdb_json *json, struct pdb_str note);
void pdb_listing_json_end(struct pdb_json *json);
