/* speedscope's JSON: shared frames, and profiles (usually threads) of weighted stacks or of open and close events. */
#include <math.h>

#include "base/time.h"
#include "store/ingest/decode/json.h"
#include "store/ingest/stacks/builder.h"

enum measure { TIME, SPACE, SAMPLES, MEASURES };

/* Bytes and counts may have fractions too. They are read with this many decimals, and lose the unused ones later. */
enum { DECIMALS = 9, ONE = 1000000000 };

static const struct {
    const char *kind, *name, *unit;
} metrics[MEASURES] = {
    [TIME] = {"process_cpu", "time", "nanoseconds"},
    [SPACE] = {"memory", "space", "bytes"},
    [SAMPLES] = {"process_cpu", "samples", "count"},
};

static const struct unit {
    const char *name;
    enum measure measure;
    int64_t factor;
} units[] = {
    {"nanoseconds", TIME, 1},
    {"microseconds", TIME, PDB_MICROSECOND},
    {"milliseconds", TIME, PDB_MILLISECOND},
    {"seconds", TIME, PDB_SECOND},
    {"bytes", SPACE, ONE},
    {"none", SAMPLES, ONE},
    {"", SAMPLES, ONE},
};

struct reader {
    struct pdb_stack_builder stacks;
    struct pdb_profile *profile;
    pdb_ids frames; /* Locations. */
    size_t columns[MEASURES];

    /* Of the present profile. */
    const struct unit *unit;
    pdb_id label_set;
};

static struct pdb_error *find_unit(const cJSON *profile, const struct unit **out)
{
    struct pdb_str name = pdb_cjson_text(profile, "unit");
    for (*out = units; *out < units + PDB_COUNT_OF(units); ++*out)
        if (pdb_str_is(name, (*out)->name))
            return NULL;
    return pdb_error_new(PDB_MALFORMED, "unknown unit \"%.*s\"", PDB_STR_ARG(name));
}

static struct pdb_error *add_metrics(struct reader *reader, const cJSON *profiles)
{
    bool is_used[MEASURES] = {[SAMPLES] = !profiles->child};
    for (const cJSON *profile = profiles->child; profile; profile = profile->next) {
        PDB_TRY(find_unit(profile, &reader->unit));
        is_used[reader->unit->measure] = true;
    }
    for (int i = 0; i < MEASURES; i++) {
        reader->columns[i] = reader->profile->header.metrics.len;
        if (!is_used[i])
            continue;
        PDB_TRY(pdb_stack_builder_add_metric(&reader->stacks, pdb_str_of(metrics[i].kind), pdb_str_of(metrics[i].name),
                                             pdb_str_of(metrics[i].unit)));
        reader->profile->header.metrics.items[reader->columns[i]].exponent = i == TIME ? 0 : -DECIMALS;
    }
    return NULL;
}

static struct pdb_error *read_frames(struct reader *reader, const cJSON *frames)
{
    for (const cJSON *frame = frames->child; frame; frame = frame->next) {
        struct pdb_function function = {.name = pdb_cjson_text(frame, "name"), .file = pdb_cjson_text(frame, "file")};
        pdb_id location;
        PDB_TRY(pdb_stack_builder_line(&reader->stacks, &function, pdb_cjson_int(pdb_cjson_get(frame, "line"), 0),
                                       &location));
        PDB_TRY(PDB_VEC_PUSH(reader->profile->arena, &reader->frames, location));
    }
    return NULL;
}

static struct pdb_error *find_frame(const struct reader *reader, const cJSON *json, pdb_id *index)
{
    int64_t number = pdb_cjson_int(json, -1);
    if (number < 0 || (size_t)number >= reader->frames.len)
        return pdb_error_new(PDB_MALFORMED, "a frame index is out of range: there are %zu frames", reader->frames.len);
    *index = (pdb_id)number;
    return NULL;
}

/* The whole part is scaled on its own, so that it stays exact. */
static bool convert(const struct unit *unit, const cJSON *json, pdb_sum *out)
{
    double whole, fraction = modf(cJSON_GetNumberValue(json), &whole);
    if (!(fabs(whole) < 0x1p63))
        return false;
    *out = (pdb_sum)whole * unit->factor + llround(fraction * (double)unit->factor);
    return true;
}

/* An empty stack is an idle thread, though an agent's sample counts all the same. */
static struct pdb_error *add_weight(struct reader *reader, pdb_id scope, pdb_sum weight, bool is_sample)
{
    if (weight == 0 || (scope == 0 && !(is_sample && reader->stacks.reading->agent)))
        return NULL;
    return pdb_stack_builder_add(&reader->stacks, (struct pdb_sample){scope, reader->label_set},
                                 reader->columns[reader->unit->measure], weight);
}

static struct pdb_error *read_sampled(struct reader *reader, const cJSON *profile)
{
    const cJSON *samples = pdb_cjson_get(profile, "samples"), *weights = pdb_cjson_get(profile, "weights");
    if (!cJSON_IsArray(samples) || cJSON_GetArraySize(samples) != cJSON_GetArraySize(weights))
        return pdb_error_new(PDB_MALFORMED, "\"samples\" and \"weights\" must be arrays of the same length");
    const cJSON *json_weight = pdb_cjson_first(weights);
    for (const cJSON *stack = samples->child; stack; stack = stack->next, json_weight = json_weight->next) {
        pdb_sum weight;
        if (!cJSON_IsArray(stack))
            return pdb_error_new(PDB_MALFORMED, "a sample is not an array of frame indexes");
        if (!convert(reader->unit, json_weight, &weight) || weight < 0)
            return pdb_error_new(PDB_MALFORMED, "a weight is negative, too large or not a number");
        pdb_id scope = 0, frame = 0;
        for (const cJSON *index = stack->child; index; index = index->next) {
            PDB_TRY(find_frame(reader, index, &frame));
            PDB_TRY(pdb_stack_builder_enter(&reader->stacks, reader->frames.items[frame], &scope));
        }
        PDB_TRY(add_weight(reader, scope, weight, true));
    }
    return NULL;
}

struct timeline {
    pdb_ids open_frames;
    pdb_id scope;
    pdb_sum now;
};

static struct pdb_error *read_event(struct reader *reader, const cJSON *event, struct timeline *timeline)
{
    pdb_sum at;
    pdb_id frame = 0;
    if (!convert(reader->unit, pdb_cjson_get(event, "at"), &at))
        return pdb_error_new(PDB_MALFORMED, "\"at\" is too large or not a number");
    if (at < timeline->now)
        return pdb_error_new(PDB_MALFORMED, "it is earlier than the one before");
    PDB_TRY(find_frame(reader, pdb_cjson_get(event, "frame"), &frame));
    PDB_TRY(add_weight(reader, timeline->scope, at - timeline->now, false));
    timeline->now = at;

    struct pdb_str type = pdb_cjson_text(event, "type");
    pdb_ids *open = &timeline->open_frames;
    if (pdb_str_is(type, "O")) {
        PDB_TRY(pdb_stack_builder_enter(&reader->stacks, reader->frames.items[frame], &timeline->scope));
        return PDB_VEC_PUSH(reader->profile->arena, open, frame);
    }
    if (!pdb_str_is(type, "C"))
        return pdb_error_new(PDB_MALFORMED, "its type is neither \"O\" nor \"C\"");
    if (open->len == 0 || open->items[--open->len] != frame)
        return pdb_error_new(PDB_MALFORMED, "it closes frame %u, which is not on top of the stack", frame);
    timeline->scope = reader->profile->catalog.scopes.items[timeline->scope].parent;
    return NULL;
}

static struct pdb_error *read_evented(struct reader *reader, const cJSON *profile)
{
    const cJSON *events = pdb_cjson_get(profile, "events");
    if (!cJSON_IsArray(events))
        return pdb_error_new(PDB_MALFORMED, "\"events\" is not an array");
    struct timeline timeline = {.now = (pdb_sum)INT64_MIN * ONE};
    size_t number = 1;
    for (const cJSON *event = events->child; event; event = event->next, number++)
        PDB_TRY(pdb_error_wrap(read_event(reader, event, &timeline), "event %zu", number));
    if (timeline.open_frames.len)
        return pdb_error_new(PDB_MALFORMED, "%zu frames are left open at the end", timeline.open_frames.len);
    return NULL;
}

/* Pyroscope's viewers know a profile's name as profile_name. */
static struct pdb_error *label_profile(struct reader *reader, struct pdb_str name)
{
    struct pdb_catalog *catalog = &reader->profile->catalog;
    const struct pdb_label labels[] = {{.key = PDB_STR("profile_name"), .text = name},
                                       {.key = PDB_STR("thread"), .text = name}};
    size_t known = catalog->label_sets.len;
    PDB_TRY(pdb_catalog_label_set(catalog, (struct pdb_labels){labels, name.len ? PDB_COUNT_OF(labels) : 0},
                                  &reader->label_set));
    if (reader->label_set < known)
        return NULL;
    return PDB_VEC_PUSH(catalog->arena, &reader->profile->header.roster, catalog->label_sets.items[reader->label_set]);
}

static struct pdb_error *read_profile(struct reader *reader, const cJSON *profile)
{
    PDB_TRY(find_unit(profile, &reader->unit));
    PDB_TRY(label_profile(reader, pdb_cjson_text(profile, "name")));
    pdb_sum start, end;
    if (reader->unit->measure == TIME && convert(reader->unit, pdb_cjson_get(profile, "startValue"), &start) &&
        convert(reader->unit, pdb_cjson_get(profile, "endValue"), &end) && end - start > reader->profile->duration &&
        end - start <= INT64_MAX)
        reader->profile->duration = (int64_t)(end - start);

    struct pdb_str type = pdb_cjson_text(profile, "type");
    if (pdb_str_is(type, "sampled"))
        return read_sampled(reader, profile);
    if (pdb_str_is(type, "evented"))
        return read_evented(reader, profile);
    return pdb_error_new(PDB_MALFORMED, "its type is neither \"sampled\" nor \"evented\"");
}

static void drop_unused_decimals(struct pdb_profile *profile, size_t column)
{
    struct pdb_metric *metric = &profile->header.metrics.items[column];
    int unused = -metric->exponent;
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        while (pdb_samples_row(&profile->samples, i)[column] % pdb_power_of_ten(unused) != 0)
            unused--;
    for (size_t i = 0; i < profile->samples.keys.len; i++)
        pdb_samples_row(&profile->samples, i)[column] /= pdb_power_of_ten(unused);
    metric->exponent += unused;
}

static struct pdb_error *read_speedscope(struct pdb_reading *reading)
{
    struct reader reader = {.stacks.reading = reading, .profile = reading->profile};
    const cJSON *root;
    PDB_TRY(pdb_cjson_parse(reading->arena, reading->input.file.bytes, &root));
    const cJSON *frames = pdb_cjson_get(pdb_cjson_get(root, "shared"), "frames");
    const cJSON *profiles = pdb_cjson_get(root, "profiles");
    if (!cJSON_IsArray(frames) || !cJSON_IsArray(profiles))
        return pdb_error_new(PDB_MALFORMED, "\"shared.frames\" and \"profiles\" must be arrays");
    PDB_TRY(add_metrics(&reader, profiles));
    PDB_TRY(read_frames(&reader, frames));
    size_t number = 1;
    for (const cJSON *profile = profiles->child; profile; profile = profile->next, number++)
        PDB_TRY(pdb_error_wrap(read_profile(&reader, profile), "profile %zu", number));
    PDB_TRY(pdb_stack_builder_finish(&reader.stacks));
    for (size_t i = 0; i < reader.profile->header.metrics.len; i++)
        drop_unused_decimals(reader.profile, i);
    return NULL;
}

/* A file that is cut may have lost either member, but most name their schema at the start. */
static enum pdb_likeness detect_speedscope(const struct pdb_input *input)
{
    struct pdb_str text = input->file.bytes;
    bool has_shared = pdb_cjson_has_key(text, "shared"), has_profiles = pdb_cjson_has_key(text, "profiles");
    bool names_schema = pdb_str_contains(pdb_str_slice(text, 0, 256), PDB_STR("speedscope.app"));
    return has_shared + has_profiles + names_schema >= 2 ? PDB_LIKELY : PDB_UNLIKE;
}

const struct pdb_format pdb_speedscope_format = {
    .name = "speedscope",
    .is_text = true,
    .detect = detect_speedscope,
    .read = read_speedscope,
};
