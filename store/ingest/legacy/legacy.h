/* The forms of pprof that came before protobuf. Each reader collects rows of values and addresses, then the memory map
 * or the symbols that follow them, and pdb_legacy_finish builds the profile. */
#pragma once

#include "base/interner.h"
#include "store/ingest/decode/text.h"
#include "store/ingest/format.h"
#include "store/ingest/pprof/names.h"

enum { PDB_LEGACY_MAX_TYPES = 4 };

struct pdb_legacy_row {
    size_t first, depth; /* Its stack in `addresses`, leaf first. */
    pdb_sum values[PDB_LEGACY_MAX_TYPES];
    int64_t object_size; /* In a heap: the label "bytes". */
};

/** Which of the profiler's own frames to drop from the stacks, once they have names. */
enum pdb_legacy_family { PDB_LEGACY_CPU, PDB_LEGACY_HEAP, PDB_LEGACY_CONTENTION };

/** Start it as {.arena, .profile, .allowance}. */
struct pdb_legacy {
    struct pdb_arena *arena;
    struct pdb_profile *profile;
    struct pdb_allowance *allowance;
    enum pdb_legacy_family family; /* Set by pdb_legacy_finish. */
    PDB_VEC(uint64_t) addresses;
    PDB_VEC(struct pdb_legacy_row) rows;
    bool may_repeat_leaf; /* It was taken from a signal's context, and then found again by unwinding. */

    /* Java's addresses mean nothing but the symbol that the file gives for each. */
    bool is_java;
    struct pdb_int_interner symbol_addresses;
    pdb_strs symbols;
};

/** Starts a row, which is valid until the next. */
struct pdb_error *pdb_legacy_add_row(struct pdb_legacy *legacy, struct pdb_legacy_row **out);
/** Appends a frame to the last row. */
struct pdb_error *pdb_legacy_add_address(struct pdb_legacy *legacy, uint64_t address);
/** Appends every "0x..." in the text, less `back`: 1 moves a return address into its call. */
struct pdb_error *pdb_legacy_add_addresses(struct pdb_legacy *legacy, struct pdb_str text, uint64_t back);
void pdb_legacy_set_period(struct pdb_legacy *legacy, struct pdb_sample_type type, int64_t period);
struct pdb_error *pdb_legacy_finish(struct pdb_legacy *legacy, enum pdb_legacy_family family);

/** Matches the start of *line and removes it. In the pattern, "#" is an integer and a space is any run of blanks. */
bool pdb_legacy_scan(struct pdb_str *line, const char *pattern, int64_t *numbers);
/** Gives the next line that is neither empty nor a comment, trimmed. */
bool pdb_legacy_next_line(struct pdb_lines *lines, struct pdb_str *line);
/** The same, but false, and without consuming it, at a line that starts another section. */
bool pdb_legacy_next_row(struct pdb_lines *lines, struct pdb_str *line);

/** Reads the rest of the lines as a memory map, into the profile's mappings. */
struct pdb_error *pdb_legacy_read_map(struct pdb_legacy *legacy, struct pdb_lines *lines);
/** The same, from the heading of a map on, if there is one. */
struct pdb_error *pdb_legacy_read_map_section(struct pdb_legacy *legacy, struct pdb_lines *lines);
bool pdb_legacy_is_map_heading(struct pdb_str line);
/** The mapping of an address, which this may extend or create. */
struct pdb_error *pdb_legacy_find_mapping(struct pdb_catalog *catalog, uint64_t address, pdb_id *out);

/** Reads the rest of the lines as Java's symbols. */
struct pdb_error *pdb_legacy_read_symbols(struct pdb_legacy *legacy, struct pdb_lines *lines);
/** Gives each location the line of its symbol, and clears its address. */
struct pdb_error *pdb_legacy_apply_symbols(struct pdb_legacy *legacy);

/** Estimates a heap's {objects, bytes} from those that were sampled once in `period` bytes. */
struct pdb_error *pdb_legacy_unsample(int64_t objects, int64_t bytes, int64_t period, pdb_sum *out);

/* The text forms. Each starts after its heading, the first line that is not a comment. */
typedef struct pdb_error *pdb_legacy_reader(struct pdb_legacy *legacy, struct pdb_str heading, struct pdb_lines *lines);
pdb_legacy_reader pdb_legacy_read_heap, pdb_legacy_read_java_heap, pdb_legacy_read_contention;
