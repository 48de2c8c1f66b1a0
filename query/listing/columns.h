/* The flat and cum columns, as all listings write them. */
#pragma once

#include "query/render/report.h"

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
