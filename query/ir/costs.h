/* A profile's cost by method and by line, under the names that compiler graphs use. */
#pragma once

#include "base/interner.h"
#include "query/ir/places.h"
#include "query/report/report.h"

struct pdb_ir_profile_options {
    pdb_strs sources;
    struct pdb_window window;
};

/* Both fill the struct above. The second also has a window of its own, for where --from and --to choose dumps. */
extern const struct pdb_option_group pdb_ir_profile_group, pdb_ir_profile_window_group;

struct pdb_ir_costs {
    bool is_loaded; /* False without --profile. Every cost is then 0, and the writers below write nothing. */
    struct pdb_report report;
    struct pdb_str_interner keys;
    PDB_VEC(struct pdb_cost) costs;
    struct pdb_out key;
};

/** The command must take pdb_select_group. */
struct pdb_error *pdb_ir_costs_load(struct pdb_context *context, const pdb_strs *sources, struct pdb_ir_costs *out);

enum { PDB_WHOLE_METHOD = -1 };

/** The cost of a method, or of one of its lines. With no method, that of a line of the file. */
struct pdb_error *pdb_ir_cost_of(struct pdb_ir_costs *costs, struct pdb_str method, struct pdb_str file, int64_t line,
                                 struct pdb_cost *out);

/** The members "flat" and "cum". */
void pdb_ir_json_cost(const struct pdb_ir_costs *costs, struct pdb_json *json, struct pdb_cost cost);
/** "." for nothing, as listings print it. */
struct pdb_short_text pdb_ir_cost_text(const struct pdb_ir_costs *costs, pdb_sum value);
/** A line with the metric and its total. */
void pdb_ir_write_total(const struct pdb_ir_costs *costs, struct pdb_out *out);
