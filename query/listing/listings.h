/* The three listings, `list`, `weblist` and `disasm`. Each loads the sources with the request's options, and writes
 * JSON if that is the request's format. */
#pragma once

#include "query/context.h"

struct pdb_assembly_options {
    bool intel_syntax;
};

extern const struct pdb_option_group pdb_assembly_group;

struct pdb_listing_spec {
    struct pdb_str pattern;
    const pdb_strs *sources;
};

/* A command that calls pdb_list or pdb_weblist needs pdb_finder_run_remotely as its `run_remotely`. */
struct pdb_error *pdb_list(struct pdb_context *context, const struct pdb_listing_spec *spec);
struct pdb_error *pdb_weblist(struct pdb_context *context, const struct pdb_listing_spec *spec);
struct pdb_error *pdb_disasm(struct pdb_context *context, const struct pdb_listing_spec *spec);
