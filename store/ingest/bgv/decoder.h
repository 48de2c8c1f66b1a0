/* Turns the grammar of BGV into terms, by recursive descent with a depth limit. After a failure of the stream, every
 * function gives the null term. */
#pragma once

#include "schema/terms.h"
#include "store/ingest/bgv/stream.h"

struct pdb_bgv_decoder {
    struct pdb_bgv_stream stream;
    struct pdb_arena *arena; /* For the vectors below. */
    struct pdb_terms *terms;
    unsigned version; /* The major number. */
    pdb_ids pool;     /* The term in each slot; 0 for none. */

    /* Terms nest, so those being read share two stacks. */
    pdb_ids parts;
    PDB_VEC(int64_t) numbers;
    struct pdb_out text;
    unsigned pool_depth, graph_depth;

    PDB_VEC(uint64_t) offsets; /* A stack too: where each node and block of the open graphs starts. */
    int64_t node;              /* For errors: the id of the outermost graph's node that is being read, */
    bool is_inside_node;       /* if any. */
    size_t edge_count;         /* Of the graph that was read last. */
};

/** A term under construction: where its parts and numbers start on the stacks. */
struct pdb_bgv_draft {
    size_t parts, numbers;
};

static inline struct pdb_bgv_draft pdb_bgv_begin(const struct pdb_bgv_decoder *decoder)
{
    return (struct pdb_bgv_draft){decoder->parts.len, decoder->numbers.len};
}

static inline void pdb_bgv_add_part(struct pdb_bgv_decoder *decoder, pdb_id part)
{
    struct pdb_error *err = PDB_VEC_PUSH(decoder->arena, &decoder->parts, part);
    if (err)
        pdb_bgv_check(&decoder->stream, err);
}

static inline void pdb_bgv_add_number(struct pdb_bgv_decoder *decoder, int64_t number)
{
    struct pdb_error *err = PDB_VEC_PUSH(decoder->arena, &decoder->numbers, number);
    if (err)
        pdb_bgv_check(&decoder->stream, err);
}

pdb_id pdb_bgv_finish(struct pdb_bgv_decoder *decoder, struct pdb_bgv_draft draft, enum pdb_term_kind kind,
                      struct pdb_str text);
/** A term that has a text and nothing else. */
pdb_id pdb_bgv_text_term(struct pdb_bgv_decoder *decoder, struct pdb_str text);

/* Each reads one production. */
pdb_id pdb_bgv_string(struct pdb_bgv_decoder *decoder);
pdb_id pdb_bgv_reference(struct pdb_bgv_decoder *decoder);
pdb_id pdb_bgv_properties(struct pdb_bgv_decoder *decoder);
/** Marks the stream where the graph's own properties end. */
pdb_id pdb_bgv_phase(struct pdb_bgv_decoder *decoder);
pdb_id pdb_bgv_group(struct pdb_bgv_decoder *decoder);
