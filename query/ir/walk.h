/* Walks the graphs of dumps in order, stored ones and files alike, with one volume of terms in memory at a time. */
#pragma once

#include "query/ir/choose.h"

/** The most that a command may hold of the names and texts of a dump, which can repeat one string without end. */
#define PDB_IR_MAX_MEMORY ((size_t)1 << 30)

/** The graph at which a walk stands. All of it is valid only during the visit. */
struct pdb_ir_entry {
    const struct pdb_ir_dump *dump;
    const struct pdb_record *graph;
    const struct pdb_record *groups; /* By index; it has at least those around the graph. */
    bool is_done;                    /* The visitor sets it to end the walk of this dump. */
    struct pdb_ir_walk *walk;
};

typedef struct pdb_error *pdb_ir_visitor(struct pdb_ir_entry *entry, void *argument);

/** Visits the graphs of the stored dumps that SOURCEs choose, and then those of the files. */
struct pdb_error *pdb_ir_walk_sources(struct pdb_context *context, const pdb_strs *sources,
                                      const struct pdb_window *window, pdb_ir_visitor *visit, void *argument);
struct pdb_error *pdb_ir_walk_dump(struct pdb_context *context, const struct pdb_ir_dump *dump, pdb_ir_visitor *visit,
                                   void *argument);

/** The table that holds the entry's terms. A stored dump loads it only now. */
struct pdb_error *pdb_ir_entry_terms(const struct pdb_ir_entry *entry, const struct pdb_terms **out);
/** The same, with the term that lists the graph's nodes. */
struct pdb_error *pdb_ir_entry_nodes(const struct pdb_ir_entry *entry, const struct pdb_terms **terms,
                                     const struct pdb_term **nodes);

enum pdb_ir_memo { PDB_MEMO_METHOD, PDB_MEMO_SEARCH, PDB_MEMO_COUNT };

/** A number for each term of that table, 0 at first and as lasting as the table: phases share most of their nodes, so
 * an answer is worth keeping. */
struct pdb_error *pdb_ir_entry_memo(const struct pdb_ir_entry *entry, enum pdb_ir_memo which, uint32_t **out);

/** The group of the method that the graph is of: the innermost that names one, else the outermost. NULL if none. */
const struct pdb_record *pdb_ir_entry_unit(const struct pdb_ir_entry *entry);
/** The outermost group around the graph, which is its compilation. NULL if none. */
const struct pdb_record *pdb_ir_entry_compilation(const struct pdb_ir_entry *entry);

/** What reports say of a graph. */
struct pdb_ir_heading {
    struct pdb_record record;
    int64_t dump;        /* 0 for a file. */
    struct pdb_str id;   /* As a GRAPH argument. */
    struct pdb_str name; /* The names of its groups and its title. */
};

struct pdb_error *pdb_ir_heading_of(struct pdb_arena *arena, const struct pdb_ir_entry *entry,
                                    struct pdb_ir_heading *out);
/** A number for a stored graph, and PATH:INDEX for one of a file. */
void pdb_ir_json_id(struct pdb_json *json, const char *key, const struct pdb_ir_heading *heading);
/** The members "id", "name", "index", "number" and "duplicate". */
void pdb_ir_json_heading(struct pdb_json *json, const struct pdb_ir_heading *heading);
