/* Chooses the metrics of a merge, and finds each of them in each piece. */
#pragma once

#include "query/select/selection.h"

struct pdb_column_spec {
    const pdb_strs *names; /* Of --metric; none for the default. */
    bool all;              /* Also every metric that the pieces share. */
    bool first;            /* Also the pieces' first metric, as column 0. */
    bool as_pprof_does;    /* Files that differ only in their kinds merge too. */
};

struct pdb_columns {
    /* Each in the smallest unit and exponent that a piece has for it, so that every value converts exactly. */
    PDB_VEC(struct pdb_metric) metrics;
    PDB_VEC(size_t) shown;     /* The column of each name, or of the default. */
    PDB_VEC(size_t) positions; /* Of each in the first piece. */
    bool ignores_kind;         /* As pprof does, files merge by name alone, unless only their kinds differ. */
};

/** The first selection holds the sources, and any other a base. Leaves out of each the pieces that lack the metric,
 * then applies its `last`. */
struct pdb_error *pdb_columns_choose(struct pdb_selection *selections, size_t count, const struct pdb_column_spec *spec,
                                     struct pdb_columns *out);

/** Where a header has this column, or PDB_NOWHERE. */
size_t pdb_columns_find(const struct pdb_columns *columns, size_t column, const struct pdb_header *header);

/** Lowers *target's unit and exponent, where need be, so that values of `other` convert to them exactly. */
struct pdb_error *pdb_metric_accommodate(struct pdb_metric *target, const struct pdb_metric *other);
/** The factor from a metric to one that accommodates it. */
pdb_sum pdb_metric_factor(const struct pdb_metric *from, const struct pdb_metric *to);
