/* Reads pprof's protobuf form. Mappings, functions, locations and samples keep the file's order and its repeats, as
 * pprof's own reports on a lone file do, so only scopes and label sets are looked up.
 *
 * protobuf-c decodes the header and the mappings. Samples, locations and functions are nearly all of a file, and
 * decoding them that way would cost more than unpacking and converting them together, so they are read in place. */
#include <inttypes.h>

#include "base/interner.h"
#include "schema/pprof.pb-c.h"
#include "store/ingest/decode/protobuf.h"
#include "store/ingest/decode/text.h"
#include "store/ingest/descend.h"
#include "store/ingest/format.h"
#include "store/ingest/pprof/names.h"

enum { MAX_SAMPLE_TYPES = 8192, MAX_LABELS = 1000 /* Of one sample. */ };

/* Field numbers of schema/pprof.proto. */
enum { PROFILE_SAMPLE = 2, PROFILE_LOCATION = 4, PROFILE_FUNCTION, PROFILE_STRING };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELDS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE, LOCATION_IS_FOLDED, LOCATION_FIELDS };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_COLUMN, LINE_FIELDS };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE, FUNCTION_FIELDS };

/* From a file's ids to the catalog's. Most writers count 1, 2, 3..., and then the two are equal. */
struct id_map {
    const char *noun;
    pdb_id counted;               /* Ids up to this one came in order. */
    struct pdb_int_interner rest; /* Those that followed. */
};

struct reader {
    struct pdb_reading *reading;
    struct pdb_arena *arena;
    struct pdb_profile *profile;
    struct pdb_catalog *catalog;
    const Pprof__Profile *file; /* Without the next four. */
    pdb_strs samples, locations, functions, strings;

    struct id_map mapping_ids, function_ids, location_ids;
    PDB_VEC(struct pdb_line) lines; /* Of all locations, in order. */
    struct pdb_index branches;

    /* Of the present sample. */
    pdb_protobuf_ints stack, values;
    pdb_label_list labels;
};

/* The catalog's id, or 0. */
static inline pdb_id find_id(const struct id_map *map, uint64_t id)
{
    if (id <= map->counted)
        return (pdb_id)id;
    pdb_id index = pdb_find_int(&map->rest, id);
    return index == PDB_NO_ID ? 0 : map->counted + 1 + index;
}

static struct pdb_error *add_id(struct pdb_arena *arena, struct id_map *map, uint64_t id)
{
    if (id == map->counted + 1 && map->rest.keys.len == 0) {
        map->counted++;
        return NULL;
    }
    if (id == 0)
        return pdb_error_new(PDB_MALFORMED, "a %s has the reserved id 0", map->noun);
    if (find_id(map, id))
        return pdb_error_new(PDB_MALFORMED, "two %ss have the id %" PRIu64, map->noun, id);
    pdb_id index;
    return pdb_intern_int(arena, &map->rest, id, &index);
}

static inline struct pdb_error *get_string(const struct reader *reader, int64_t index, struct pdb_str *out)
{
    if ((uint64_t)index >= reader->strings.len)
        return pdb_error_new(PDB_MALFORMED,
                             "string index %" PRId64 " is out of range: the table ends at %zu, and may be cut short",
                             index, reader->strings.len - 1);
    *out = reader->strings.items[index];
    return pdb_allowance_spend(&reader->reading->allowance, out->len);
}

static struct pdb_error *read_mapping(struct reader *reader, const Pprof__Mapping *from)
{
    struct pdb_mapping mapping = {
        .start = from->memory_start,
        .limit = from->memory_limit,
        .file_offset = from->file_offset,
        .flags = (from->has_functions ? PDB_HAS_FUNCTIONS : 0U) | (from->has_filenames ? PDB_HAS_FILENAMES : 0U) |
                 (from->has_line_numbers ? PDB_HAS_LINE_NUMBERS : 0U) |
                 (from->has_inline_frames ? PDB_HAS_INLINE_FRAMES : 0U),
    };
    PDB_TRY(add_id(reader->arena, &reader->mapping_ids, from->id));
    PDB_TRY(get_string(reader, from->filename, &mapping.file));
    PDB_TRY(get_string(reader, from->build_id, &mapping.build_id));
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->mappings, mapping);
}

/* Old .NET agents give no function an id, and refer to each by that of the location in the same place. */
static struct pdb_error *borrow_location_id(struct reader *reader, size_t index, uint64_t *id)
{
    uint64_t fields[LOCATION_ID + 1] = {0};
    PDB_TRY(pdb_protobuf_read_ints(reader->locations.items[index], fields, PDB_COUNT_OF(fields)));
    *id = fields[LOCATION_ID];
    return index ? NULL : pdb_reading_warn(reader->reading, "the functions have no ids, and took the locations'");
}

static struct pdb_error *read_function(struct reader *reader, size_t index)
{
    const struct pdb_agent_terms *agent = reader->reading->agent;
    uint64_t fields[FUNCTION_FIELDS] = {0};
    PDB_TRY(pdb_protobuf_read_ints(reader->functions.items[index], fields, FUNCTION_FIELDS));
    if (fields[FUNCTION_ID] == 0 && agent && agent->is_dotnet && reader->functions.len == reader->locations.len)
        PDB_TRY(borrow_location_id(reader, index, &fields[FUNCTION_ID]));
    struct pdb_function function = {.start_line = (int64_t)fields[FUNCTION_START_LINE]};
    PDB_TRY(add_id(reader->arena, &reader->function_ids, fields[FUNCTION_ID]));
    PDB_TRY(get_string(reader, (int64_t)fields[FUNCTION_NAME], &function.name));
    PDB_TRY(get_string(reader, (int64_t)fields[FUNCTION_SYSTEM_NAME], &function.system_name));
    PDB_TRY(get_string(reader, (int64_t)fields[FUNCTION_FILE], &function.file));
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->functions, function);
}

static struct pdb_error *read_line(struct reader *reader, const struct pdb_protobuf_field *field)
{
    uint64_t fields[LINE_FIELDS] = {0};
    PDB_TRY(pdb_protobuf_read_nested(field, fields, LINE_FIELDS));
    pdb_id function = find_id(&reader->function_ids, fields[LINE_FUNCTION]);
    if (!function)
        return pdb_error_new(PDB_MALFORMED, "a location names the unknown function %" PRIu64, fields[LINE_FUNCTION]);
    return PDB_VEC_PUSH(reader->arena, &reader->lines,
                        (struct pdb_line){function, (int64_t)fields[LINE_NUMBER], (int64_t)fields[LINE_COLUMN]});
}

static struct pdb_error *read_location(struct reader *reader, struct pdb_str message)
{
    uint64_t fields[LOCATION_FIELDS] = {0};
    size_t first_line = reader->lines.len;
    for (struct pdb_cursor cursor = {.bytes = message}; pdb_cursor_left(&cursor);) {
        struct pdb_protobuf_field field;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        PDB_TRY(field.number == LOCATION_LINE ? read_line(reader, &field)
                                              : pdb_protobuf_keep_int(&field, fields, LOCATION_FIELDS));
    }
    PDB_TRY(add_id(reader->arena, &reader->location_ids, fields[LOCATION_ID]));
    pdb_id mapping = reader->file->n_mapping ? find_id(&reader->mapping_ids, fields[LOCATION_MAPPING]) : 1;
    const struct pdb_location location = {
        .mapping = mapping,
        .offset = fields[LOCATION_ADDRESS] - reader->catalog->mappings.items[mapping].start,
        .line_count = (uint32_t)(reader->lines.len - first_line),
        .is_folded = fields[LOCATION_IS_FOLDED] != 0,
    };
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->locations, location);
}

static struct pdb_error *read_catalog(struct reader *reader)
{
    struct pdb_catalog *catalog = reader->catalog;
    for (size_t i = 0; i < reader->file->n_mapping; i++)
        PDB_TRY(read_mapping(reader, reader->file->mapping[i]));
    if (reader->file->n_mapping == 0)
        PDB_TRY(PDB_VEC_PUSH(reader->arena, &catalog->mappings, (struct pdb_mapping){0}));

    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &catalog->functions, reader->functions.len));
    for (size_t i = 0; i < reader->functions.len; i++)
        PDB_TRY(read_function(reader, i));

    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &catalog->locations, reader->locations.len));
    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &reader->lines, reader->locations.len * 3 / 2 + 1));
    for (size_t i = 0; i < reader->locations.len; i++)
        PDB_TRY(read_location(reader, reader->locations.items[i]));
    /* The lines move no more. */
    for (size_t i = 1, first = 0; i < catalog->locations.len; first += catalog->locations.items[i++].line_count)
        catalog->locations.items[i].lines = reader->lines.items + first;
    return NULL;
}

static struct pdb_error *read_metrics(struct reader *reader)
{
    size_t count = reader->file->n_sample_type;
    if (count == 0)
        return pdb_error_new(PDB_MALFORMED, "the profile has no sample types");
    if (count > MAX_SAMPLE_TYPES)
        return pdb_error_new(PDB_TOO_LARGE, "the profile is past the limit of %d sample types", MAX_SAMPLE_TYPES);
    struct pdb_sample_type *types;
    PDB_TRY(PDB_NEW(reader->arena, count, &types));
    for (size_t i = 0; i < count; i++) {
        PDB_TRY(get_string(reader, reader->file->sample_type[i]->type, &types[i].name));
        PDB_TRY(get_string(reader, reader->file->sample_type[i]->unit, &types[i].unit));
    }
    return pdb_pprof_add_metrics(reader->profile, types, count);
}

static struct pdb_error *read_header(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    struct pdb_header *header = &reader->profile->header;
    reader->profile->time = file->n_time_nanos ? file->time_nanos[file->n_time_nanos - 1] : 0;
    reader->profile->duration = file->duration_nanos;
    header->period = file->period;
    if (file->period_type) {
        PDB_TRY(get_string(reader, file->period_type->type, &header->period_type));
        PDB_TRY(get_string(reader, file->period_type->unit, &header->period_unit));
    }
    PDB_TRY(get_string(reader, file->default_sample_type, &header->default_metric));
    PDB_TRY(get_string(reader, file->drop_frames, &header->drop_frames));
    PDB_TRY(get_string(reader, file->keep_frames, &header->keep_frames));
    PDB_TRY(get_string(reader, file->doc_url, &header->doc_url));
    PDB_TRY(PDB_VEC_RESIZE(reader->arena, &header->comments, file->n_comment));
    for (size_t i = 0; i < file->n_comment; i++)
        PDB_TRY(get_string(reader, file->comment[i], &header->comments.items[i]));
    return NULL;
}

static struct pdb_error *read_label(struct reader *reader, const struct pdb_protobuf_field *field)
{
    uint64_t fields[LABEL_FIELDS] = {0};
    PDB_TRY(pdb_protobuf_read_nested(field, fields, LABEL_FIELDS));
    struct pdb_label label = {0};
    PDB_TRY(get_string(reader, (int64_t)fields[LABEL_KEY], &label.key));
    if (fields[LABEL_TEXT]) {
        PDB_TRY(get_string(reader, (int64_t)fields[LABEL_TEXT], &label.text));
    } else {
        label.number = (int64_t)fields[LABEL_NUMBER];
        PDB_TRY(get_string(reader, (int64_t)fields[LABEL_UNIT], &label.unit));
    }
    if (fields[LABEL_TEXT] ? label.text.len == 0 : !fields[LABEL_NUMBER] && !fields[LABEL_UNIT])
        return NULL;
    if (reader->labels.len == MAX_LABELS)
        return pdb_error_new(PDB_TOO_LARGE, "it is past the limit of %d labels", MAX_LABELS);
    return PDB_VEC_PUSH(reader->arena, &reader->labels, label);
}

static struct pdb_error *decode_sample(struct reader *reader, struct pdb_str message)
{
    reader->stack.len = reader->values.len = reader->labels.len = 0;
    for (struct pdb_cursor cursor = {.bytes = message}; pdb_cursor_left(&cursor);) {
        struct pdb_protobuf_field field;
        PDB_TRY(pdb_protobuf_next(&cursor, &field));
        if (field.number == SAMPLE_LOCATION)
            PDB_TRY(pdb_protobuf_append_ints(reader->arena, &field, &reader->stack));
        else if (field.number == SAMPLE_VALUE)
            PDB_TRY(pdb_protobuf_append_ints(reader->arena, &field, &reader->values));
        else if (field.number == SAMPLE_LABEL)
            PDB_TRY(read_label(reader, &field));
    }
    return NULL;
}

static struct pdb_error *read_sample(struct reader *reader, struct pdb_str message)
{
    PDB_TRY(decode_sample(reader, message));
    if (reader->values.len != reader->file->n_sample_type)
        return pdb_error_new(PDB_MALFORMED, "it has %zu values for %zu sample types", reader->values.len,
                             reader->file->n_sample_type);
    pdb_id scope = 0, label_set = 0;
    for (size_t i = reader->stack.len; i-- > 0;) {
        pdb_id location = find_id(&reader->location_ids, reader->stack.items[i]);
        if (!location)
            return pdb_error_new(PDB_MALFORMED, "it names the unknown location %" PRIu64, reader->stack.items[i]);
        PDB_TRY(pdb_descend(reader->catalog, &reader->branches, location, &scope));
    }
    if (reader->labels.len)
        PDB_TRY(pdb_catalog_label_set(reader->catalog, pdb_labels_sort(reader->labels.items, reader->labels.len),
                                      &label_set));
    pdb_sum *values;
    PDB_TRY(pdb_profile_add_sample(reader->profile, scope, label_set, &values));
    for (size_t i = 0; i < reader->values.len; i++)
        values[i] = (int64_t)reader->values.items[i];
    return NULL;
}

static struct pdb_error *read_samples(struct reader *reader)
{
    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &reader->catalog->scopes, 2 * reader->locations.len));
    PDB_TRY(pdb_index_reserve(reader->arena, &reader->branches, reader->samples.len));
    for (size_t i = 0; i < reader->samples.len; i++)
        PDB_TRY(pdb_error_wrap(read_sample(reader, reader->samples.items[i]), "sample %zu", i + 1));
    return NULL;
}

static struct pdb_error *read_content(struct reader *reader, struct pdb_str bytes)
{
    pdb_strs *const lists[] = {[PROFILE_SAMPLE] = &reader->samples,
                               [PROFILE_LOCATION] = &reader->locations,
                               [PROFILE_FUNCTION] = &reader->functions,
                               [PROFILE_STRING] = &reader->strings};
    PDB_TRY(pdb_protobuf_split(reader->arena, bytes, lists, PDB_COUNT_OF(lists), &bytes));
    PDB_TRY(pdb_protobuf_unpack(reader->arena, &pprof__profile__descriptor, bytes, &reader->file));
    for (size_t i = 0; i + 1 < reader->file->n_time_nanos; i++)
        if (reader->file->time_nanos[i])
            return pdb_error_new(PDB_MALFORMED, "it has two start times");
    if (reader->strings.len == 0)
        return pdb_error_new(PDB_MALFORMED, "the profile has no string table; it may be cut short (truncated)");
    if (reader->strings.items[0].len)
        return pdb_error_new(PDB_MALFORMED, "the string table does not start with the empty string");
    PDB_TRY(read_catalog(reader));
    PDB_TRY(read_metrics(reader));
    PDB_TRY(read_header(reader));
    PDB_TRY(read_samples(reader));
    return pdb_allowance_spend_on_inlining(&reader->reading->allowance, reader->catalog);
}

/* Files that were joined decode as one message, with two times or at least two tables that start with "". */
static bool looks_joined(const struct reader *reader)
{
    size_t empty_strings = 0;
    for (size_t i = 0; i < reader->strings.len; i++)
        empty_strings += reader->strings.items[i].len == 0;
    return reader->file && (reader->file->n_time_nanos > 1 || (reader->file->n_sample_type > 1 && empty_strings > 1));
}

static struct pdb_error *read_pprof(struct pdb_reading *reading)
{
    struct reader reader = {
        .reading = reading,
        .arena = reading->arena,
        .profile = reading->profile,
        .catalog = &reading->profile->catalog,
        .mapping_ids.noun = "mapping",
        .function_ids.noun = "function",
        .location_ids.noun = "location",
    };
    const struct pdb_file *file = &reading->input.file;
    struct pdb_error *err = read_content(&reader, file->bytes);
    if (!err)
        pdb_pprof_tell_block(reader.profile, pdb_str_base_name(file->name));
    if (pdb_error_code(err) != PDB_MALFORMED)
        return err;
    /* A fault in the encoding explains whatever else went wrong. */
    struct pdb_error *damage = pdb_protobuf_check(&pprof__profile__descriptor, file->bytes);
    if (damage) {
        pdb_error_free(err);
        return damage;
    }
    return looks_joined(&reader) ? pdb_error_wrap(err, "concatenated profiles detected") : err;
}

/* The format has no magic number. The shortest profile has a sample type and a string table. */
static enum pdb_likeness detect_pprof(const struct pdb_input *input)
{
    enum { FIELDS_TRIED = 12, FIELDS_LIKELY = 4, FIELDS_POSSIBLE = 2 };
    if (!pdb_text_is_binary(input->file.bytes))
        return PDB_UNLIKE;
    size_t known = pdb_protobuf_count_known(&pprof__profile__descriptor, input->file.bytes, FIELDS_TRIED);
    if (known >= FIELDS_LIKELY)
        return known == FIELDS_TRIED ? PDB_CERTAIN : PDB_LIKELY;
    return known >= FIELDS_POSSIBLE && input->file.bytes.data[0] == '\n' ? PDB_POSSIBLE : PDB_UNLIKE;
}

const struct pdb_format pdb_pprof_format = {
    .name = "pprof",
    .detect = detect_pprof,
    .read = read_pprof,
};
