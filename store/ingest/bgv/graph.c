/* Values, properties, nodes, blocks, and the graphs and groups that hold them. */
#include <inttypes.h>

#include "schema/graph.h"
#include "store/ingest/bgv/decoder.h"

enum value_tag {
    VALUE_POOLED,
    VALUE_INT,
    VALUE_LONG,
    VALUE_DOUBLE,
    VALUE_FLOAT,
    VALUE_TRUE,
    VALUE_FALSE,
    VALUE_ARRAY,
    VALUE_GRAPH,
};

enum { LONG_PROPERTY_COUNT = 0xffff };

static pdb_id read_graph(struct pdb_bgv_decoder *decoder);
static pdb_id read_value(struct pdb_bgv_decoder *decoder, unsigned tag);

static pdb_id finish(struct pdb_bgv_decoder *decoder, struct pdb_bgv_draft draft, enum pdb_term_kind kind)
{
    return pdb_bgv_finish(decoder, draft, kind, (struct pdb_str){0});
}

static pdb_id number_term(struct pdb_bgv_decoder *decoder, enum pdb_term_kind kind, int64_t number)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    pdb_bgv_add_number(decoder, number);
    return finish(decoder, draft, kind);
}

static unsigned read_tag(struct pdb_bgv_decoder *decoder)
{
    return (unsigned)pdb_bgv_uint(&decoder->stream, 1);
}

static pdb_id read_array(struct pdb_bgv_decoder *decoder)
{
    unsigned tag = read_tag(decoder);
    if (tag != VALUE_POOLED && tag != VALUE_INT && tag != VALUE_DOUBLE)
        pdb_bgv_reject(&decoder->stream, 1, PDB_MALFORMED, "unknown type of array 0x%02x", tag);
    int32_t count = pdb_bgv_count(&decoder->stream, "array elements", true);
    if (count < 0)
        return 0;
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    for (int32_t i = 0; i < count && pdb_bgv_ok(&decoder->stream); i++)
        pdb_bgv_add_part(decoder, read_value(decoder, tag));
    return finish(decoder, draft, PDB_TERM_ARRAY);
}

static pdb_id read_value(struct pdb_bgv_decoder *decoder, unsigned tag)
{
    struct pdb_bgv_stream *stream = &decoder->stream;
    switch (tag) {
    case VALUE_POOLED:
        return pdb_bgv_reference(decoder);
    case VALUE_INT:
    case VALUE_FLOAT:
        return number_term(decoder, tag == VALUE_INT ? PDB_TERM_INT : PDB_TERM_FLOAT, pdb_bgv_int32(stream));
    case VALUE_LONG:
    case VALUE_DOUBLE:
        return number_term(decoder, tag == VALUE_LONG ? PDB_TERM_LONG : PDB_TERM_DOUBLE,
                           (int64_t)pdb_bgv_uint(stream, 8));
    case VALUE_TRUE:
    case VALUE_FALSE:
        return number_term(decoder, PDB_TERM_BOOL, tag == VALUE_TRUE);
    case VALUE_ARRAY:
        return read_array(decoder);
    case VALUE_GRAPH:
        return read_graph(decoder);
    default:
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "unknown type of value 0x%02x", tag);
        return 0;
    }
}

pdb_id pdb_bgv_properties(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    int32_t count = (int32_t)pdb_bgv_uint(&decoder->stream, 2);
    if (count == LONG_PROPERTY_COUNT && decoder->version >= 8)
        count = pdb_bgv_count(&decoder->stream, "properties", false);
    for (int32_t i = 0; i < count && pdb_bgv_ok(&decoder->stream); i++) {
        pdb_bgv_add_part(decoder, pdb_bgv_reference(decoder));
        pdb_bgv_add_part(decoder, read_value(decoder, read_tag(decoder)));
    }
    return finish(decoder, draft, PDB_TERM_PROPERTIES);
}

static void add_ids(struct pdb_bgv_decoder *decoder, int64_t count)
{
    for (int64_t i = 0; i < count && pdb_bgv_ok(&decoder->stream); i++)
        pdb_bgv_add_number(decoder, pdb_bgv_int32(&decoder->stream));
}

static void add_slots(struct pdb_bgv_decoder *decoder, pdb_id class_id)
{
    const struct pdb_term *node_class = pdb_term_at(decoder->terms, class_id);
    for (size_t i = PDB_NODE_CLASS_PORTS; i < node_class->part_count && pdb_bgv_ok(&decoder->stream); i++) {
        int64_t count = 1;
        if (pdb_term_part(decoder->terms, node_class, i)->numbers[PDB_PORT_IS_LIST]) {
            count = (int64_t)pdb_bgv_uint(&decoder->stream, 2);
            pdb_bgv_add_number(decoder, count);
        }
        add_ids(decoder, count);
    }
}

static pdb_id read_node(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_stream *stream = &decoder->stream;
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    bool is_outermost = decoder->graph_depth == 1;
    int32_t id = pdb_bgv_int32(stream);
    if (is_outermost) {
        decoder->node = id;
        decoder->is_inside_node = pdb_bgv_ok(stream);
    }
    pdb_id node_class = pdb_bgv_reference(decoder);
    enum pdb_term_kind kind = pdb_term_at(decoder->terms, node_class)->kind;
    if (kind != PDB_TERM_NODE_CLASS)
        pdb_bgv_reject(stream, 0, PDB_MALFORMED, "expected a node class, found the kind \"%s\"",
                       pdb_term_kind_name(kind));
    pdb_bgv_add_number(decoder, id);
    pdb_bgv_add_number(decoder, pdb_bgv_uint(stream, 1) != 0);
    pdb_bgv_add_part(decoder, node_class);
    pdb_bgv_add_part(decoder, pdb_bgv_properties(decoder));
    add_slots(decoder, node_class);
    pdb_id node = finish(decoder, draft, PDB_TERM_NODE);
    if (is_outermost && node)
        decoder->is_inside_node = false;
    return node;
}

static pdb_id read_block(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    add_ids(decoder, 1);
    int32_t member_count = pdb_bgv_count(&decoder->stream, "nodes in a block", false);
    pdb_bgv_add_number(decoder, member_count);
    add_ids(decoder, member_count);
    add_ids(decoder, pdb_bgv_count(&decoder->stream, "successors of a block", false));
    return finish(decoder, draft, PDB_TERM_BLOCK);
}

static pdb_id read_list(struct pdb_bgv_decoder *decoder, enum pdb_term_kind kind)
{
    struct pdb_bgv_stream *stream = &decoder->stream;
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    bool are_nodes = kind == PDB_TERM_NODES;
    int32_t count = pdb_bgv_count(stream, are_nodes ? "nodes" : "blocks", false);
    for (int32_t i = 0; i < count && pdb_bgv_ok(stream); i++) {
        pdb_bgv_check(stream, PDB_VEC_PUSH(decoder->arena, &decoder->offsets, pdb_bgv_offset(stream)));
        pdb_bgv_add_part(decoder, are_nodes ? read_node(decoder) : read_block(decoder));
    }
    return finish(decoder, draft, kind);
}

/** Edges may point forward, so they can only be checked once the graph is whole. */
static void check_edges(struct pdb_bgv_decoder *decoder, pdb_id term, size_t first_offset)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = decoder->arena->limit};
    struct pdb_ir_graph graph;
    struct pdb_error *err = pdb_ir_graph_open(&scratch, decoder->terms, term, &graph);
    if (pdb_error_code(err) == PDB_MALFORMED)
        pdb_bgv_fail_at(&decoder->stream, decoder->offsets.items[first_offset + graph.fault], err);
    else
        pdb_bgv_check(&decoder->stream, err);
    decoder->edge_count = graph.edges.len;
}

static pdb_id read_graph(struct pdb_bgv_decoder *decoder)
{
    if (decoder->graph_depth == PDB_MAX_GRAPH_DEPTH) {
        pdb_bgv_reject(&decoder->stream, 1, PDB_TOO_LARGE, "subgraphs are nested more than %d deep",
                       PDB_MAX_GRAPH_DEPTH);
        return 0;
    }
    decoder->graph_depth++;
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    size_t first_offset = decoder->offsets.len;
    pdb_bgv_add_part(decoder, pdb_bgv_properties(decoder));
    if (decoder->graph_depth == 1)
        pdb_bgv_mark(&decoder->stream);
    pdb_bgv_add_part(decoder, read_list(decoder, PDB_TERM_NODES));
    pdb_bgv_add_part(decoder, read_list(decoder, PDB_TERM_BLOCKS));
    pdb_id graph = finish(decoder, draft, PDB_TERM_GRAPH);
    if (graph)
        check_edges(decoder, graph, first_offset);
    decoder->offsets.len = first_offset;
    decoder->graph_depth--;
    return graph;
}

/** Before 2.0, a title is one string, which may start with the number: "3:Canonicalizer". */
static void add_old_title(struct pdb_bgv_decoder *decoder)
{
    pdb_id title = pdb_bgv_reference(decoder);
    struct pdb_str text = pdb_term_at(decoder->terms, title)->text;
    size_t colon = pdb_str_find(text, PDB_STR(":"));
    uint64_t number;
    bool has_number =
        colon != PDB_NOWHERE && pdb_str_to_uint(pdb_str_slice(text, 0, colon), 10, &number) && number <= INT32_MAX;
    if (has_number)
        title = pdb_bgv_text_term(decoder, pdb_str_trim(pdb_str_slice(text, colon + 1, text.len)));
    pdb_bgv_add_number(decoder, has_number ? (int64_t)number : -1);
    pdb_bgv_add_part(decoder, title);
}

static pdb_id read_title_arguments(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    int32_t count = decoder->version < 2 ? 0 : pdb_bgv_count(&decoder->stream, "title arguments", false);
    for (int32_t i = 0; i < count && pdb_bgv_ok(&decoder->stream); i++)
        pdb_bgv_add_part(decoder, read_value(decoder, decoder->version < 3 ? VALUE_POOLED : read_tag(decoder)));
    return finish(decoder, draft, PDB_TERM_ARGUMENTS);
}

pdb_id pdb_bgv_phase(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    if (decoder->version < 2) {
        add_old_title(decoder);
    } else {
        add_ids(decoder, 1);
        pdb_bgv_add_part(decoder, pdb_bgv_string(decoder));
    }
    pdb_bgv_add_part(decoder, read_title_arguments(decoder));
    pdb_bgv_add_part(decoder, read_graph(decoder));
    return finish(decoder, draft, PDB_TERM_PHASE);
}

pdb_id pdb_bgv_group(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    for (int i = 0; i < PDB_GROUP_PROPERTIES; i++)
        pdb_bgv_add_part(decoder, pdb_bgv_reference(decoder));
    add_ids(decoder, 1);
    pdb_bgv_add_part(decoder, pdb_bgv_properties(decoder));
    return finish(decoder, draft, PDB_TERM_GROUP);
}
