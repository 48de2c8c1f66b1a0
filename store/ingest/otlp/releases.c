/* Releases 1.8 and 1.9 number a sample's values, attributes and link 2, 3 and 4, and later ones 4, 2 and 3. Either
 * decodes as the other without an error, so the wire types have to tell them apart beforehand. */
#include "store/ingest/decode/protobuf.h"
#include "store/ingest/otlp/otlp.h"

enum { OLD_VALUES = 2, OLD_ATTRIBUTES, OLD_LINK, TIMESTAMPS, FIELD_SHIFT = 3, WIRE_TYPE_MASK = 7 };

/* The fields that lead from a request to a sample. */
static const unsigned path[] = {1, 2, 2, 2};

struct survey {
    bool is_old;
    char *renumbered; /* Optional: a copy of the request, in which tags are changed. */
};

static struct pdb_error *visit_sample(struct pdb_cursor cursor, struct survey *survey)
{
    static const unsigned new_numbers[] = {[OLD_VALUES] = 4, [OLD_ATTRIBUTES] = 2, [OLD_LINK] = 3};
    bool has[TIMESTAMPS + 1] = {0};
    while (pdb_cursor_left(&cursor)) {
        struct pdb_protobuf_field field;
        size_t tag = cursor.offset;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        if (field.number < OLD_VALUES || field.number > TIMESTAMPS)
            continue;
        has[field.number] = true;
        survey->is_old |= field.number == OLD_ATTRIBUTES && field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        if (survey->renumbered && field.number <= OLD_LINK)
            survey->renumbered[tag] = (char)(new_numbers[field.number] << FIELD_SHIFT |
                                             ((uint8_t)cursor.bytes.data[tag] & (0x80 | WIRE_TYPE_MASK)));
    }
    survey->is_old |= has[OLD_VALUES] && !has[OLD_LINK] && !has[TIMESTAMPS];
    return NULL;
}

/* Offsets count from the top of the request at every depth. */
static struct pdb_error *visit(struct pdb_cursor cursor, size_t depth, struct survey *survey)
{
    if (depth == PDB_COUNT_OF(path))
        return visit_sample(cursor, survey);
    while (pdb_cursor_left(&cursor)) {
        struct pdb_protobuf_field field;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        if (field.number == path[depth] && field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            PDB_TRY(visit((struct pdb_cursor){{cursor.bytes.data, cursor.offset}, cursor.offset - field.content.len},
                          depth + 1, survey));
    }
    return NULL;
}

static struct pdb_error *unpack(struct pdb_arena *arena, struct pdb_str bytes, const Otlp__ExportRequest **out)
{
    struct survey survey = {0};
    PDB_TRY(pdb_error_wrap(visit((struct pdb_cursor){.bytes = bytes}, 0, &survey), "cut short (truncated) or damaged"));
    if (survey.is_old) {
        PDB_TRY(PDB_COPY(arena, bytes.data, bytes.len, &survey.renumbered));
        PDB_TRY(visit((struct pdb_cursor){.bytes = bytes}, 0, &survey));
        bytes.data = survey.renumbered;
    }
    return pdb_protobuf_unpack(arena, &otlp__export_request__descriptor, bytes, out);
}

struct pdb_error *pdb_otlp_unpack(struct pdb_arena *arena, struct pdb_str bytes, const Otlp__ExportRequest **out)
{
    struct pdb_error *err = unpack(arena, bytes, out);
    return pdb_error_code(err) == PDB_MALFORMED ? pdb_error_wrap(err, "not OTLP profiles of release 1.8 or later")
                                                : err;
}
