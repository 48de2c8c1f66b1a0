/* Reads pprof's protobuf form. Mappings, functions, locations and samples keep the file's order and its repeats, as
 * pprof's own reports on a lone file do, so only scopes and label sets are looked up. */
#include <inttypes.h>

#include "base/interner.h"
#include "schema/pprof.pb-c.h"
#include "store/ingest/format.h"
#include "store/ingest/pprof/names.h"
#include "store/ingest/protobuf.h"
#include "store/ingest/text.h"

enum { MAX_LABELS = 1000 }; /* Of one sample. */

/* From a file's ids to the catalog's. Most writers count 1, 2, 3..., and then the two are equal. */
struct id_map {
    const char *noun;
    pdb_id counted;               /* Ids up to this one came in order. */
    struct pdb_int_interner rest; /* Those that followed. */
};

struct reader {
    struct pdb_arena *arena;
    const Pprof__Profile *file;
    struct pdb_profile *profile;
    struct pdb_catalog *catalog;
    struct id_map mappings, functions, locations;
    pdb_id *first_scopes; /* By location. Most locations have one caller, and their scope needs no hashing. */
    struct pdb_index other_scopes;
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
    if ((uint64_t)index >= reader->file->n_string_table)
        return pdb_error_new(PDB_MALFORMED,
                             "string index %" PRId64 " is out of range: the table ends at %zu, and may be cut short",
                             index, reader->file->n_string_table - 1);
    const ProtobufCBinaryData *string = &reader->file->string_table[index];
    *out = (struct pdb_str){(const char *)string->data, string->len};
    return NULL;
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
    PDB_TRY(add_id(reader->arena, &reader->mappings, from->id));
    PDB_TRY(get_string(reader, from->filename, &mapping.file));
    PDB_TRY(get_string(reader, from->build_id, &mapping.build_id));
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->mappings, mapping);
}

static struct pdb_error *read_function(struct reader *reader, const Pprof__Function *from)
{
    struct pdb_function function = {.start_line = from->start_line};
    PDB_TRY(add_id(reader->arena, &reader->functions, from->id));
    PDB_TRY(get_string(reader, from->name, &function.name));
    PDB_TRY(get_string(reader, from->system_name, &function.system_name));
    PDB_TRY(get_string(reader, from->filename, &function.file));
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->functions, function);
}

static struct pdb_error *read_location(struct reader *reader, const Pprof__Location *from, struct pdb_line *lines)
{
    PDB_TRY(add_id(reader->arena, &reader->locations, from->id));
    for (size_t i = 0; i < from->n_line; i++) {
        const Pprof__Line *line = from->line[i];
        lines[i] = (struct pdb_line){find_id(&reader->functions, line->function_id), line->line, line->column};
        if (!lines[i].function)
            return pdb_error_new(PDB_MALFORMED, "location %" PRIu64 " names the unknown function %" PRIu64, from->id,
                                 line->function_id);
    }
    pdb_id mapping = reader->file->n_mapping ? find_id(&reader->mappings, from->mapping_id) : 1;
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->locations,
                        (struct pdb_location){
                            .mapping = mapping,
                            .offset = from->address - reader->catalog->mappings.items[mapping].start,
                            .lines = lines,
                            .line_count = (uint32_t)from->n_line,
                            .is_folded = from->is_folded,
                        });
}

static struct pdb_error *read_catalog(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    for (size_t i = 0; i < file->n_mapping; i++)
        PDB_TRY(read_mapping(reader, file->mapping[i]));
    if (file->n_mapping == 0)
        PDB_TRY(PDB_VEC_PUSH(reader->arena, &reader->catalog->mappings, (struct pdb_mapping){0}));

    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &reader->catalog->functions, file->n_function));
    for (size_t i = 0; i < file->n_function; i++)
        PDB_TRY(read_function(reader, file->function[i]));

    size_t line_count = 0;
    for (size_t i = 0; i < file->n_location; i++)
        line_count += file->location[i]->n_line;
    struct pdb_line *lines;
    PDB_TRY(PDB_NEW(reader->arena, line_count, &lines));
    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &reader->catalog->locations, file->n_location));
    for (size_t i = 0; i < file->n_location; i++) {
        PDB_TRY(read_location(reader, file->location[i], lines));
        lines += file->location[i]->n_line;
    }
    return NULL;
}

/* The innermost frames decide. Where they cannot, as in a profile without samples, the file's name does. */
static bool is_block_profile(const struct reader *reader, struct pdb_str path)
{
    int64_t evidence = 0;
    for (size_t i = 0; i < reader->file->n_sample; i++) {
        const Pprof__Sample *sample = reader->file->sample[i];
        pdb_id leaf = sample->n_location_id ? find_id(&reader->locations, sample->location_id[0]) : 0;
        const struct pdb_location *location = &reader->catalog->locations.items[leaf];
        if (location->line_count)
            evidence += pdb_pprof_block_evidence(reader->catalog->functions.items[location->lines[0].function].name);
    }
    return evidence ? evidence > 0 : pdb_str_find(pdb_str_base_name(path), PDB_STR("block")) != PDB_NOWHERE;
}

static struct pdb_error *read_metrics(struct reader *reader, struct pdb_str path)
{
    size_t count = reader->file->n_sample_type;
    if (count == 0)
        return pdb_error_new(PDB_MALFORMED, "the profile has no sample types");
    struct pdb_sample_type *types;
    PDB_TRY(PDB_NEW(reader->arena, count, &types));
    for (size_t i = 0; i < count; i++) {
        PDB_TRY(get_string(reader, reader->file->sample_type[i]->type, &types[i].name));
        PDB_TRY(get_string(reader, reader->file->sample_type[i]->unit, &types[i].unit));
    }
    bool is_block = pdb_str_is(types[0].name, "contentions") && is_block_profile(reader, path);
    return pdb_pprof_add_metrics(reader->profile, types, count, is_block);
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

/* Moves *scope to its child at this location. */
static inline struct pdb_error *descend(struct reader *reader, pdb_id location, pdb_id *scope)
{
    const struct pdb_scope key = {*scope, location}, *scopes = reader->catalog->scopes.items;
    pdb_id added = (pdb_id)reader->catalog->scopes.len, *first = &reader->first_scopes[location];
    if (!*first) {
        *first = added;
    } else if (scopes[*first].parent == key.parent) {
        *scope = *first;
        return NULL;
    } else {
        struct pdb_probe probe;
        uint64_t hash = pdb_hash_int(0, pdb_id_pair(key.parent, location));
        PDB_TRY(pdb_index_probe(reader->arena, &reader->other_scopes, hash, &probe));
        while (pdb_probe_next(&probe, scope))
            if (scopes[*scope].parent == key.parent && scopes[*scope].location == location)
                return NULL;
        pdb_probe_insert(&probe, added);
    }
    *scope = added;
    return PDB_VEC_PUSH(reader->arena, &reader->catalog->scopes, key);
}

static struct pdb_error *read_labels(struct reader *reader, const Pprof__Sample *sample, pdb_id *out)
{
    if (sample->n_label > MAX_LABELS)
        return pdb_error_new(PDB_TOO_LARGE, "it is past the limit of %d labels", MAX_LABELS);
    reader->labels.len = 0;
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *from = sample->label[i];
        struct pdb_label label = {.number = from->str ? 0 : from->num};
        PDB_TRY(get_string(reader, from->key, &label.key));
        PDB_TRY(from->str ? get_string(reader, from->str, &label.text)
                          : get_string(reader, from->num_unit, &label.unit));
        if (from->str ? label.text.len > 0 : from->num || from->num_unit)
            PDB_TRY(PDB_VEC_PUSH(reader->arena, &reader->labels, label));
    }
    *out = 0;
    if (reader->labels.len == 0)
        return NULL;
    return pdb_catalog_label_set(reader->catalog, pdb_labels_sort(reader->labels.items, reader->labels.len), out);
}

static struct pdb_error *read_sample(struct reader *reader, const Pprof__Sample *sample)
{
    if (sample->n_value != reader->file->n_sample_type)
        return pdb_error_new(PDB_MALFORMED, "it has %zu values for %zu sample types", sample->n_value,
                             reader->file->n_sample_type);
    pdb_id scope = 0, label_set;
    for (size_t i = sample->n_location_id; i-- > 0;) {
        pdb_id location = find_id(&reader->locations, sample->location_id[i]);
        if (!location)
            return pdb_error_new(PDB_MALFORMED, "it names the unknown location %" PRIu64, sample->location_id[i]);
        PDB_TRY(descend(reader, location, &scope));
    }
    PDB_TRY(read_labels(reader, sample, &label_set));
    pdb_sum *values;
    PDB_TRY(pdb_profile_add_sample(reader->profile, scope, label_set, &values));
    for (size_t i = 0; i < sample->n_value; i++)
        values[i] = sample->value[i];
    return NULL;
}

static struct pdb_error *read_samples(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    PDB_TRY(PDB_NEW(reader->arena, reader->catalog->locations.len, &reader->first_scopes));
    PDB_TRY(PDB_VEC_RESERVE(reader->arena, &reader->catalog->scopes, 2 * file->n_location));
    PDB_TRY(pdb_index_reserve(reader->arena, &reader->other_scopes, file->n_location));
    for (size_t i = 0; i < file->n_sample; i++) {
        struct pdb_error *err = read_sample(reader, file->sample[i]);
        if (err)
            return pdb_error_wrap(err, "sample %zu", i + 1);
    }
    return NULL;
}

static struct pdb_error *read_content(struct reader *reader, struct pdb_str path)
{
    const Pprof__Profile *file = reader->file;
    if (file->n_string_table == 0)
        return pdb_error_new(PDB_MALFORMED, "the profile has no string table; it may be cut short (truncated)");
    if (file->string_table[0].len)
        return pdb_error_new(PDB_MALFORMED, "the string table does not start with the empty string");
    PDB_TRY(read_catalog(reader));
    PDB_TRY(read_metrics(reader, path));
    PDB_TRY(read_header(reader));
    return read_samples(reader);
}

static bool has_two_times(const Pprof__Profile *file)
{
    for (size_t i = 0; i + 1 < file->n_time_nanos; i++)
        if (file->time_nanos[i])
            return true;
    return false;
}

/* Each string table starts with the empty string, which writers have no reason to repeat. */
static bool has_two_string_tables(const Pprof__Profile *file)
{
    for (size_t i = 1; i < file->n_string_table; i++)
        if (file->string_table[i].len == 0)
            return true;
    return false;
}

static struct pdb_error *read_pprof(struct pdb_reading *reading)
{
    struct reader reader = {
        .arena = reading->arena,
        .profile = reading->profile,
        .catalog = &reading->profile->catalog,
        .mappings.noun = "mapping",
        .functions.noun = "function",
        .locations.noun = "location",
    };
    PDB_TRY(pdb_protobuf_unpack(reader.arena, &pprof__profile__descriptor, reading->input.file.bytes, &reader.file));
    if (has_two_times(reader.file))
        return pdb_error_new(PDB_MALFORMED, "concatenated profiles detected: give each as a file of its own");
    struct pdb_error *err = read_content(&reader, reading->input.file.name);
    if (pdb_error_code(err) == PDB_MALFORMED && reader.file->n_sample_type > 1 && has_two_string_tables(reader.file))
        return pdb_error_wrap(err, "damaged, or two concatenated profiles");
    return err;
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
    .summary = "pprof's protobuf form",
    .detect = detect_pprof,
    .read = read_pprof,
};
