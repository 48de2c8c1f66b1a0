/* The two sides of a comparison: which profiles each holds, and their common metric, unit and denominator. */
#pragma once

#include "query/compare/per.h"
#include "query/compare/side_index.h"
#include "query/load.h"
#include "query/select/base_window.h"

#define PDB_COMPARE_GROUPS \
    &pdb_per_group, &pdb_compare_group, &pdb_select_group, &pdb_filter_group, &pdb_flatten_group, &pdb_symbolize_group
#define PDB_COMPARE_ARGUMENTS                                                                \
    {.name = "BASE", .parameter = "base", .kind = PDB_ARGUMENT_SOURCE, .is_optional = true}, \
    {                                                                                        \
        .name = "NEW", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE                    \
    }

struct pdb_side {
    struct pdb_str source;
    struct pdb_loaded loaded; /* Its shown column and total are in the comparison's unit, */
    pdb_sum factor;           /* after they were multiplied by this. */
    double denominator;       /* For `per total`, in that unit and exponent too. */
};

struct pdb_comparison {
    struct pdb_side sides[PDB_SIDES];
    struct pdb_scale scale;
};

/** For a command that needs more of a side than one merged profile. */
struct pdb_side_loader {
    struct pdb_error *(*load)(void *argument, enum pdb_side_index side, struct pdb_str source,
                              const struct pdb_select_options *select, struct pdb_loaded *out);
    void *argument;
};

/** Whether the request names a base, by a source or by a range. */
bool pdb_request_has_base(const struct pdb_request *request);
/** Loads the request's PDB_COMPARE_ARGUMENTS with its PDB_COMPARE_GROUPS, NEW first. The loader may be NULL. */
struct pdb_error *pdb_comparison_load(struct pdb_context *context, const struct pdb_side_loader *loader,
                                      struct pdb_comparison *out);

/** A line for each side and one for the metric, then an empty one. */
void pdb_comparison_write_heading(const struct pdb_comparison *comparison, struct pdb_out *out, bool as_markdown);
/** The scale, and what each side covers, as members of the open object. */
void pdb_comparison_write_json(const struct pdb_comparison *comparison, struct pdb_json *json);
