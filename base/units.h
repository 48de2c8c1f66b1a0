/* Units of memory, time and GCU, converted and printed as pprof does. */
#pragma once

#include "base/sum.h"

enum pdb_unit_family { PDB_UNIT_MEMORY, PDB_UNIT_TIME, PDB_UNIT_GCU };

struct pdb_unit {
    enum pdb_unit_family family;
    const char *symbol; /* As printed: "ms". */
    pdb_sum size;       /* In the family's smallest unit. */
};

/** NULL for a unit of no known family, such as "count". */
const struct pdb_unit *pdb_unit_find(struct pdb_str name);

struct pdb_quantity {
    double value;
    struct pdb_str unit;
};

/** Converts to the target unit; "auto" or "minimum" picks the largest in which the size is at least 1. A target outside
 * the family gives the family's default. A value of an unknown unit is never scaled. */
struct pdb_quantity pdb_unit_convert(double value, struct pdb_str unit, struct pdb_str target);
/** The converted value with two decimals and its unit: "1.50MB", "20ms", "0". Safe to print as plain text. */
struct pdb_short_text pdb_unit_text(double value, struct pdb_str unit, struct pdb_str target);
/** |value / total| in six characters: "  100%", "12.50%", " 0.42%". */
struct pdb_short_text pdb_percent_text(double value, double total);
/** Reads "4096", "512MB" or "1.5GiB", in steps of 1024. */
struct pdb_error *pdb_size_parse(struct pdb_str text, int64_t *out);
