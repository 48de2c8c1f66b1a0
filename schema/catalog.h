/* A catalog holds what samples refer to: mappings, functions, locations, scopes and label sets. A profile that was just
 * read has one, as do a stored space and a merged result.
 *
 * Ids are indexes. Item 0 of each array is blank: no mapping, no function, the root scope, no labels. A scope's parent
 * has a lower id than the scope, so one backward pass sums every subtree and no walk needs recursion.
 *
 * Entries can be appended as they are, which is cheapest and lets equal ones repeat, or interned. */
#pragma once

#include "base/hash.h"
#include "schema/labels.h"

enum pdb_mapping_flag {
    PDB_HAS_FUNCTIONS = 1,
    PDB_HAS_FILENAMES = 2,
    PDB_HAS_LINE_NUMBERS = 4,
    PDB_HAS_INLINE_FRAMES = 8,
};

/** A binary in memory, or a module known by name only. Mappings of one class (see pdb_mapping_same_class) intern to the
 * first, so a restart under address randomisation adds nothing. */
struct pdb_mapping {
    struct pdb_str file, build_id;
    uint64_t start, limit, file_offset;
    unsigned flags;
};

/** Readers of formats other than pprof leave system_name empty unless it differs from name: pprof's simplifying of
 * names applies only where the two are equal. */
struct pdb_function {
    struct pdb_str name, system_name, file;
    int64_t start_line;
};

struct pdb_line {
    pdb_id function;
    int64_t line, column;
};

/** Most formats have frames only. A loop, a line or a block narrows the place within the frame above it, and a call
 * hangs under the line that makes it. An entry is a heading, such as "<program root>". The offset of a loop, a line or
 * a block is no address: it numbers siblings at one place in the source, such as two calls on one line. */
enum pdb_location_kind { PDB_FRAME, PDB_LOOP, PDB_LINE, PDB_BLOCK, PDB_ENTRY };

struct pdb_location {
    pdb_id mapping;
    enum pdb_location_kind kind;
    uint64_t offset;              /* From the mapping's start, modulo 2^64; without a mapping, the address. */
    const struct pdb_line *lines; /* Innermost first: each but the last was inlined into the next. */
    uint32_t line_count;
    bool is_folded;
    bool is_inlined;   /* The last line, too, was inlined: into the frame above this location. */
    int64_t last_line; /* Where a range of source lines ends, or 0. */
};

/** A node of the calling-context tree. */
struct pdb_scope {
    pdb_id parent, location;
};

struct pdb_catalog {
    struct pdb_arena *arena;
    PDB_VEC(struct pdb_mapping) mappings; /* Item 1, if any, is the main program. */
    PDB_VEC(struct pdb_function) functions;
    PDB_VEC(struct pdb_location) locations;
    PDB_VEC(struct pdb_scope) scopes;
    PDB_VEC(struct pdb_labels) label_sets;

    /* Built on demand, so a catalog that is only read or appended to pays nothing. */
    struct pdb_catalog_index {
        struct pdb_index index;
        size_t covered; /* Items below this have been indexed. */
    } mapping_index, function_index, location_index, scope_index, label_set_index;
};

/** Leaves only the blank items. */
struct pdb_error *pdb_catalog_init(struct pdb_catalog *catalog, struct pdb_arena *arena);

/* Each gives the id of the first equal entry, or else appends a deep copy. */
struct pdb_error *pdb_catalog_mapping(struct pdb_catalog *catalog, const struct pdb_mapping *mapping, pdb_id *out);
struct pdb_error *pdb_catalog_function(struct pdb_catalog *catalog, const struct pdb_function *function, pdb_id *out);
struct pdb_error *pdb_catalog_location(struct pdb_catalog *catalog, const struct pdb_location *location, pdb_id *out);
struct pdb_error *pdb_catalog_scope(struct pdb_catalog *catalog, pdb_id parent, pdb_id location, pdb_id *out);
struct pdb_error *pdb_catalog_label_set(struct pdb_catalog *catalog, struct pdb_labels labels, pdb_id *out);

/* These look many entries up at once, which is much faster in a large catalog: they wait for memory together. They add
 * nothing, and give 0 for an entry that the catalog lacks. */
enum { PDB_LOOKUP_BATCH = 64 }; /* The largest count. */
struct pdb_error *pdb_catalog_find_functions(struct pdb_catalog *catalog, const struct pdb_function *functions,
                                             size_t count, pdb_id *out);
struct pdb_error *pdb_catalog_find_locations(struct pdb_catalog *catalog, const struct pdb_location *locations,
                                             size_t count, pdb_id *out);
struct pdb_error *pdb_catalog_find_scopes(struct pdb_catalog *catalog, const struct pdb_scope *scopes, size_t count,
                                          pdb_id *out);

/** Call it after changing entries in place and before interning again. */
void pdb_catalog_forget_indexes(struct pdb_catalog *catalog);

/** Equal size in whole pages, file offset, and build id (or file, if there is no build id). */
bool pdb_mapping_same_class(const struct pdb_mapping *a, const struct pdb_mapping *b);

static inline uint64_t pdb_location_address(const struct pdb_catalog *catalog, const struct pdb_location *location)
{
    return catalog->mappings.items[location->mapping].start + location->offset;
}
