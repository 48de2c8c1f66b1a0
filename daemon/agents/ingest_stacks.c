/* The formats of /ingest that do not state a profile type, as viewers know it: text, whose type follows from the app's
 * name, and Java Flight Recorder, which holds several. Each type with a period of its own becomes a profile. */
#include "daemon/agents/ingest.h"
#include "store/ingest/decode/text.h"

struct type {
    const char *suffix, *kind, *name, *unit;
};

static const struct type text_types[] = {
    {"cpu", "process_cpu", "cpu", "nanoseconds"},
    {"itimer", "process_cpu", "cpu", "nanoseconds"},
    {"wall", "wall", "wall", "nanoseconds"},
    {"alloc_objects", "memory", "alloc_objects", "count"},
    {"inuse_objects", "memory", "inuse_objects", "count"},
    {"live", "memory", "live", "count"},
    {"alloc_in_new_tlab_objects", "memory", "alloc_in_new_tlab_objects", "count"},
    {"alloc_outside_tlab_objects", "memory", "alloc_outside_tlab_objects", "count"},
    {"alloc_space", "memory", "alloc_space", "bytes"},
    {"inuse_space", "memory", "inuse_space", "bytes"},
    {"alloc_in_new_tlab_bytes", "memory", "alloc_in_new_tlab_bytes", "bytes"},
    {"alloc_outside_tlab_bytes", "memory", "alloc_outside_tlab_bytes", "bytes"},
    {"goroutines", "goroutine", "goroutines", "count"},
    {"mutex_count", "mutex", "contentions", "count"},
    {"mutex_duration", "mutex", "delay", "nanoseconds"},
    {"block_count", "block", "contentions", "count"},
    {"lock_count", "block", "contentions", "count"},
    {"block_duration", "block", "delay", "nanoseconds"},
    {"lock_duration", "block", "delay", "nanoseconds"},
    {"exceptions", "exceptions", "samples", "count"},
};
static const struct type bytes_type = {"", "memory", "samples", "bytes"};

static const struct jfr_group {
    const char *kind;
    bool is_level;
    const char *period_type, *period_unit;
} jfr_groups[] = {
    {"process_cpu", false, "cpu", "nanoseconds"}, {"wall", false, "wall", "nanoseconds"},
    {"memory", false, "space", "bytes"},          {"memory", true, "objects", "count"},
    {"mutex", false, "mutex", "count"},           {"block", false, "block", "count"},
};

/* Gives a reading of some columns of the whole, which hands its warnings on. Their stacks stay shared. */
static struct pdb_error *take_columns(struct pdb_reading *whole, const size_t *columns, size_t count,
                                      struct pdb_reading *out)
{
    const struct pdb_profile *from = whole->profile;
    *out = *whole;
    whole->warnings = (pdb_strs){0};
    PDB_TRY(PDB_COPY(whole->arena, from, 1, &out->profile));
    struct pdb_profile *to = out->profile;
    to->header = (struct pdb_header){.roster = from->header.roster};
    to->samples = (struct pdb_samples){.width = count};
    to->catalog.label_set_index = (struct pdb_catalog_index){0};
    PDB_TRY(PDB_VEC_CLONE(to->arena, &to->catalog.label_sets));
    for (size_t c = 0; c < count; c++)
        PDB_TRY(PDB_VEC_PUSH(to->arena, &to->header.metrics, from->header.metrics.items[columns[c]]));
    for (size_t i = 0; i < from->samples.keys.len; i++) {
        pdb_sum *values;
        PDB_TRY(pdb_samples_append(to->arena, &to->samples, from->samples.keys.items[i], &values));
        for (size_t c = 0; c < count; c++)
            values[c] = pdb_samples_row(&from->samples, i)[columns[c]];
    }
    return pdb_profile_finish(to);
}

/* An unknown suffix stays in the name, as in "shop.api", and the type is CPU. */
static const struct type *take_suffix(struct pdb_str *app)
{
    size_t dot = pdb_str_find_last(*app, '.');
    for (size_t i = 0; dot != PDB_NOWHERE && dot > 0 && i < PDB_COUNT_OF(text_types); i++) {
        if (pdb_str_is(pdb_str_slice(*app, dot + 1, app->len), text_types[i].suffix)) {
            app->len = dot;
            return &text_types[i];
        }
    }
    return &text_types[0];
}

static struct pdb_error *multiply(struct pdb_profile *profile, int64_t factor)
{
    struct pdb_metric *metric = profile->header.metrics.items;
    for (; metric->exponent < 0 && factor % 10 == 0; factor /= 10)
        metric->exponent++;
    for (pdb_sum *value = profile->samples.values.items;
         value && value < profile->samples.values.items + profile->samples.values.len; value++)
        if (__builtin_mul_overflow(*value, factor, value) || *value >> 100)
            return pdb_error_new(PDB_MALFORMED, "a count is impossibly large");
    return NULL;
}

static struct pdb_error *add_text_column(struct pdb_ingest_call *call, struct pdb_reading *whole, size_t column,
                                         const struct type *type)
{
    struct pdb_reading reading;
    PDB_TRY(take_columns(whole, &column, 1, &reading));
    struct pdb_header *header = &reading.profile->header;
    struct pdb_metric *metric = header->metrics.items;
    if (pdb_str_is(metric->unit, "bytes") && strcmp(type->unit, "bytes") != 0)
        type = &bytes_type;
    if (strcmp(type->name, "cpu") == 0 || strcmp(type->name, "wall") == 0) {
        header->period_type = PDB_STR("cpu");
        header->period_unit = PDB_STR("nanoseconds");
        header->period = call->terms.period;
        if (pdb_str_is(metric->unit, "count"))
            PDB_TRY(multiply(reading.profile, header->period));
    }
    metric->name = pdb_str_of(type->name);
    metric->unit = pdb_str_of(type->unit);
    return pdb_ingest_add(call, &reading, pdb_str_of(type->kind));
}

static struct pdb_error *add_text(struct pdb_ingest_call *call, const char *format, struct pdb_str text)
{
    struct pdb_reading whole;
    PDB_TRY(pdb_ingest_read(call, format, text, &whole));
    const struct type *type = take_suffix(&call->app);
    for (size_t column = 0; column < whole.profile->samples.width; column++)
        PDB_TRY(add_text_column(call, &whole, column, type));
    return NULL;
}

static struct pdb_error *decode_text(struct pdb_ingest_call *call, struct pdb_str *out)
{
    PDB_TRY(pdb_text_decode(call->upload->arena, call->payload, out));
    if (pdb_text_is_binary(*out))
        return pdb_error_new(PDB_MALFORMED,
                             "the body is not text; for a binary profile add format=pprof or format=jfr");
    return NULL;
}

struct pdb_error *pdb_ingest_folded(struct pdb_ingest_call *call)
{
    struct pdb_str text;
    PDB_TRY(decode_text(call, &text));
    return pdb_str_trim(text).len ? add_text(call, "folded", text) : NULL;
}

struct pdb_error *pdb_ingest_lines(struct pdb_ingest_call *call)
{
    struct pdb_str text;
    PDB_TRY(decode_text(call, &text));
    struct pdb_out folded = {.arena = call->upload->arena};
    struct pdb_lines lines = pdb_lines_of(text);
    for (struct pdb_str line; pdb_lines_next(&lines, &line);) {
        pdb_out_str(&folded, line);
        pdb_out_text(&folded, " 1\n");
    }
    PDB_TRY(pdb_out_take(&folded, &text));
    return text.len ? add_text(call, "folded", text) : NULL;
}

struct pdb_error *pdb_ingest_speedscope(struct pdb_ingest_call *call)
{
    return add_text(call, "speedscope", call->payload);
}

static struct pdb_error *add_jfr_group(struct pdb_ingest_call *call, struct pdb_reading *whole,
                                       const struct jfr_group *group)
{
    PDB_VEC(size_t) columns = {0};
    for (size_t i = 0; i < whole->profile->header.metrics.len; i++) {
        const struct pdb_metric *metric = &whole->profile->header.metrics.items[i];
        if (pdb_str_is(metric->kind, group->kind) && metric->is_level == group->is_level)
            PDB_TRY(PDB_VEC_PUSH(whole->arena, &columns, i));
    }
    if (columns.len == 0)
        return NULL;
    struct pdb_reading reading;
    PDB_TRY(take_columns(whole, columns.items, columns.len, &reading));
    struct pdb_header *header = &reading.profile->header;
    header->default_metric = header->metrics.items[0].name;
    header->period_type = pdb_str_of(group->period_type);
    header->period_unit = pdb_str_of(group->period_unit);
    header->period = pdb_str_is(header->period_unit, "nanoseconds") ? call->terms.period : 0;
    return pdb_ingest_add(call, &reading, pdb_str_of(group->kind));
}

struct pdb_error *pdb_ingest_jfr(struct pdb_ingest_call *call)
{
    struct pdb_reading whole;
    call->terms.jfr_labels = pdb_ingest_part(call, "labels");
    PDB_TRY(pdb_ingest_read(call, "jfr", call->payload, &whole));
    if (call->from.is_set)
        whole.profile->time = 0;
    for (size_t i = 0; i < PDB_COUNT_OF(jfr_groups); i++)
        PDB_TRY(add_jfr_group(call, &whole, &jfr_groups[i]));
    return NULL;
}
