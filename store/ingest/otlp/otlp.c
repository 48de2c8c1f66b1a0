/* Each profile gets a catalog of its own, with only the part of the request's dictionary that it uses. */
#include "store/ingest/otlp/otlp.h"

#include "base/interner.h"
#include "store/ingest/entry.h"
#include "store/ingest/otlp/dictionary.h"

/* Against the allowance: an empty profile, and passing over one attribute. */
enum { PROFILE_COST = 4096, SEARCH_COST = 8 };

#define SERVICE_ATTRIBUTE PDB_STR("service.name")
#define PROGRAM_ATTRIBUTE PDB_STR("process.executable.name")

static const struct pdb_format otlp_format = {.name = "otlp"};

/* Ids of a catalog, by the pair of a reading and an index of the dictionary. */
struct memo {
    struct pdb_int_interner keys;
    pdb_ids ids;
};

struct reader {
    struct pdb_arena *arena;
    const struct pdb_otlp_dictionary *dictionary;
    const Otlp__Profile *source;
    pdb_otlp_readings *readings;
    struct pdb_str_interner services; /* One for each reading. */

    struct pdb_metric metric;
    struct pdb_str period_type, period_unit;
    int64_t factor;

    pdb_label_list attributes; /* Of the resource and the scope. */
    size_t shared_size;        /* What they add to the cost of each sample. */
    pdb_label_list labels;     /* Of the present sample. */
    struct memo locations, scopes;
};

static struct pdb_error *read_value_type(const struct reader *reader, const Otlp__ValueType *from, struct pdb_str *type,
                                         struct pdb_str *unit)
{
    PDB_TRY(pdb_otlp_string(reader->dictionary, from ? from->type_strindex : 0, type));
    return pdb_otlp_string(reader->dictionary, from ? from->unit_strindex : 0, unit);
}

static struct pdb_error *read_type(struct reader *reader)
{
    struct pdb_metric *metric = &reader->metric;
    PDB_TRY(read_value_type(reader, reader->source->sample_type, &metric->name, &metric->unit));
    PDB_TRY(read_value_type(reader, reader->source->period_type, &reader->period_type, &reader->period_unit));
    if (metric->name.len == 0)
        return pdb_error_new(PDB_MALFORMED, "it has no sample type");
    metric->kind = reader->period_type.len ? reader->period_type : metric->name;
    reader->factor = 1;
    if (!pdb_str_is(metric->name, "samples") || !pdb_str_is(metric->unit, "count") ||
        !pdb_str_is(reader->period_type, "cpu") || !pdb_str_is(reader->period_unit, "nanoseconds"))
        return NULL;
    metric->kind = PDB_STR("process_cpu");
    /* Without a period the samples stay a count, and are not multiplied away. */
    if (reader->source->period > 0) {
        metric->name = reader->period_type;
        metric->unit = reader->period_unit;
        reader->factor = reader->source->period;
    }
    return NULL;
}

/* A whole-machine profiler would otherwise make a series for every process. */
static bool belongs_to_samples(struct pdb_str key)
{
    return pdb_str_is(key, "process.pid") || pdb_str_is(key, "process.parent_pid");
}

static struct pdb_error *add_attributes(struct reader *reader, Otlp__KeyValue *const *attributes, size_t count)
{
    PDB_TRY(pdb_otlp_key_values(reader->arena, reader->dictionary, attributes, count, &reader->attributes));
    reader->shared_size = 0;
    for (size_t i = 0; i < reader->attributes.len; i++) {
        const struct pdb_label *label = &reader->attributes.items[i];
        bool is_used = belongs_to_samples(label->key) || pdb_str_equal(label->key, SERVICE_ATTRIBUTE) ||
                       pdb_str_equal(label->key, PROGRAM_ATTRIBUTE);
        reader->shared_size += SEARCH_COST + (is_used ? label->text.len : 0);
    }
    return NULL;
}

static struct pdb_error *series_labels(const struct reader *reader, struct pdb_str service, struct pdb_labels *out)
{
    pdb_label_list labels = {0};
    for (size_t i = 0; i < reader->attributes.len; i++) {
        struct pdb_label label = reader->attributes.items[i];
        if (!belongs_to_samples(label.key) && !pdb_str_equal(label.key, SERVICE_ATTRIBUTE))
            PDB_TRY(PDB_VEC_PUSH(reader->arena, &labels, label));
    }
    PDB_TRY(pdb_label_list_set(reader->arena, &labels, PDB_STR(PDB_SERVICE_LABEL), service));
    PDB_TRY(pdb_label_list_set(reader->arena, &labels, PDB_STR(PDB_KIND_LABEL), reader->metric.kind));
    *out = pdb_labels_sort(labels.items, labels.len);
    return NULL;
}

static struct pdb_error *add_reading(struct reader *reader, struct pdb_str service)
{
    const Otlp__Profile *source = reader->source;
    struct pdb_otlp_reading added = {.reading = {.arena = reader->arena, .format = &otlp_format}};
    PDB_TRY(pdb_allowance_spend(reader->dictionary->allowance,
                                PROFILE_COST + reader->attributes.len * sizeof(struct pdb_label)));
    PDB_TRY(series_labels(reader, service, &added.labels));
    PDB_TRY(pdb_profile_new(reader->arena, &added.reading.profile));
    struct pdb_profile *profile = added.reading.profile;
    PDB_TRY(pdb_profile_add_metric(profile, reader->metric.kind, reader->metric.name, reader->metric.unit));
    profile->header.period_type = reader->period_type;
    profile->header.period_unit = reader->period_unit;
    profile->header.period = source->period;
    profile->time = pdb_time_is_plausible((int64_t)source->time_unix_nano) ? (int64_t)source->time_unix_nano : 0;
    profile->duration = PDB_MAX((int64_t)source->duration_nano, 0);
    return PDB_VEC_PUSH(reader->arena, reader->readings, added);
}

/* The sample's own attribute, else the resource's. */
static struct pdb_str attribute(const struct reader *reader, struct pdb_str key)
{
    const pdb_label_list *lists[] = {&reader->labels, &reader->attributes};
    for (size_t l = 0; l < PDB_COUNT_OF(lists); l++)
        for (size_t i = 0; i < lists[l]->len; i++)
            if (pdb_str_equal(lists[l]->items[i].key, key))
                return lists[l]->items[i].text;
    return PDB_STR("");
}

static struct pdb_error *find_reading(struct reader *reader, pdb_id *out)
{
    struct pdb_str service = attribute(reader, SERVICE_ATTRIBUTE);
    struct pdb_str parts[] = {PDB_STR("unknown_service"), attribute(reader, PROGRAM_ATTRIBUTE)};
    if (service.len == 0)
        PDB_TRY(pdb_str_join(reader->arena, parts, parts[1].len ? 2 : 1, PDB_STR(":"), &service));
    PDB_TRY(pdb_intern_str(reader->arena, &reader->services, service, out));
    return *out < reader->readings->len ? NULL : add_reading(reader, service);
}

/* Gives the place of the id, which is PDB_NO_ID until the caller sets it. */
static struct pdb_error *recall(struct pdb_arena *arena, struct memo *memo, pdb_id reading, int32_t index, pdb_id **out)
{
    pdb_id slot;
    PDB_TRY(pdb_intern_int(arena, &memo->keys, pdb_id_pair(reading, (pdb_id)index), &slot));
    if (slot == memo->ids.len)
        PDB_TRY(PDB_VEC_PUSH(arena, &memo->ids, PDB_NO_ID));
    *out = &memo->ids.items[slot];
    return NULL;
}

static struct pdb_error *read_stack(struct reader *reader, pdb_id reading, int32_t index, pdb_id *out)
{
    struct pdb_catalog *catalog = &reader->readings->items[reading].reading.profile->catalog;
    pdb_id *scope, *location;
    PDB_TRY(recall(reader->arena, &reader->scopes, reading, index, &scope));
    if (*scope == PDB_NO_ID) {
        const Otlp__Stack *stack;
        PDB_TRY(pdb_otlp_stack(reader->dictionary, index, &stack));
        *scope = 0;
        for (size_t i = stack->n_location_indices; i-- > 0;) {
            PDB_TRY(recall(reader->arena, &reader->locations, reading, stack->location_indices[i], &location));
            if (*location == PDB_NO_ID)
                PDB_TRY(pdb_otlp_location(reader->dictionary, stack->location_indices[i], catalog, location));
            PDB_TRY(pdb_catalog_scope(catalog, *scope, *location, scope));
        }
    }
    *out = *scope;
    return NULL;
}

static struct pdb_error *read_labels(struct reader *reader, const Otlp__Sample *sample)
{
    reader->labels.len = 0;
    PDB_TRY(pdb_allowance_spend(reader->dictionary->allowance, reader->shared_size));
    PDB_TRY(pdb_otlp_attributes(reader->arena, reader->dictionary, sample->attribute_indices,
                                sample->n_attribute_indices, &reader->labels));
    for (size_t i = 0; i < reader->attributes.len; i++) {
        struct pdb_str key = reader->attributes.items[i].key;
        if (belongs_to_samples(key) && attribute(reader, key).len)
            PDB_TRY(pdb_label_list_set(reader->arena, &reader->labels, key, attribute(reader, key)));
    }
    return pdb_otlp_link(reader->arena, reader->dictionary, sample->link_index, &reader->labels);
}

static struct pdb_error *weigh(const struct reader *reader, const Otlp__Sample *sample, pdb_sum *out)
{
    if (sample->n_values && sample->n_timestamps_unix_nano && sample->n_values != sample->n_timestamps_unix_nano)
        return pdb_error_new(PDB_MALFORMED, "it has %zu values for %zu timestamps", sample->n_values,
                             sample->n_timestamps_unix_nano);
    *out = sample->n_values ? 0 : sample->n_timestamps_unix_nano;
    for (size_t i = 0; i < sample->n_values; i++)
        *out += sample->values[i];
    if (__builtin_mul_overflow(*out, reader->factor, out) || *out > UINT64_MAX || *out < INT64_MIN)
        return pdb_error_new(PDB_MALFORMED, "its weight is impossibly large");
    return NULL;
}

static struct pdb_error *read_sample(struct reader *reader, const Otlp__Sample *sample)
{
    pdb_id reading, scope, label_set;
    PDB_TRY(read_labels(reader, sample));
    PDB_TRY(find_reading(reader, &reading));
    struct pdb_profile *profile = reader->readings->items[reading].reading.profile;
    PDB_TRY(read_stack(reader, reading, sample->stack_index, &scope));
    PDB_TRY(pdb_catalog_label_set(&profile->catalog, pdb_labels_sort(reader->labels.items, reader->labels.len),
                                  &label_set));
    pdb_sum *value;
    PDB_TRY(pdb_profile_add_sample(profile, scope, label_set, &value));
    return weigh(reader, sample, value);
}

struct pdb_error *pdb_otlp_read(struct pdb_arena *arena, const struct pdb_otlp_source *source, pdb_otlp_readings *out)
{
    static const Otlp__Dictionary no_dictionary = OTLP__DICTIONARY__INIT;
    const struct pdb_otlp_dictionary dictionary = {source->dictionary ? source->dictionary : &no_dictionary,
                                                   source->allowance};
    struct reader reader = {.arena = arena, .dictionary = &dictionary, .source = source->profile, .readings = out};
    *out = (pdb_otlp_readings){0};
    if (source->profile->n_samples == 0)
        return NULL;
    PDB_TRY(read_type(&reader));
    if (source->resource)
        PDB_TRY(add_attributes(&reader, source->resource->attributes, source->resource->n_attributes));
    if (source->scope)
        PDB_TRY(add_attributes(&reader, source->scope->attributes, source->scope->n_attributes));
    for (size_t i = 0; i < source->profile->n_samples; i++)
        PDB_TRY(pdb_error_wrap(read_sample(&reader, source->profile->samples[i]), "sample %zu", i + 1));
    for (size_t i = 0; i < out->len; i++) {
        PDB_TRY(pdb_allowance_spend_on_inlining(source->allowance, &out->items[i].reading.profile->catalog));
        PDB_TRY(pdb_profile_finish(out->items[i].reading.profile));
    }
    return NULL;
}
