/* The pprof writer. Messages joined end to end read as one, so the file is packed in parts and streamed through gzip:
 * one Profile for each sample, then one with everything else. Ids are the catalog's. */
#define ZLIB_CONST
#include <zlib.h>

#include "query/export/export.h"
#include "query/export/fit.h"
#include "query/samples/samples.h"
#include "schema/pprof.pb-c.h"
#include "store/ingest/decode/protobuf.h"

struct writer {
    ProtobufCBuffer buffer; /* First, so that protobuf-c's pointer to it is one to the writer. */
    struct pdb_out packed;  /* Its sink compresses into context->out. */
    z_stream gzip;
    struct pdb_context *context;
    struct pdb_arena *arena;
    const struct pdb_profile *profile;
    struct pdb_str_interner strings;
    struct pdb_label_units units;
    PDB_VEC(uint64_t) stack;
    Pprof__Label ***labels; /* By label set, once a sample has used it. */
};

static void run_gzip(struct writer *writer, struct pdb_str bytes, int flush)
{
    char block[16384];
    writer->gzip.next_in = (const Bytef *)bytes.data;
    writer->gzip.avail_in = (uInt)bytes.len;
    do {
        writer->gzip.next_out = (Bytef *)block;
        writer->gzip.avail_out = sizeof block;
        deflate(&writer->gzip, flush); /* It allocates nothing, and fails only on a stream that was misused. */
        pdb_out_str(writer->context->out, (struct pdb_str){block, sizeof block - writer->gzip.avail_out});
    } while (writer->gzip.avail_out == 0);
}

static struct pdb_error *compress_bytes(void *writer, struct pdb_str bytes)
{
    run_gzip(writer, bytes, Z_NO_FLUSH);
    return NULL;
}

static void append_packed(ProtobufCBuffer *buffer, size_t len, const uint8_t *data)
{
    pdb_out_str(&((struct writer *)buffer)->packed, (struct pdb_str){(const char *)data, len});
}

static struct pdb_error *string_index(struct writer *writer, struct pdb_str text, int64_t *out)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(writer->arena, &writer->strings, text, &id));
    *out = id;
    return NULL;
}

/** Stores in *(void ***)out pointers to `count` blank messages: the shape of a repeated field. */
/** A number always gets a unit: without one, a 0 could not be told from no label at all. */
static struct pdb_error *fill_label(struct writer *writer, const struct pdb_label *label, Pprof__Label *out)
{
    PDB_TRY(string_index(writer, label->key, &out->key));
    if (!pdb_label_is_number(label))
        return string_index(writer, label->text, &out->str);
    struct pdb_str unit = label->unit;
    if (!unit.len)
        PDB_TRY(pdb_label_units_find(&writer->units, label->key, &unit));
    out->num = label->number;
    return string_index(writer, unit.len ? unit : PDB_STR("count"), &out->num_unit);
}

static struct pdb_error *fill_sample(struct writer *writer, struct pdb_sample key, Pprof__Sample *out)
{
    const struct pdb_catalog *catalog = &writer->profile->catalog;
    writer->stack.len = 0;
    for (pdb_id scope = key.scope; scope; scope = catalog->scopes.items[scope].parent)
        PDB_TRY(PDB_VEC_PUSH(writer->arena, &writer->stack, catalog->scopes.items[scope].location));
    out->location_id = writer->stack.items;
    out->n_location_id = writer->stack.len;

    struct pdb_labels labels = catalog->label_sets.items[key.label_set];
    if (!writer->labels[key.label_set]) {
        PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__label__descriptor, labels.len,
                                       &writer->labels[key.label_set]));
        for (size_t i = 0; i < labels.len; i++)
            PDB_TRY(fill_label(writer, &labels.items[i], writer->labels[key.label_set][i]));
    }
    out->label = writer->labels[key.label_set];
    out->n_label = labels.len;
    return NULL;
}

/** The number of samples over which a row is spread so that each value fits in 64 bits. */
static pdb_sum count_parts(const pdb_sum *row, size_t width)
{
    pdb_sum parts = 1;
    for (size_t i = 0; i < width; i++)
        if (row[i] > INT64_MAX || row[i] < INT64_MIN)
            parts = PDB_MAX(parts, (pdb_sum_abs(row[i]) - 1) / INT64_MAX + 1);
    return parts;
}

static struct pdb_error *check_size(const struct writer *writer)
{
    const struct pdb_samples *samples = &writer->profile->samples;
    uint32_t *depths;
    PDB_TRY(pdb_samples_depths(writer->profile, &depths));
    pdb_sum frames = 0;
    size_t split = 0;
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum parts = count_parts(pdb_samples_row(samples, i), samples->width);
        frames += parts * PDB_MAX(depths[samples->keys.items[i].scope], 1);
        split += parts > 1;
    }
    PDB_TRY(pdb_samples_check_frames(frames));
    if (split)
        pdb_note(writer->context,
                 "split %zu sample%s with values past 64 bits; profdb reads them back exactly, but pprof's sums wrap",
                 split, PDB_PLURAL(split));
    return NULL;
}

/** Uses up the profile's values. */
static struct pdb_error *write_samples(struct writer *writer)
{
    const struct pdb_samples *samples = &writer->profile->samples;
    Pprof__Sample sample = PPROF__SAMPLE__INIT, *list = &sample;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.sample = &list;
    part.n_sample = 1;
    sample.n_value = samples->width;
    PDB_TRY(PDB_NEW(writer->arena, samples->width, &sample.value));
    PDB_TRY(PDB_NEW(writer->arena, writer->profile->catalog.label_sets.len, &writer->labels));

    for (size_t i = 0, written = 0; i < samples->keys.len; i++) {
        PDB_TRY(fill_sample(writer, samples->keys.items[i], &sample));
        pdb_sum *left = pdb_samples_row(samples, i);
        for (pdb_sum parts = count_parts(left, samples->width); parts > 0; parts--) {
            for (size_t column = 0; column < samples->width; column++) {
                sample.value[column] = (int64_t)(left[column] / parts);
                left[column] -= sample.value[column];
            }
            pprof__profile__pack_to_buffer(&part, &writer->buffer);
            PDB_TRY(pdb_samples_check_output(writer->context, written++));
        }
    }
    return NULL;
}

static struct pdb_error *fill_mappings(struct writer *writer, Pprof__Profile *out)
{
    out->n_mapping = writer->profile->catalog.mappings.len - 1;
    PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__mapping__descriptor, out->n_mapping, &out->mapping));
    for (size_t id = 1; id <= out->n_mapping; id++) {
        const struct pdb_mapping *from = &writer->profile->catalog.mappings.items[id];
        Pprof__Mapping *to = out->mapping[id - 1];
        to->id = id;
        to->memory_start = from->start;
        to->memory_limit = from->limit;
        to->file_offset = from->file_offset;
        to->has_functions = (from->flags & PDB_HAS_FUNCTIONS) != 0;
        to->has_filenames = (from->flags & PDB_HAS_FILENAMES) != 0;
        to->has_line_numbers = (from->flags & PDB_HAS_LINE_NUMBERS) != 0;
        to->has_inline_frames = (from->flags & PDB_HAS_INLINE_FRAMES) != 0;
        PDB_TRY(string_index(writer, from->file, &to->filename));
        PDB_TRY(string_index(writer, from->build_id, &to->build_id));
    }
    return NULL;
}

/** pprof has no function 0, so lines without a function refer to a blank one after the last. */
static struct pdb_error *fill_locations(struct writer *writer, Pprof__Profile *out)
{
    const struct pdb_catalog *catalog = &writer->profile->catalog;
    out->n_function = catalog->functions.len - 1;
    out->n_location = catalog->locations.len - 1;
    PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__location__descriptor, out->n_location, &out->location));
    for (size_t id = 1; id <= out->n_location; id++) {
        const struct pdb_location *from = &catalog->locations.items[id];
        Pprof__Location *to = out->location[id - 1];
        to->id = id;
        to->mapping_id = from->mapping;
        to->address = pdb_location_address(catalog, from);
        to->is_folded = from->is_folded;
        to->n_line = from->line_count;
        PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__line__descriptor, to->n_line, &to->line));
        for (size_t i = 0; i < to->n_line; i++) {
            if (!from->lines[i].function)
                out->n_function = catalog->functions.len;
            to->line[i]->function_id = from->lines[i].function ? from->lines[i].function : catalog->functions.len;
            to->line[i]->line = from->lines[i].line;
            to->line[i]->column = from->lines[i].column;
        }
    }
    return NULL;
}

/** fill_locations has counted them. */
static struct pdb_error *fill_functions(struct writer *writer, Pprof__Profile *out)
{
    const struct pdb_catalog *catalog = &writer->profile->catalog;
    PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__function__descriptor, out->n_function, &out->function));
    for (size_t id = 1; id <= out->n_function; id++) {
        const struct pdb_function *from = &catalog->functions.items[id < catalog->functions.len ? id : 0];
        Pprof__Function *to = out->function[id - 1];
        to->id = id;
        to->start_line = from->start_line;
        PDB_TRY(string_index(writer, from->name, &to->name));
        PDB_TRY(string_index(writer, from->system_name, &to->system_name));
        PDB_TRY(string_index(writer, from->file, &to->filename));
    }
    return NULL;
}

static struct pdb_error *fill_value_type(struct writer *writer, struct pdb_str type, struct pdb_str unit,
                                         Pprof__ValueType *out)
{
    PDB_TRY(string_index(writer, type, &out->type));
    return string_index(writer, unit, &out->unit);
}

static struct pdb_error *fill_header(struct writer *writer, Pprof__Profile *out)
{
    const struct pdb_header *header = &writer->profile->header;
    out->n_sample_type = header->metrics.len;
    PDB_TRY(pdb_protobuf_new_array(writer->arena, &pprof__value_type__descriptor, header->metrics.len + 1,
                                   &out->sample_type));
    for (size_t i = 0; i < header->metrics.len; i++)
        PDB_TRY(
            fill_value_type(writer, header->metrics.items[i].name, header->metrics.items[i].unit, out->sample_type[i]));
    out->period_type = out->sample_type[header->metrics.len];
    PDB_TRY(fill_value_type(writer, header->period_type, header->period_unit, out->period_type));
    out->period = header->period;

    out->n_time_nanos = writer->profile->time != 0;
    PDB_TRY(PDB_COPY(writer->arena, &writer->profile->time, 1, &out->time_nanos));
    out->duration_nanos = writer->profile->duration;

    out->n_comment = header->comments.len;
    PDB_TRY(PDB_NEW(writer->arena, out->n_comment, &out->comment));
    for (size_t i = 0; i < out->n_comment; i++)
        PDB_TRY(string_index(writer, header->comments.items[i], &out->comment[i]));
    PDB_TRY(string_index(writer, header->default_metric, &out->default_sample_type));
    PDB_TRY(string_index(writer, header->drop_frames, &out->drop_frames));
    PDB_TRY(string_index(writer, header->keep_frames, &out->keep_frames));
    return string_index(writer, header->doc_url, &out->doc_url);
}

static struct pdb_error *fill_strings(struct writer *writer, Pprof__Profile *out)
{
    const pdb_strs *strings = &writer->strings.keys;
    out->n_string_table = strings->len;
    PDB_TRY(PDB_NEW(writer->arena, strings->len, &out->string_table));
    for (size_t i = 0; i < strings->len; i++)
        out->string_table[i] = (ProtobufCBinaryData){strings->items[i].len, (uint8_t *)strings->items[i].data};
    return NULL;
}

static struct pdb_error *write_profile(struct writer *writer)
{
    int64_t empty;
    PDB_TRY(string_index(writer, PDB_STR(""), &empty));
    PDB_TRY(write_samples(writer));

    Pprof__Profile rest = PPROF__PROFILE__INIT;
    PDB_TRY(fill_header(writer, &rest));
    PDB_TRY(fill_mappings(writer, &rest));
    PDB_TRY(fill_locations(writer, &rest));
    PDB_TRY(fill_functions(writer, &rest));
    PDB_TRY(fill_strings(writer, &rest));
    pprof__profile__pack_to_buffer(&rest, &writer->buffer);
    return NULL;
}

static struct pdb_error *write_gzipped(struct writer *writer)
{
    enum { LEVEL = 4, GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    if (deflateInit2(&writer->gzip, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return pdb_error_no_memory();
    writer->buffer.append = append_packed;
    writer->packed = (struct pdb_out){.arena = writer->arena, .sink = compress_bytes, .target = writer};

    struct pdb_error *err = write_profile(writer), *flush_err = pdb_out_flush(&writer->packed);
    if (err)
        pdb_error_free(flush_err);
    else if (!(err = flush_err))
        run_gzip(writer, PDB_STR(""), Z_FINISH);
    deflateEnd(&writer->gzip);
    return err;
}

struct pdb_error *pdb_export_pprof(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_report report;
    PDB_TRY(pdb_fit_load(context, sources, &report));
    const struct pdb_profile *profile = report.loaded.profile;
    for (size_t i = 0; i < profile->samples.values.len; i++)
        profile->samples.values.items[i] = pdb_report_divide(&report, profile->samples.values.items[i]);
    pdb_fit_whole_numbers(&report);

    struct writer writer = {.context = context, .arena = context->arena, .profile = profile, .units.profile = profile};
    PDB_TRY(check_size(&writer));
    return write_gzipped(&writer);
}
