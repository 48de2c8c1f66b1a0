#include "store/ingest/jfr/value.h"

#include <endian.h>

#include "base/escape.h"

enum { MAX_DEPTH = 32, MAX_TEXT_HOPS = 4 };
enum string_tag { NULL_STRING, EMPTY_STRING, POOLED_STRING, UTF8_STRING, UTF16_STRING, LATIN1_STRING };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00, REPLACEMENT = 0xfffd };

struct pdb_error *pdb_jfr_long_varint(struct pdb_cursor *cursor, uint64_t *out)
{
    const uint8_t *bytes = (const uint8_t *)cursor->bytes.data + cursor->offset;
    uint64_t value = 0;
    for (size_t i = 0, left = pdb_cursor_left(cursor); i < left; i++) {
        bool is_last = i == 8 || bytes[i] < 0x80;
        value |= (uint64_t)(is_last ? bytes[i] : bytes[i] & 0x7f) << (7 * i);
        if (is_last) {
            cursor->offset += i + 1;
            *out = value;
            return NULL;
        }
    }
    return pdb_cursor_too_short(cursor, pdb_cursor_left(cursor) + 1);
}

struct pdb_error *pdb_jfr_count(struct pdb_cursor *cursor, uint64_t *out)
{
    PDB_TRY(pdb_jfr_varint(cursor, out));
    return pdb_cursor_expect(cursor, *out, 1);
}

/* Stack traces are most of a recording, so this takes eight bytes at a time. Each step ends where a number does. */
__attribute__((always_inline)) static inline struct pdb_error *skip_varints(struct pdb_cursor *cursor, uint64_t count)
{
    const uint64_t ones = 0x0101010101010101;
    size_t offset = cursor->offset;
    while (count && cursor->bytes.len - offset > sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, cursor->bytes.data + offset, sizeof word);
        uint64_t ends = ~le64toh(word) >> 7 & ones; /* A 1 in each byte that ends a number. */
        uint64_t ends_so_far = ends * ones, all_ends = ends_so_far >> 56;
        if (all_ends >= count) {
            uint64_t reached = (ends_so_far + (0x80 - count) * ones) >> 7 & ones;
            cursor->offset = offset + (size_t)__builtin_ctzll(reached) / 8 + 1;
            return NULL;
        }
        offset += ends ? 8 - (size_t)__builtin_clzll(ends) / 8 : 9;
        count -= ends ? all_ends : 1;
    }
    cursor->offset = offset;
    for (uint64_t value; count; count--)
        PDB_TRY(pdb_jfr_varint(cursor, &value));
    return NULL;
}

struct pdb_error *pdb_jfr_skip_varints(struct pdb_cursor *cursor, uint64_t count)
{
    return skip_varints(cursor, count);
}

/* A string as the file has it. */
struct raw_string {
    uint64_t tag, key;
    struct pdb_str bytes;
};

static struct pdb_error *read_raw_string(struct pdb_cursor *cursor, struct raw_string *out)
{
    *out = (struct raw_string){0};
    PDB_TRY(pdb_cursor_big_endian(cursor, 1, &out->tag));
    if (out->tag > LATIN1_STRING)
        return pdb_cursor_error(cursor, "there is no string encoding %u", (unsigned)out->tag);
    if (out->tag <= POOLED_STRING)
        return out->tag == POOLED_STRING ? pdb_jfr_varint(cursor, &out->key) : NULL;
    uint64_t count;
    PDB_TRY(pdb_jfr_count(cursor, &count));
    if (out->tag != UTF16_STRING)
        return pdb_cursor_take(cursor, count, &out->bytes);
    size_t start = cursor->offset;
    PDB_TRY(pdb_jfr_skip_varints(cursor, count));
    out->bytes = pdb_str_slice(cursor->bytes, start, cursor->offset);
    return NULL;
}

/* The JVM's UTF-8 spells NUL in two bytes and each surrogate in three. Other bytes pass as they are. */
static bool take_modified_unit(struct pdb_str *rest, uint64_t *unit)
{
    const uint8_t *bytes = (const uint8_t *)rest->data;
    *unit = 0;
    if (rest->len < 3 || bytes[0] != 0xed || bytes[1] < 0xa0)
        return pdb_str_skip(rest, PDB_STR("\xc0\x80"));
    *unit = 0xd000U | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
    *rest = pdb_str_slice(*rest, 3, rest->len);
    return true;
}

/* *high is the first half of a pair, while it waits for the second. */
static void write_unit(struct pdb_out *out, uint32_t *high, uint32_t unit)
{
    bool is_low = (unit & SURROGATE_MASK) == LOW_SURROGATE, is_high = (unit & SURROGATE_MASK) == HIGH_SURROGATE;
    if (*high && !is_low)
        pdb_utf8_encode(out, REPLACEMENT);
    if (is_low)
        pdb_utf8_encode(out, *high ? 0x10000 + ((*high - HIGH_SURROGATE) << 10) + (unit - LOW_SURROGATE) : REPLACEMENT);
    else if (!is_high)
        pdb_utf8_encode(out, unit);
    *high = is_high ? unit : 0;
}

static bool is_ascii(struct pdb_str bytes)
{
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= bytes.len; i += sizeof word) {
        memcpy(&word, bytes.data + i, sizeof word);
        bits |= word;
    }
    for (; i < bytes.len; i++)
        bits |= (uint8_t)bytes.data[i];
    return !(bits & 0x8080808080808080);
}

static struct pdb_error *decode_string(struct pdb_arena *arena, struct raw_string raw, struct pdb_str *text)
{
    *text = raw.bytes;
    if (is_ascii(raw.bytes)) /* Then all three encodings agree. */
        return NULL;
    struct pdb_out out = {.arena = arena};
    uint32_t high = 0;
    for (struct pdb_str rest = raw.bytes; rest.len && !pdb_out_failed(&out);) {
        uint64_t unit;
        struct pdb_cursor cursor = {.bytes = rest};
        if (raw.tag == UTF8_STRING && take_modified_unit(&rest, &unit)) {
            write_unit(&out, &high, (uint16_t)unit);
            continue;
        }
        PDB_TRY(raw.tag == UTF16_STRING ? pdb_jfr_varint(&cursor, &unit) : pdb_cursor_big_endian(&cursor, 1, &unit));
        rest = pdb_str_slice(rest, cursor.offset, rest.len);
        if (raw.tag == UTF8_STRING && unit >= 0x80)
            pdb_out_char(&out, (char)unit);
        else
            write_unit(&out, &high, (uint16_t)unit);
    }
    if (high)
        pdb_utf8_encode(&out, REPLACEMENT);
    return pdb_out_take(&out, text);
}

static inline struct pdb_jfr_place find_own_constant(struct pdb_jfr_type *type, uint64_t key)
{
    struct pdb_jfr_constant *constant = type ? pdb_jfr_pool_find(&type->pool, key) : NULL;
    return constant ? (struct pdb_jfr_place){type, constant->offset, constant} : (struct pdb_jfr_place){0};
}

static struct pdb_jfr_place find_constant(struct pdb_jfr_type *type, uint64_t key)
{
    struct pdb_jfr_place place = find_own_constant(type, key);
    if (place.type || key == 0 || !type || !type->chunk->previous)
        return place;
    return find_own_constant(pdb_jfr_type_by_name(type->chunk->previous, type->name), key);
}

struct pdb_error *pdb_jfr_read_string(struct pdb_jfr_chunk *chunk, struct pdb_cursor *cursor, struct pdb_str *out)
{
    struct raw_string raw;
    PDB_TRY(read_raw_string(cursor, &raw));
    if (raw.tag == POOLED_STRING) {
        struct pdb_jfr_place place = find_constant(pdb_jfr_type_by_name(chunk, PDB_STR("java.lang.String")), raw.key);
        if (place.type)
            PDB_TRY(read_raw_string(&(struct pdb_cursor){place.type->chunk->bytes, place.offset}, &raw));
    }
    return decode_string(&chunk->arena, raw, out);
}

static struct pdb_error *read_fields(struct pdb_cursor *cursor, const struct pdb_jfr_field *fields, size_t field_count,
                                     int depth, struct pdb_jfr_object *out);

/* Every value takes at least one byte, so the work is bounded by the size of the chunk. */
static inline struct pdb_error *read_element(struct pdb_cursor *cursor, const struct pdb_jfr_type *type, bool is_pooled,
                                             int depth, uint64_t *raw)
{
    if (is_pooled || type->encoding == PDB_JFR_VARIABLE)
        return pdb_jfr_varint(cursor, raw);
    if (type->encoding == PDB_JFR_FIXED)
        return pdb_cursor_big_endian(cursor, type->size, raw);
    *raw = cursor->offset;
    if (type->encoding == PDB_JFR_TEXT)
        return read_raw_string(cursor, &(struct raw_string){0});
    if (type->fields.len == 0)
        return pdb_cursor_error(cursor, "the type %.*s has no fields", PDB_STR_ARG(type->name));
    if (depth == MAX_DEPTH)
        return pdb_cursor_error(cursor, "the type %.*s contains itself, or is nested past the limit of %d levels",
                                PDB_STR_ARG(type->name), MAX_DEPTH);
    return read_fields(cursor, type->fields.items, type->fields.len, depth + 1, NULL);
}

static struct pdb_error *read_fields(struct pdb_cursor *cursor, const struct pdb_jfr_field *fields, size_t field_count,
                                     int depth, struct pdb_jfr_object *out)
{
    for (const struct pdb_jfr_field *field = fields; field_count--; field++) {
        uint64_t start = cursor->offset, count = 1, raw;
        if (field->is_array)
            PDB_TRY(pdb_jfr_count(cursor, &count));
        raw = cursor->offset;
        if (field->is_varint)
            PDB_TRY(pdb_jfr_varint(cursor, &raw));
        else if (!field->is_pooled && field->type->varints)
            PDB_TRY(pdb_jfr_skip_varints(cursor, count * field->type->varints));
        else
            for (; count; count--)
                PDB_TRY(read_element(cursor, field->type, field->is_pooled, depth, &raw));
        if (out)
            out->values[field->role] = (struct pdb_jfr_value){field, field->is_array ? start : raw};
    }
    return NULL;
}

struct pdb_error *pdb_jfr_read(struct pdb_cursor *cursor, const struct pdb_jfr_type *type, struct pdb_jfr_object *out)
{
    if (type->varints && out) {
        for (const struct pdb_jfr_field *field = type->fields.items, *end = field + type->varints; field < end;
             field++) {
            out->values[field->role].field = field;
            PDB_TRY(pdb_jfr_varint(cursor, &out->values[field->role].raw));
        }
        return NULL;
    }
    if (type->encoding == PDB_JFR_STRUCT)
        return read_fields(cursor, type->fields.items, type->fields.len, 0, out);
    return read_element(cursor, type, false, 0, &(uint64_t){0});
}

struct pdb_error *pdb_jfr_find_ends(struct pdb_cursor *cursor, const struct pdb_jfr_type *type, size_t count,
                                    uint32_t *ends)
{
    for (size_t i = 0, varints = type->varints; i < count; i++) {
        PDB_TRY(varints ? skip_varints(cursor, varints) : pdb_jfr_read(cursor, type, NULL));
        ends[i] = (uint32_t)cursor->offset;
    }
    return NULL;
}

int64_t pdb_jfr_int(struct pdb_jfr_value value)
{
    const struct pdb_jfr_field *field = value.field;
    if (!field || field->is_array || field->is_pooled || field->type->encoding != PDB_JFR_VARIABLE)
        return 0;
    unsigned unused = 64 - 8 * field->type->size;
    return (int64_t)(value.raw << unused) >> unused;
}

struct pdb_jfr_place pdb_jfr_find(struct pdb_jfr_value value)
{
    const struct pdb_jfr_field *field = value.field;
    if (!field || field->is_array || field->type->size)
        return (struct pdb_jfr_place){0};
    return field->is_pooled ? find_constant(field->type, value.raw)
                            : (struct pdb_jfr_place){.type = field->type, .offset = value.raw};
}

/* A last field that is not a number, such as a stack's frames, need not be stepped over. */
static struct pdb_error *open_place(struct pdb_jfr_place place, struct pdb_jfr_object *out)
{
    if (!place.type || place.type->encoding != PDB_JFR_STRUCT || place.type->fields.len == 0)
        return NULL;
    struct pdb_cursor cursor = {place.type->chunk->bytes, place.offset};
    const struct pdb_jfr_field *last = &place.type->fields.items[place.type->fields.len - 1];
    if (last->is_varint)
        return pdb_jfr_read(&cursor, place.type, out);
    PDB_TRY(read_fields(&cursor, place.type->fields.items, place.type->fields.len - 1, 0, out));
    out->values[last->role] = (struct pdb_jfr_value){last, cursor.offset};
    return NULL;
}

struct pdb_error *pdb_jfr_open(struct pdb_jfr_place place, struct pdb_jfr_object *out)
{
    *out = (struct pdb_jfr_object){0};
    return open_place(place, out);
}

struct pdb_error *pdb_jfr_text(struct pdb_jfr_value value, struct pdb_str *out)
{
    *out = (struct pdb_str){0};
    for (int hop = 0; hop < MAX_TEXT_HOPS && value.field; hop++) {
        struct pdb_jfr_place place = pdb_jfr_find(value);
        if (place.type && place.type->encoding == PDB_JFR_TEXT) {
            struct pdb_jfr_chunk *chunk = place.type->chunk;
            return pdb_jfr_read_string(chunk, &(struct pdb_cursor){chunk->bytes, place.offset}, out);
        }
        struct pdb_jfr_object object;
        object.values[PDB_JFR_STRING] = object.values[PDB_JFR_NAME] = (struct pdb_jfr_value){0};
        PDB_TRY(open_place(place, &object));
        value = object.values[object.values[PDB_JFR_STRING].field ? PDB_JFR_STRING : PDB_JFR_NAME];
    }
    return NULL;
}
