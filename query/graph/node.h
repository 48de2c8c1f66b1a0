/* Nodes: what a report counts as one thing, be it a function, a line, a file or a class. */
#pragma once

#include "query/option.h"
#include "schema/catalog.h"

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

static inline bool pdb_granularity_is_class_or_package(enum pdb_granularity granularity)
{
    return granularity == PDB_BY_CLASSES || granularity == PDB_BY_PACKAGES;
}

struct pdb_node_options {
    enum pdb_granularity granularity;
    bool noinlines, showcolumns;
    struct pdb_str source_path, trim_path; /* Lists with ":" between entries. */
    struct pdb_str source_names;           /* Trims names as source_path does, but is never opened. */
    bool keep_object;                      /* Not an option: listings and callgrind tell binaries apart. */
    bool keep_whole_paths;                 /* Nor is this: file names are cleaned, but not trimmed. */
};

/* Both fill the struct above. The second has only the paths, for a command that reads source but counts no nodes. */
extern const struct pdb_option_group pdb_node_group, pdb_source_path_group;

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

/** What the granularity keeps of a function's name: all of it, its system name, its class, its package or nothing. */
struct pdb_error *pdb_node_name(struct pdb_arena *arena, enum pdb_granularity granularity,
                                const struct pdb_function *function, struct pdb_str *out);
/** Makes the label from the other fields. */
struct pdb_error *pdb_node_set_label(struct pdb_arena *arena, struct pdb_node *node);
/** By label, then by the other fields: an order in which only equal nodes tie. */
int pdb_node_compare(const struct pdb_node *a, const struct pdb_node *b);

/** A frame of a location. */
struct pdb_step {
    pdb_id node : 31;
    bool is_inline : 1;
};

/** Memory runs out long before there are 2^31 nodes. */
static inline struct pdb_step pdb_step_of(pdb_id node, bool is_inline)
{
    return (struct pdb_step){node & INT32_MAX, is_inline};
}

/** The nodes of a catalog's locations, each made when it is first asked for. */
struct pdb_node_table {
    pdb_nodes nodes;

    struct pdb_arena *arena;
    const struct pdb_catalog *catalog;
    const struct pdb_node_options *options;
    struct pdb_index index;
    struct pdb_function_names *functions;
    struct pdb_steps {
        const struct pdb_step *items; /* Outermost first. */
        size_t len;                   /* 0 for an inlined location under noinlines. */
    } * locations;
};

struct pdb_error *pdb_node_table_init(struct pdb_node_table *table, struct pdb_arena *arena,
                                      const struct pdb_catalog *catalog, const struct pdb_node_options *options);
struct pdb_error *pdb_node_table_add_location(struct pdb_node_table *table, pdb_id id);

/** The frames of a location. They stay valid; table->nodes may move. */
static inline struct pdb_error *pdb_node_table_steps(struct pdb_node_table *table, pdb_id location,
                                                     struct pdb_steps *out)
{
    if (!table->locations[location].items)
        PDB_TRY(pdb_node_table_add_location(table, location));
    *out = table->locations[location];
    return NULL;
}
