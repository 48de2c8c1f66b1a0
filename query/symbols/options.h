/* The options of pdb_symbolize_group. */
#pragma once

#include "query/context.h"
#include "query/symbols/demangle.h"

struct pdb_symbolize_mode {
    bool is_off;
    bool skips_binaries;
    bool skips_lines; /* The symbol table alone. */
    bool is_forced;   /* Also where the profile has symbols of its own. */
    bool resets_names;
    enum pdb_demangle_mode demangle;
};

struct pdb_symbolize_options {
    struct pdb_symbolize_mode mode;
    struct pdb_str binary;
    struct pdb_str binary_path;
};

/** The request's, or the defaults if its command does not take them. */
const struct pdb_symbolize_options *pdb_symbolize_options(const struct pdb_context *context);
