/* A sheet is what `profdb scopes` prints: the rows of a view, with columns of values. It is filled in this order:
 *
 *     load -> tree -> filter -> view -> columns -> order -> text, JSON or CSV
 */
#pragma once

#include "query/load.h"
#include "query/scopes/meter.h"
#include "query/scopes/options.h"

/** A column: an inclusive and an exclusive value for each row of the view. Row 0 has its total. */
struct pdb_measure {
    pdb_sum whole;                  /* For an exact column: what its JSON calls the total. */
    pdb_sum *exact[PDB_COST_SIDES]; /* NULL if the values are not whole multiples of 10^exponent. */
    double *real[PDB_COST_SIDES];   /* NULL while `exact` serves. Not finite where there is no value. */
    double hundred_percent;         /* 0 if it has no percentages. */
    struct pdb_str name, unit;
    size_t prefix_length; /* Of a detail's name: that of its metric, with the colon. */
    int exponent;
    enum { PDB_COST, PDB_DETAIL, PDB_STORED, PDB_DERIVED } role; /* A detail is a statistic, or one run of two. */
    bool is_single;                                              /* Both sides are the same. */
};

/** A column that the user asked for: a metric of the profile, or else a stored statistic or formula. */
struct pdb_wanted_column {
    size_t metric; /* PDB_NOWHERE for a summary. */
    struct pdb_str name;
};

struct pdb_sheet {
    struct pdb_context *context;
    struct pdb_arena *arena;
    const struct pdb_scopes_options *options;
    struct pdb_loaded loaded;
    bool is_comparison;
    PDB_VEC(struct pdb_wanted_column) wanted;
    struct pdb_groups runs; /* The samples of the new run, then those of the base. */

    struct pdb_tree tree;
    struct pdb_view view;
    struct pdb_meter meter;
    PDB_VEC(struct pdb_measure) columns;
    size_t population; /* The number of label values that the statistics cover. */

    enum pdb_cost_side sort_side;
    pdb_ids shown;       /* Rows, in the order of printing. */
    pdb_id hot_row;      /* Where the hot path ends, if one was asked for. */
    size_t trimmed_rows; /* Left out by --nodefraction or --nodecount. */
};

/** Loads the sources and fills the sheet, up to its order. */
struct pdb_error *pdb_sheet_build(struct pdb_context *context, const pdb_strs *sources, struct pdb_sheet *out);
/** Sets `loaded` and `wanted`. */
struct pdb_error *pdb_sheet_load(struct pdb_sheet *sheet, const pdb_strs *sources);

/** Adds the wanted columns, then the runs of a comparison, the statistics and the derived columns. */
struct pdb_error *pdb_sheet_add_columns(struct pdb_sheet *sheet);
/** A metric's values over all samples. */
struct pdb_error *pdb_sheet_measure(struct pdb_sheet *sheet, size_t metric, struct pdb_measure *out);
struct pdb_error *pdb_sheet_add_statistics(struct pdb_sheet *sheet);
/** Works out the summary of this name. */
struct pdb_error *pdb_sheet_measure_stored(struct pdb_sheet *sheet, struct pdb_str name, struct pdb_measure *out);
/** The column of this name, or with this end of a detail's name; PDB_NOWHERE if there is none. */
size_t pdb_sheet_find_column(const struct pdb_sheet *sheet, struct pdb_str name);
/** The metric of this name, or PDB_NOWHERE. */
size_t pdb_sheet_find_metric(const struct pdb_sheet *sheet, struct pdb_str name);

/** Sorts and selects rows, as the options say. */
struct pdb_error *pdb_sheet_order(struct pdb_sheet *sheet);

struct pdb_error *pdb_sheet_write_text(const struct pdb_sheet *sheet);
struct pdb_error *pdb_sheet_write_json(const struct pdb_sheet *sheet);
struct pdb_error *pdb_sheet_write_csv(const struct pdb_sheet *sheet);

/** A column of zeros that details a metric: "NAME:suffix". */
struct pdb_error *pdb_measure_init_detail(struct pdb_sheet *sheet, size_t metric, const char *suffix,
                                          struct pdb_measure *out);
/** Fills in `real`, as formulas need it. */
struct pdb_error *pdb_measure_make_real(struct pdb_sheet *sheet, struct pdb_measure *measure);

static inline double pdb_measure_value(const struct pdb_measure *measure, enum pdb_cost_side side, pdb_id row)
{
    return measure->real[side] ? measure->real[side][row]
                               : pdb_sum_to_double(measure->exact[side][row], measure->exponent);
}

static inline const struct pdb_place *pdb_sheet_place(const struct pdb_sheet *sheet, pdb_id place)
{
    return &sheet->tree.places.list.items[place];
}

/** A row's level in the output, from 0. A ranking has one level. */
static inline size_t pdb_sheet_depth(const struct pdb_sheet *sheet, pdb_id row)
{
    return sheet->options->kinds ? 0 : sheet->view.rows.items[row].depth - 1;
}

/** What a row says of itself. A call has the source of the calling line, and a loop the module of its procedure. */
struct pdb_place pdb_sheet_describe(const struct pdb_sheet *sheet, pdb_id id);
