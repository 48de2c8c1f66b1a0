#include "store/ingest/bgv/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/sum.h"
#include "schema/term_text.h"
#include "store/ingest/bgv/decoder.h"

enum record_tag { TAG_GROUP, TAG_GRAPH, TAG_GROUP_END, TAG_PROPERTIES, TAG_HEADER = 'B' };

enum {
    NEWEST_VERSION = 8,
    MAX_GROUP_DEPTH = 1024,
    MAX_NAME = 64 << 10,
    MAX_MEMORY = 256 << 20, /* For the terms, and again for the rest. */
    /* A volume is loaded whole to show one graph, but shares nothing with the next. */
    VOLUME_SIZE = 12 << 20,
};

/** One group may hold several series of graphs, each with phases of its own. */
enum graph_type { TYPE_STRUCTURED, TYPE_CALL_TREE, TYPE_OTHER, TYPE_COUNT };

struct open_group {
    int64_t index;
    struct last_graph {
        bool exists;
        int64_t index;
        XXH128_hash_t body;
    } last[TYPE_COUNT];
};

struct pdb_bgv_reader {
    struct pdb_bgv_decoder decoder;
    struct pdb_arena arena;
    struct pdb_arena volume_arenas[2]; /* Used in turn, as the pool moves from the one to the other. */
    struct pdb_terms terms;
    int64_t volume;
    size_t volume_limit; /* 0 until it has its first record. */

    PDB_VEC(struct open_group) groups; /* Item 0 stands for the dump itself. */
    int64_t counts[PDB_RECORD_PROPERTIES + 1];
    struct pdb_record record;
    struct pdb_out name, method;
    bool is_inside_item; /* A tag has been read, */
    bool has_record;     /* and it announced a record. */
    struct pdb_str warning;
};

static void release_reader(void *object)
{
    struct pdb_bgv_reader *reader = object;
    pdb_error_free(reader->decoder.stream.error);
    pdb_arena_release(&reader->volume_arenas[0]);
    pdb_arena_release(&reader->volume_arenas[1]);
    pdb_arena_release(&reader->arena);
}

struct pdb_error *pdb_bgv_reader_new(struct pdb_arena *arena, struct pdb_bgv_source source, struct pdb_bgv_reader **out)
{
    PDB_TRY(PDB_NEW(arena, 1, out));
    struct pdb_bgv_reader *reader = *out;
    struct pdb_arena *own = &reader->arena;
    *reader = (struct pdb_bgv_reader){
        .decoder = {.arena = own, .terms = &reader->terms, .text = {.arena = own}},
        .arena = {.limit = MAX_MEMORY},
        .volume_arenas = {{.limit = MAX_MEMORY}, {.limit = MAX_MEMORY}},

        .name = {.arena = own},
        .method = {.arena = own},
    };
    PDB_TRY(pdb_arena_defer(arena, release_reader, reader));
    PDB_TRY(pdb_terms_init(&reader->terms, &reader->volume_arenas[0]));
    PDB_TRY(PDB_VEC_RESERVE(own, &reader->decoder.parts, 1));
    PDB_TRY(PDB_VEC_RESERVE(own, &reader->decoder.numbers, 1));
    PDB_TRY(PDB_VEC_PUSH(own, &reader->groups, (struct open_group){.index = PDB_NO_RECORD}));
    return pdb_bgv_stream_init(&reader->decoder.stream, own, source);
}

/** Starts a new table of terms with only what the pool still holds. */
static struct pdb_error *start_volume(struct pdb_bgv_reader *reader)
{
    struct pdb_terms next;
    PDB_TRY(pdb_terms_init(&next, &reader->volume_arenas[(reader->volume + 1) % 2]));
    PDB_TRY(pdb_terms_import(&next, &reader->terms, reader->decoder.pool.items, reader->decoder.pool.len));
    pdb_arena_release(reader->terms.arena);
    reader->terms = next;
    reader->volume++;
    reader->volume_limit = 0;
    return NULL;
}

static void read_header(struct pdb_bgv_reader *reader)
{
    struct pdb_bgv_stream *stream = &reader->decoder.stream;
    if (pdb_bgv_uint(stream, 3) != ('I' << 16 | 'G' << 8 | 'V'))
        pdb_bgv_reject(stream, 4, PDB_MALFORMED, "expected the header \"BIGV\"");
    unsigned major = (unsigned)pdb_bgv_uint(stream, 1), minor = (unsigned)pdb_bgv_uint(stream, 1);
    if (major < 1 || major > NEWEST_VERSION)
        pdb_bgv_reject(stream, 2, PDB_UNSUPPORTED, "BGV version %u.%u is unknown: this program reads 1.0 to %d.0",
                       major, minor, NEWEST_VERSION);
    reader->decoder.version = major;
    reader->decoder.pool.len = 0;
    reader->groups.len = 1;
    reader->groups.items[0] = (struct open_group){.index = PDB_NO_RECORD};
}

/** A stream without a header is of version 1.0, and starts by defining string 0. Its tag has been read. */
static void assume_first_version(struct pdb_bgv_decoder *decoder, unsigned tag)
{
    enum { FIRST_CHARACTER = 8 };
    struct pdb_bgv_stream *stream = &decoder->stream;
    decoder->version = 1;
    if (tag > TAG_GRAPH || (pdb_bgv_await(stream, 4) && memcmp(stream->next, "\0\0\0\1", 4) != 0))
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "not a BGV dump");
    else if (pdb_bgv_await(stream, FIRST_CHARACTER + 1) && memcmp(stream->next + 4, "\0\0\0\0", 4) != 0 &&
             stream->next[FIRST_CHARACTER] == 0)
        pdb_bgv_reject(stream, 1, PDB_UNSUPPORTED,
                       "a BGV dump from before April 2016, with UTF-16 strings, cannot be read");
}

static struct open_group *innermost_group(struct pdb_bgv_reader *reader)
{
    return &reader->groups.items[reader->groups.len - 1];
}

static struct pdb_str take_name(struct pdb_bgv_reader *reader, struct pdb_out *text)
{
    struct pdb_str name = {0};
    pdb_bgv_check(&reader->decoder.stream, pdb_out_borrow(text, &name));
    return pdb_str_slice(name, 0, MAX_NAME); /* The term keeps all of it. */
}

/** Finds the method in a name such as "22:Shop.total(int)", "69:Shop::fib(int)" or "TruffleIR::Object#fib". A method
 * that is compiled while one of its loops runs (on-stack replacement) has "%" after the number. */
static void write_named_method(struct pdb_out *out, struct pdb_str name)
{
    size_t digits = 0;
    while (digits < name.len && isdigit((uint8_t)name.data[digits]))
        digits++;
    struct pdb_str rest = pdb_str_slice(name, digits, name.len);
    if (digits && (pdb_str_skip(&rest, PDB_STR(":")) || pdb_str_skip(&rest, PDB_STR("%:"))))
        name = rest;
    name = pdb_str_slice(name, 0, pdb_str_find(name, PDB_STR("(")));

    static const char *const guest_prefixes[] = {
        "Truffle::", "TruffleIR::", "TruffleAST::", "TruffleIR.Tier1.", "TruffleIR.Tier2.", "TruffleIR."};
    bool is_guest = false;
    for (size_t i = 0; i < PDB_COUNT_OF(guest_prefixes) && !is_guest; i++)
        is_guest = pdb_str_skip(&name, pdb_str_of(guest_prefixes[i]));
    size_t colons = is_guest ? PDB_NOWHERE : pdb_str_find(name, PDB_STR("::"));
    pdb_out_str(out, pdb_str_slice(name, 0, colons));
    if (colons != PDB_NOWHERE) {
        pdb_out_char(out, '.');
        pdb_out_str(out, pdb_str_slice(name, colons + 2, name.len));
    }
}

/** An inner group's own method may be that of the group around it, so there only the name counts. */
static void describe_group(struct pdb_bgv_reader *reader, struct pdb_record *record)
{
    const struct pdb_term *group = pdb_term_at(&reader->terms, record->term);
    const struct pdb_term *method = pdb_term_part(&reader->terms, group, PDB_GROUP_METHOD);
    bool is_outermost = record->group == PDB_NO_RECORD;
    pdb_out_str(&reader->name, pdb_term_part(&reader->terms, group, PDB_GROUP_SHORT_NAME)->text);
    record->name = take_name(reader, &reader->name);
    if (is_outermost && method->kind == PDB_TERM_METHOD && !pdb_str_starts_with(record->name, PDB_STR("Truffle")))
        pdb_term_write(&reader->method, &reader->terms, method, PDB_DETAIL_MEDIUM);
    else if (is_outermost || pdb_str_contains(record->name, PDB_STR("(")))
        write_named_method(&reader->method, record->name);
    record->method = take_name(reader, &reader->method);

    if (reader->groups.len > MAX_GROUP_DEPTH)
        pdb_bgv_reject(&reader->decoder.stream, 0, PDB_TOO_LARGE, "groups are nested more than %d deep",
                       MAX_GROUP_DEPTH);
    pdb_bgv_check(&reader->decoder.stream,
                  PDB_VEC_PUSH(&reader->arena, &reader->groups, (struct open_group){.index = record->index}));
}

static enum graph_type type_of(const struct pdb_terms *terms, const struct pdb_term *graph)
{
    pdb_id value = pdb_term_property(terms, graph->parts[PDB_GRAPH_PROPERTIES], PDB_STR("graph"));
    struct pdb_str description = pdb_term_at(terms, value)->text;
    if (pdb_str_starts_with(description, PDB_STR("StructuredGraph")))
        return TYPE_STRUCTURED;
    return pdb_str_contains(description, PDB_STR("inline")) ? TYPE_CALL_TREE : TYPE_OTHER;
}

static void describe_graph(struct pdb_bgv_reader *reader, struct pdb_record *record)
{
    const struct pdb_terms *terms = &reader->terms;
    const struct pdb_term *phase = pdb_term_at(terms, record->term);
    const struct pdb_term *graph = pdb_term_part(terms, phase, PDB_PHASE_GRAPH);
    pdb_term_write_title(&reader->name, terms, phase);
    record->name = take_name(reader, &reader->name);
    record->number = phase->numbers[0];
    record->nodes = pdb_term_part(terms, graph, PDB_GRAPH_NODES)->part_count;
    record->edges = (int64_t)reader->decoder.edge_count;
    record->blocks = pdb_term_part(terms, graph, PDB_GRAPH_BLOCKS)->part_count;

    struct last_graph *last = &innermost_group(reader)->last[type_of(terms, graph)];
    XXH128_hash_t body = pdb_bgv_digest_since_mark(&reader->decoder.stream);
    record->previous = last->exists ? last->index : PDB_NO_RECORD;
    record->is_duplicate = last->exists && XXH128_isEqual(last->body, body);
    *last = (struct last_graph){.exists = true, .index = record->index, .body = body};
}

static const struct record_type {
    const char *name;
    pdb_id (*read)(struct pdb_bgv_decoder *decoder);
    void (*describe)(struct pdb_bgv_reader *reader, struct pdb_record *record);
} record_types[] = {
    [PDB_RECORD_GRAPH] = {"graph", pdb_bgv_phase, describe_graph},
    [PDB_RECORD_GROUP] = {"group", pdb_bgv_group, describe_group},
    [PDB_RECORD_PROPERTIES] = {"list of properties", pdb_bgv_properties, NULL},
};

/** Returns false if it fails. */
static bool read_record(struct pdb_bgv_reader *reader, enum pdb_record_kind kind)
{
    struct pdb_bgv_stream *stream = &reader->decoder.stream;
    struct pdb_record *record = &reader->record;
    if (!reader->volume_limit) /* However large the graphs are, a volume has room for several. */
        reader->volume_limit =
            PDB_MIN(PDB_MAX((size_t)VOLUME_SIZE, 2 * reader->terms.arena->size), (size_t)MAX_MEMORY / 2);
    if (reader->terms.arena->size > reader->volume_limit)
        pdb_bgv_check(stream, start_volume(reader));
    *record = (struct pdb_record){
        .kind = kind, .index = reader->counts[kind], .group = innermost_group(reader)->index, .volume = reader->volume};
    reader->has_record = true;
    record->term = record_types[kind].read(&reader->decoder);
    if (record->term && record_types[kind].describe)
        record_types[kind].describe(reader, record);
    reader->counts[kind] += pdb_bgv_ok(stream);
    return pdb_bgv_ok(stream);
}

/** Reads what the next tag announces. Returns true if that gives a record. */
static bool read_item(struct pdb_bgv_reader *reader)
{
    struct pdb_bgv_stream *stream = &reader->decoder.stream;
    unsigned tag = (unsigned)pdb_bgv_uint(stream, 1);
    if (reader->decoder.version == 0 && tag != TAG_HEADER)
        assume_first_version(&reader->decoder, tag);
    if (!pdb_bgv_ok(stream))
        return false;
    if (tag == TAG_GRAPH || tag == TAG_GROUP)
        return read_record(reader, tag == TAG_GRAPH ? PDB_RECORD_GRAPH : PDB_RECORD_GROUP);
    if (tag == TAG_PROPERTIES && reader->decoder.version >= 7)
        return read_record(reader, PDB_RECORD_PROPERTIES);
    if (tag == TAG_HEADER)
        read_header(reader);
    else if (tag != TAG_GROUP_END)
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "unknown kind of record 0x%02x", tag);
    else if (reader->groups.len == 1)
        pdb_bgv_reject(stream, 1, PDB_MALFORMED, "a group is closed, but none is open");
    else
        reader->groups.len--;
    return false;
}

/** Such as "in graph 3, node 42". */
static struct pdb_short_text describe_place(const struct pdb_bgv_reader *reader)
{
    struct pdb_short_text place = {"before the first graph"};
    const char *kind = record_types[reader->record.kind].name;
    if (reader->decoder.is_inside_node)
        snprintf(place.text, sizeof place.text, "in %s %" PRId64 ", node %" PRId64, kind, reader->record.index,
                 reader->decoder.node);
    else if (reader->has_record)
        snprintf(place.text, sizeof place.text, "in %s %" PRId64, kind, reader->record.index);
    else if (reader->counts[PDB_RECORD_GRAPH])
        snprintf(place.text, sizeof place.text, "after graph %" PRId64, reader->counts[PDB_RECORD_GRAPH] - 1);
    return place;
}

static struct pdb_error *conclude(struct pdb_bgv_reader *reader)
{
    struct pdb_bgv_stream *stream = &reader->decoder.stream;
    if (pdb_bgv_ok(stream) && stream->source.is_cut)
        stream->is_cut = stream->source.is_cut(stream->source.self);
    if (pdb_bgv_ok(stream))
        return NULL;
    struct pdb_short_text place = describe_place(reader);
    if (stream->is_cut)
        return pdb_str_format(&reader->arena, &reader->warning,
                              "the stream was cut short at byte %" PRIu64 ", %s; complete graphs: %" PRId64,
                              pdb_bgv_offset(stream), place.text, reader->counts[PDB_RECORD_GRAPH]);
    return pdb_error_new(pdb_error_code(stream->error), "%s: %s", place.text, pdb_error_message(stream->error));
}

struct pdb_error *pdb_bgv_reader_next(struct pdb_bgv_reader *reader, const struct pdb_record **out)
{
    *out = NULL;
    while (!*out && pdb_bgv_ok(&reader->decoder.stream)) {
        reader->is_inside_item = reader->has_record = false;
        if (!pdb_bgv_await(&reader->decoder.stream, 1))
            break;
        reader->is_inside_item = true;
        if (read_item(reader))
            *out = &reader->record;
    }
    return *out ? NULL : conclude(reader);
}

const struct pdb_terms *pdb_bgv_reader_terms(const struct pdb_bgv_reader *reader)
{
    return &reader->terms;
}

XXH128_hash_t pdb_bgv_reader_digest(struct pdb_bgv_reader *reader)
{
    return pdb_bgv_digest(&reader->decoder.stream);
}

struct pdb_str pdb_bgv_reader_warning(const struct pdb_bgv_reader *reader)
{
    return reader->warning;
}

bool pdb_bgv_reader_is_whole(const struct pdb_bgv_reader *reader)
{
    return pdb_bgv_ok(&reader->decoder.stream) && reader->groups.len == 1;
}

bool pdb_bgv_reader_is_inside_record(const struct pdb_bgv_reader *reader)
{
    return reader->is_inside_item;
}

size_t pdb_bgv_reader_memory(const struct pdb_bgv_reader *reader)
{
    return reader->arena.size + reader->terms.arena->size;
}
