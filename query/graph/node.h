/* Nodes: what a report counts as one thing, be it a function, a line, a file or a class. */
#pragma once

#include "base/hash.h"
#include "query/option.h"

enum pdb_granularity {
    PDB_BY_FUNCTIONS,
    PDB_BY_FILE_FUNCTIONS,
    PDB_BY_FILES,
    PDB_BY_LINES,
    PDB_BY_ADDRESSES,
    PDB_BY_METHODS,
    PDB_BY_CLASSES,
    PDB_BY_PACKAGES,
};

struct pdb_node_options {
    enum pdb_granularity granularity;
    bool noinlines, showcolumns;
    struct pdb_str source_path, trim_path; /* Lists with ":" between entries. */
    bool keep_object;                      /* Not an option: listings and callgrind tell binaries apart. */
};

extern const struct pdb_option_group pdb_node_group;

/** Fields that the granularity does not keep are blank. */
struct pdb_node {
    struct pdb_str name, file, object;
    uint64_t address;
    int64_t start_line, line, column;
    struct pdb_str label; /* The printable name, made of the above. Not escaped. */
};
typedef PDB_VEC(struct pdb_node) pdb_nodes;

/** A source file's name as reports print it: trimmed by source_path and trim_path, then cleaned. */
struct pdb_error *pdb_node_trim_path(struct pdb_arena *arena, const struct pdb_node_options *options,
                                     struct pdb_str path, struct pdb_str *out);
