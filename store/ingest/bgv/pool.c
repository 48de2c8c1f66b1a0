/* The constant pool. Writers reuse its slots at any moment, so a reference is resolved to a term as it is read. */
#include <inttypes.h>

#include "store/ingest/bgv/decoder.h"

enum tag {
    TAG_DEFINITION,
    TAG_STRING,
    TAG_ENUM,
    TAG_CLASS,
    TAG_METHOD,
    TAG_NULL,
    TAG_NODE_CLASS,
    TAG_FIELD,
    TAG_SIGNATURE,
    TAG_POSITION,
    TAG_NODE,
    TAG_COUNT
};

/* A position takes one level for each inlined frame. */
enum { MAX_POOL_DEPTH = 4096 };

#define NO_TEXT ((struct pdb_str){0})

pdb_id pdb_bgv_finish(struct pdb_bgv_decoder *decoder, struct pdb_bgv_draft draft, enum pdb_term_kind kind,
                      struct pdb_str text)
{
    struct pdb_term term = {.kind = kind,
                            .parts = decoder->parts.items + draft.parts,
                            .part_count = (uint32_t)(decoder->parts.len - draft.parts),
                            .numbers = decoder->numbers.items + draft.numbers,
                            .number_count = (uint32_t)(decoder->numbers.len - draft.numbers),
                            .text = text};
    decoder->parts.len = draft.parts;
    decoder->numbers.len = draft.numbers;
    pdb_id id = 0;
    if (pdb_bgv_ok(&decoder->stream))
        pdb_bgv_check(&decoder->stream, pdb_terms_intern(decoder->terms, &term, &id));
    return pdb_bgv_ok(&decoder->stream) ? id : 0;
}

pdb_id pdb_bgv_text_term(struct pdb_bgv_decoder *decoder, struct pdb_str text)
{
    return pdb_bgv_finish(decoder, pdb_bgv_begin(decoder), PDB_TERM_STRING, text);
}

/** The bytes are valid until the next are read. */
static bool read_bytes(struct pdb_bgv_decoder *decoder, struct pdb_str *out)
{
    bool is_present = pdb_bgv_bytes(&decoder->stream, &decoder->text);
    *out = NO_TEXT;
    pdb_bgv_check(&decoder->stream, pdb_out_borrow(&decoder->text, out));
    return is_present;
}

pdb_id pdb_bgv_string(struct pdb_bgv_decoder *decoder)
{
    struct pdb_str text;
    return read_bytes(decoder, &text) ? pdb_bgv_text_term(decoder, text) : 0;
}

static void add_references(struct pdb_bgv_decoder *decoder, uint64_t count)
{
    for (uint64_t i = 0; i < count && pdb_bgv_ok(&decoder->stream); i++)
        pdb_bgv_add_part(decoder, pdb_bgv_reference(decoder));
}

static void add_int32(struct pdb_bgv_decoder *decoder)
{
    pdb_bgv_add_number(decoder, pdb_bgv_int32(&decoder->stream));
}

static pdb_id read_pooled_string(struct pdb_bgv_decoder *decoder)
{
    struct pdb_str text;
    read_bytes(decoder, &text);
    return pdb_bgv_text_term(decoder, text);
}

static pdb_id read_enum(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    pdb_id holder = pdb_bgv_reference(decoder);
    int32_t ordinal = pdb_bgv_int32(&decoder->stream);
    const struct pdb_term *names = pdb_term_at(decoder->terms, holder);
    if ((uint32_t)ordinal >= names->part_count) {
        pdb_bgv_reject(&decoder->stream, 4, PDB_MALFORMED, "ordinal %" PRId32 " of an enum with %" PRIu32 " values",
                       ordinal, names->part_count);
        return 0;
    }
    pdb_bgv_add_part(decoder, holder);
    pdb_bgv_add_part(decoder, names->parts[ordinal]);
    pdb_bgv_add_number(decoder, ordinal);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_ENUM, NO_TEXT);
}

static pdb_id read_class(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    pdb_id name = pdb_bgv_string(decoder);
    unsigned is_enum = (unsigned)pdb_bgv_uint(&decoder->stream, 1);
    if (is_enum > 1)
        pdb_bgv_reject(&decoder->stream, 1, PDB_MALFORMED, "unknown kind of class 0x%02x", is_enum);
    if (is_enum)
        add_references(decoder, (uint64_t)pdb_bgv_count(&decoder->stream, "enum values", false));
    pdb_bgv_add_number(decoder, is_enum);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_CLASS, pdb_term_at(decoder->terms, name)->text);
}

static struct pdb_bgv_draft begin_member(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    add_references(decoder, PDB_MEMBER_TYPE + 1);
    add_int32(decoder);
    return draft;
}

static pdb_id read_field(struct pdb_bgv_decoder *decoder)
{
    return pdb_bgv_finish(decoder, begin_member(decoder), PDB_TERM_FIELD, NO_TEXT);
}

static pdb_id read_method(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = begin_member(decoder);
    struct pdb_str bytecode;
    read_bytes(decoder, &bytecode);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_METHOD, bytecode);
}

static pdb_id read_signature(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    add_references(decoder, pdb_bgv_uint(&decoder->stream, 2) + 1);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_SIGNATURE, NO_TEXT);
}

static void add_ports(struct pdb_bgv_decoder *decoder, bool are_inputs)
{
    for (uint64_t left = pdb_bgv_uint(&decoder->stream, 2); left && pdb_bgv_ok(&decoder->stream); left--) {
        struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
        pdb_bgv_add_number(decoder, are_inputs);
        pdb_bgv_add_number(decoder, pdb_bgv_uint(&decoder->stream, 1) != 0);
        pdb_bgv_add_part(decoder, pdb_bgv_reference(decoder));
        pdb_bgv_add_part(decoder, are_inputs ? pdb_bgv_reference(decoder) : 0);
        pdb_bgv_add_part(decoder, pdb_bgv_finish(decoder, draft, PDB_TERM_PORT, NO_TEXT));
    }
}

static pdb_id read_node_class(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    pdb_bgv_add_part(decoder, decoder->version < 2 ? pdb_bgv_string(decoder) : pdb_bgv_reference(decoder));
    pdb_bgv_add_part(decoder, pdb_bgv_string(decoder));
    add_ports(decoder, true);
    add_ports(decoder, false);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_NODE_CLASS, NO_TEXT);
}

/** Before 6.0, a frame has at most one location, which is a line of Java. */
static void add_locations(struct pdb_bgv_decoder *decoder)
{
    bool is_list = decoder->version >= 6;
    do {
        pdb_id uri = pdb_bgv_reference(decoder);
        if (!uri)
            return;
        struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
        pdb_bgv_add_part(decoder, uri);
        pdb_bgv_add_part(decoder, is_list ? pdb_bgv_string(decoder) : pdb_bgv_text_term(decoder, PDB_STR("Java")));
        add_int32(decoder);
        pdb_bgv_add_number(decoder, is_list ? pdb_bgv_int32(&decoder->stream) : -1);
        pdb_bgv_add_number(decoder, is_list ? pdb_bgv_int32(&decoder->stream) : -1);
        pdb_bgv_add_part(decoder, pdb_bgv_finish(decoder, draft, PDB_TERM_LOCATION, NO_TEXT));
    } while (is_list);
}

static pdb_id read_position(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    pdb_bgv_add_part(decoder, pdb_bgv_reference(decoder));
    pdb_bgv_add_part(decoder, 0); /* For the caller, which comes last in the stream. */
    add_int32(decoder);
    add_locations(decoder);
    pdb_id caller = pdb_bgv_reference(decoder);
    if (pdb_bgv_ok(&decoder->stream))
        decoder->parts.items[draft.parts + PDB_POSITION_CALLER] = caller;
    return pdb_bgv_finish(decoder, draft, PDB_TERM_POSITION, NO_TEXT);
}

static pdb_id read_mention(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_draft draft = pdb_bgv_begin(decoder);
    add_int32(decoder);
    add_references(decoder, 1);
    return pdb_bgv_finish(decoder, draft, PDB_TERM_MENTION, NO_TEXT);
}

static pdb_id (*const entry_readers[TAG_COUNT])(struct pdb_bgv_decoder *) = {
    [TAG_STRING] = read_pooled_string,  [TAG_ENUM] = read_enum,
    [TAG_CLASS] = read_class,           [TAG_METHOD] = read_method,
    [TAG_NODE_CLASS] = read_node_class, [TAG_FIELD] = read_field,
    [TAG_SIGNATURE] = read_signature,   [TAG_POSITION] = read_position,
    [TAG_NODE] = read_mention,
};

static pdb_id read_definition(struct pdb_bgv_decoder *decoder, size_t slot)
{
    struct pdb_bgv_stream *stream = &decoder->stream;
    unsigned tag = (unsigned)pdb_bgv_uint(stream, 1);
    if (tag >= TAG_COUNT || !entry_readers[tag]) {
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "unknown kind of pool entry 0x%02x", tag);
        return 0;
    }
    if (decoder->pool_depth == MAX_POOL_DEPTH) {
        pdb_bgv_reject(stream, 1, PDB_TOO_LARGE, "pool entries are nested more than %d deep", MAX_POOL_DEPTH);
        return 0;
    }
    decoder->pool_depth++;
    pdb_id term = entry_readers[tag](decoder);
    decoder->pool_depth--;
    if (slot >= decoder->pool.len)
        pdb_bgv_check(stream, PDB_VEC_RESIZE(decoder->arena, &decoder->pool, slot + 1));
    if (!pdb_bgv_ok(stream))
        return 0;
    decoder->pool.items[slot] = term;
    return term;
}

pdb_id pdb_bgv_reference(struct pdb_bgv_decoder *decoder)
{
    struct pdb_bgv_stream *stream = &decoder->stream;
    unsigned tag = (unsigned)pdb_bgv_uint(stream, 1);
    if (tag == TAG_NULL)
        return 0;
    if (tag >= TAG_COUNT) {
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "unknown kind of pool reference 0x%02x", tag);
        return 0;
    }
    size_t slot = pdb_bgv_uint(stream, 2);
    if (tag == TAG_DEFINITION)
        return read_definition(decoder, slot);
    /* The tag should repeat the entry's kind, but GraalVM 23.1 and 24.0 get it wrong. */
    if (slot < decoder->pool.len && decoder->pool.items[slot] && !stream->is_cut)
        return decoder->pool.items[slot];
    pdb_bgv_reject(stream, 2, PDB_MALFORMED, "pool entry %zu is used but was never defined", slot);
    return 0;
}
