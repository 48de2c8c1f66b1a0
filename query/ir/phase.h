/* One graph, fetched whole, and the ways in which reports write its nodes. */
#pragma once

#include "query/ir/walk.h"
#include "schema/graph.h"

struct pdb_ir_phase {
    struct pdb_ir_dump dump;
    struct pdb_ir_heading heading;
    int64_t unit; /* The index of the group that pdb_ir_entry_unit gives, or PDB_NO_RECORD. */
    struct pdb_ir_graph graph;
};

typedef struct pdb_error *pdb_ir_phase_user(struct pdb_context *context, struct pdb_ir_phase *phase);

/** Lends the graph that a GRAPH argument names, for the length of one call. */
struct pdb_error *pdb_ir_borrow(struct pdb_context *context, struct pdb_str text, pdb_ir_phase_user *use);
/** Copies the graph's terms into a table of the caller's, so graphs that share a table can be compared by id. */
struct pdb_error *pdb_ir_fetch(struct pdb_context *context, const struct pdb_ir_dump *dump, int64_t index,
                               struct pdb_terms *terms, struct pdb_ir_phase *out);
/** The same for a GRAPH argument. */
struct pdb_error *pdb_ir_fetch_named(struct pdb_context *context, struct pdb_str text, struct pdb_terms *terms,
                                     struct pdb_ir_phase *out);

/** Gives terms as text, each valid until the next. Start it as {.terms, .buffer.arena}. A failure goes to *error. */
struct pdb_ir_texts {
    const struct pdb_terms *terms;
    struct pdb_out buffer;
    struct pdb_error *error;
};

struct pdb_str pdb_ir_label(struct pdb_ir_texts *texts, const struct pdb_term *node);
struct pdb_str pdb_ir_value(struct pdb_ir_texts *texts, const struct pdb_term *value);
/** What has been written to texts->buffer. */
struct pdb_str pdb_ir_take(struct pdb_ir_texts *texts);
/** Gives the first failure: that of the texts, else `err`, which it consumes. */
struct pdb_error *pdb_ir_texts_finish(struct pdb_ir_texts *texts, struct pdb_error *err);

/** Most of what a graph prints repeats. This keeps short renderings under keys of the caller's. */
struct pdb_ir_snippets {
    struct pdb_arena *arena;
    struct pdb_int_interner keys;
    pdb_strs texts;
};

/** Empty if there is none. */
static inline struct pdb_str pdb_ir_snippet(const struct pdb_ir_snippets *snippets, uint64_t key)
{
    pdb_id id = pdb_find_int(&snippets->keys, key);
    return id == PDB_NO_ID ? (struct pdb_str){0} : snippets->texts.items[id];
}

/** Takes what `draft` has collected, and keeps it if it is short. It is valid at least until the draft's next use. */
struct pdb_error *pdb_ir_snippet_keep(struct pdb_ir_snippets *snippets, uint64_t key, struct pdb_out *draft,
                                      struct pdb_str *out);

/** The members "id", "label" and "class". */
void pdb_ir_json_node(struct pdb_json *json, struct pdb_ir_texts *texts, const struct pdb_term *node);
void pdb_ir_json_edge(struct pdb_json *json, const struct pdb_ir_graph *graph, const struct pdb_ir_edge *edge);
/** "values[2]", as plain text. */
void pdb_ir_write_port(struct pdb_out *out, const struct pdb_terms *terms, const struct pdb_ir_edge *edge);
