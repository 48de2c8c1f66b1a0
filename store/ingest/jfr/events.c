#include "store/ingest/jfr/events.h"

#include "base/time.h"

#define JDK_PERIOD (20 * PDB_MILLISECOND)
#define ASYNC_CPU_PERIOD (10 * PDB_MILLISECOND)
#define ASYNC_WALL_PERIOD (50 * PDB_MILLISECOND)

/* The first that a recording has is its default. */
enum metric {
    CPU,
    WALL,
    SAMPLES,
    NEW_TLAB_BYTES,
    NEW_TLAB_OBJECTS,
    OUTSIDE_TLAB_BYTES,
    OUTSIDE_TLAB_OBJECTS,
    SAMPLED_BYTES,
    SAMPLED_OBJECTS,
    LIVE_BYTES,
    LIVE_OBJECTS,
    MALLOC_BYTES,
    MUTEX_DELAY,
    MUTEX_COUNT,
    PARK_DELAY,
    PARK_COUNT,
    NATIVE_SAMPLES,
    MONITOR_WAIT,
    SLEEP,
    METRICS,
    NONE = METRICS,
};

static const struct {
    const char *kind, *name, *unit;
} metrics[METRICS] = {
    [CPU] = {"process_cpu", "cpu", "nanoseconds"},
    [WALL] = {"wall", "wall", "nanoseconds"},
    [SAMPLES] = {"process_cpu", "samples", "count"},
    [NEW_TLAB_BYTES] = {"memory", "alloc_in_new_tlab_bytes", "bytes"},
    [NEW_TLAB_OBJECTS] = {"memory", "alloc_in_new_tlab_objects", "count"},
    [OUTSIDE_TLAB_BYTES] = {"memory", "alloc_outside_tlab_bytes", "bytes"},
    [OUTSIDE_TLAB_OBJECTS] = {"memory", "alloc_outside_tlab_objects", "count"},
    [SAMPLED_BYTES] = {"memory", "alloc_sample_bytes", "bytes"},
    [SAMPLED_OBJECTS] = {"memory", "alloc_sample_objects", "count"},
    [LIVE_BYTES] = {"memory", "live_bytes", "bytes"},
    [LIVE_OBJECTS] = {"memory", "live", "count"},
    [MALLOC_BYTES] = {"memory", "malloc_bytes", "bytes"},
    [MUTEX_DELAY] = {"mutex", "delay", "nanoseconds"},
    [MUTEX_COUNT] = {"mutex", "contentions", "count"},
    [PARK_DELAY] = {"block", "delay", "nanoseconds"},
    [PARK_COUNT] = {"block", "contentions", "count"},
    [NATIVE_SAMPLES] = {"wall", "native_samples", "count"},
    [MONITOR_WAIT] = {"block", "monitor_wait", "nanoseconds"},
    [SLEEP] = {"block", "sleep", "nanoseconds"},
};

/* Each event adds 1 to `counter`, and its weight to `weighted`. */
static const struct rule {
    const char *event;
    enum metric counter, weighted;
    enum weight { NO_WEIGHT, BY_SAMPLER, BY_WALL_SAMPLES, BY_BYTES, BY_DURATION } weight;
} rules[] = {
    {"jdk.ExecutionSample", SAMPLES, CPU, BY_SAMPLER},
    {"jdk.NativeMethodSample", NATIVE_SAMPLES, NONE, NO_WEIGHT},
    {"profiler.WallClockSample", NONE, WALL, BY_WALL_SAMPLES},
    {"jdk.ObjectAllocationInNewTLAB", NEW_TLAB_OBJECTS, NEW_TLAB_BYTES, BY_BYTES},
    {"jdk.ObjectAllocationOutsideTLAB", OUTSIDE_TLAB_OBJECTS, OUTSIDE_TLAB_BYTES, BY_BYTES},
    {"jdk.ObjectAllocationSample", SAMPLED_OBJECTS, SAMPLED_BYTES, BY_BYTES},
    {"profiler.LiveObject", LIVE_OBJECTS, LIVE_BYTES, BY_BYTES},
    {"profiler.Malloc", NONE, MALLOC_BYTES, BY_BYTES},
    {"jdk.JavaMonitorEnter", MUTEX_COUNT, MUTEX_DELAY, BY_DURATION},
    {"jdk.ThreadPark", PARK_COUNT, PARK_DELAY, BY_DURATION},
    {"jdk.JavaMonitorWait", NONE, MONITOR_WAIT, BY_DURATION},
    {"jdk.ThreadSleep", NONE, SLEEP, BY_DURATION},
};

struct pdb_error *pdb_jfr_events_start(struct pdb_jfr_events *events, struct pdb_reading *reading)
{
    *events = (struct pdb_jfr_events){.stacks.reading = reading, .frames.stacks = &events->stacks};
    events->stacks.tally.arena = reading->profile->arena;
    if (!reading->agent)
        return NULL;
    events->contexts.allowance = &reading->allowance;
    return pdb_error_wrap(pdb_jfr_contexts_read(reading->arena, reading->agent->jfr_labels, &events->contexts),
                          "labels");
}

/* "20 ms"; 0 for a word such as "everyChunk". */
static int64_t parse_period(struct pdb_str text)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {{"ns", 1},         {"us", PDB_MICROSECOND}, {"ms", PDB_MILLISECOND}, {"s", PDB_SECOND},
                 {"m", PDB_MINUTE}, {"h", PDB_HOUR},         {"d", PDB_DAY},          {"", 1}};
    for (size_t i = 0; i < PDB_COUNT_OF(units); i++) {
        struct pdb_str unit = pdb_str_of(units[i].name);
        int64_t period;
        if (pdb_str_ends_with(text, unit) &&
            pdb_str_to_int(pdb_str_trim(pdb_str_slice(text, 0, text.len - unit.len)), &period))
            return period < 0 || __builtin_mul_overflow(period, units[i].size, &period) ? 0 : period;
    }
    return 0;
}

static void set_sampler(struct pdb_jfr_settings *settings, struct pdb_str event)
{
    static const char *const cpu_clocks[] = {"", "cpu", "itimer", "ctimer", "cpu-clock"};
    *settings = (struct pdb_jfr_settings){
        .jdk_period = settings->jdk_period,
        .sampler = pdb_str_is(event, "wall") ? PDB_JFR_ON_WALL_CLOCK : PDB_JFR_ON_COUNTER,
    };
    for (size_t i = 0; i < PDB_COUNT_OF(cpu_clocks); i++)
        if (pdb_str_is(event, cpu_clocks[i]))
            settings->sampler = PDB_JFR_ON_CPU;
}

/* async-profiler states `event` first. Its other settings then start afresh, as two recordings may have been joined. */
static struct pdb_error *read_setting(struct pdb_jfr_events *events, const struct pdb_jfr_chunk *chunk,
                                      const struct pdb_jfr_object *setting, bool is_first_pass)
{
    const struct pdb_jfr_type *subject = pdb_jfr_type_by_id(chunk, (uint64_t)pdb_jfr_int(setting->values[PDB_JFR_ID]));
    if (!subject || !pdb_str_is(subject->name, is_first_pass ? "jdk.ActiveRecording" : "jdk.ExecutionSample"))
        return NULL;
    struct pdb_jfr_settings *settings = &events->settings;
    struct pdb_str name, value;
    PDB_TRY(pdb_jfr_text(setting->values[PDB_JFR_NAME], &name));
    PDB_TRY(pdb_jfr_text(setting->values[PDB_JFR_VALUE], &value));
    if (is_first_pass) {
        if (pdb_str_is(name, "event")) {
            events->is_async_profiler = true;
            set_sampler(settings, value);
            struct pdb_reading *reading = events->stacks.reading;
            if (reading->agent)
                PDB_TRY(pdb_str_copy(reading->arena, value, &reading->agent->jfr_event));
        }
    } else if (pdb_str_is(name, "period") && parse_period(value)) {
        events->is_async_profiler = false;
        settings->jdk_period = parse_period(value);
    } else if (pdb_str_is(name, "interval")) {
        events->is_async_profiler = true;
        settings->interval = parse_period(value);
    } else if (pdb_str_is(name, "wall")) {
        settings->has_wall = !pdb_str_starts_with(value, PDB_STR("-"));
        settings->wall_interval = parse_period(value);
    }
    return NULL;
}

static struct pdb_error *read_settings(struct pdb_jfr_events *events, const struct pdb_jfr_chunk *chunk)
{
    const struct pdb_jfr_type *type = pdb_jfr_type_by_name(chunk, PDB_STR("jdk.ActiveSetting"));
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = PDB_MAX_READING_MEMORY};
    PDB_VEC(struct pdb_cursor) records = {0};
    struct pdb_cursor cursor = {chunk->bytes, PDB_JFR_HEADER_SIZE}, record;
    for (uint64_t id; type && pdb_cursor_left(&cursor);) {
        PDB_TRY(pdb_jfr_next_record(&cursor, &id, &record));
        if (id == chunk->type_ids.keys.items[type - chunk->types.items])
            PDB_TRY(PDB_VEC_PUSH(&scratch, &records, record));
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < records.len; i++) {
            struct pdb_jfr_object setting = {0};
            record = records.items[i];
            PDB_TRY(pdb_jfr_read(&record, type, &setting));
            PDB_TRY(read_setting(events, chunk, &setting, pass == 0));
        }
    }
    return NULL;
}

static int64_t wall_period(const struct pdb_jfr_settings *settings)
{
    if (settings->wall_interval)
        return settings->wall_interval;
    return settings->sampler == PDB_JFR_ON_WALL_CLOCK && settings->interval ? settings->interval : ASYNC_WALL_PERIOD;
}

static int64_t cpu_period(const struct pdb_jfr_events *events)
{
    if (events->is_async_profiler)
        return events->settings.interval ? events->settings.interval : ASYNC_CPU_PERIOD;
    return events->settings.jdk_period ? events->settings.jdk_period : JDK_PERIOD;
}

/* async-profiler writes samples of CPU time, of the wall clock and of hardware counters as the same event. */
static struct pdb_error *weigh_sample(struct pdb_jfr_events *events, const struct pdb_jfr_object *event,
                                      enum metric *metric, pdb_sum *weight)
{
    const struct pdb_jfr_settings *settings = &events->settings;
    bool is_wall = events->is_async_profiler && settings->sampler == PDB_JFR_ON_WALL_CLOCK;
    if (events->is_async_profiler && settings->has_wall && !is_wall) {
        struct pdb_str state;
        PDB_TRY(pdb_jfr_text(event->values[PDB_JFR_STATE], &state));
        is_wall = pdb_str_is(state, "STATE_RUNNABLE") || pdb_str_is(state, "STATE_SLEEPING");
    }
    if (is_wall)
        *metric = WALL;
    else if (events->is_async_profiler && settings->sampler == PDB_JFR_ON_COUNTER)
        *metric = NONE;
    *weight = is_wall ? wall_period(settings) : cpu_period(events);
    events->has_guessed_period |= !events->is_async_profiler && !settings->jdk_period;
    struct pdb_header *header = &events->stacks.reading->profile->header;
    if (*metric == CPU)
        header->period = PDB_MAX(header->period, (int64_t)*weight);
    return NULL;
}

static size_t column_of(const struct pdb_jfr_events *events, enum metric metric)
{
    return (size_t)__builtin_popcount(events->used_metrics & ((1U << metric) - 1));
}

/* A recording has few of the metrics, so a metric gets its column with its first event. */
static struct pdb_error *add_column(struct pdb_jfr_events *events, enum metric metric)
{
    struct pdb_samples *samples = &events->stacks.tally.samples;
    size_t column = column_of(events, metric), from = samples->values.len;
    events->used_metrics |= 1U << metric;
    PDB_TRY(PDB_VEC_RESIZE(events->stacks.tally.arena, &samples->values, samples->keys.len * ++samples->width));
    for (size_t to = samples->values.len; to--;)
        samples->values.items[to] = to % samples->width == column ? 0 : samples->values.items[--from];
    return NULL;
}

static struct pdb_error *add(struct pdb_jfr_events *events, struct pdb_sample key, enum metric metric, pdb_sum value)
{
    if (metric == NONE)
        return NULL;
    if (pdb_sum_abs(value) > INT64_MAX)
        return pdb_error_new(PDB_MALFORMED, "the weight of an event is impossibly large");
    if (!(events->used_metrics >> metric & 1))
        PDB_TRY(add_column(events, metric));
    return pdb_stack_builder_add(&events->stacks, key, column_of(events, metric), value);
}

/* An agent states the period. On the wall clock, the samples of running threads are its CPU profile as well. */
static struct pdb_error *add_agent_sample(struct pdb_jfr_events *events, const struct rule *rule,
                                          const struct pdb_jfr_object *event, struct pdb_sample key)
{
    struct pdb_str state;
    PDB_TRY(pdb_jfr_text(event->values[PDB_JFR_STATE], &state));
    bool is_wall_mode = events->settings.sampler == PDB_JFR_ON_WALL_CLOCK, is_batch = rule->weight == BY_WALL_SAMPLES;
    bool is_running =
        is_batch ? is_wall_mode && pdb_str_is(state, "STATE_RUNNABLE") : !pdb_str_is(state, "STATE_SLEEPING");
    pdb_sum weight =
        (pdb_sum)events->stacks.reading->agent->period * (is_batch ? pdb_jfr_int(event->values[PDB_JFR_SAMPLES]) : 1);
    PDB_TRY(add(events, key, is_running ? CPU : NONE, weight));
    return add(events, key, is_batch || is_wall_mode ? WALL : NONE, weight);
}

static struct pdb_error *read_event(struct pdb_jfr_events *events, const struct rule *rule,
                                    const struct pdb_jfr_type *type, struct pdb_cursor *record)
{
    struct pdb_jfr_object event = {0};
    PDB_TRY(pdb_jfr_read(record, type, &event));
    struct pdb_reading *reading = events->stacks.reading;
    struct pdb_sample key;
    PDB_TRY(pdb_jfr_sample_of(&events->frames, &event, &key));
    PDB_TRY(pdb_jfr_contexts_apply(&events->contexts, &reading->profile->catalog,
                                   pdb_jfr_int(event.values[PDB_JFR_CONTEXT]), &key.label_set));
    PDB_TRY(add(events, key, rule->counter, 1));
    if (reading->agent && (rule->weight == BY_SAMPLER || rule->weight == BY_WALL_SAMPLES))
        return add_agent_sample(events, rule, &event, key);

    enum metric weighted = rule->weighted;
    pdb_sum weight = 0;
    switch (rule->weight) {
    case BY_SAMPLER:
        PDB_TRY(weigh_sample(events, &event, &weighted, &weight));
        break;
    case BY_WALL_SAMPLES:
        weight = (pdb_sum)pdb_jfr_int(event.values[PDB_JFR_SAMPLES]) * wall_period(&events->settings);
        break;
    case BY_BYTES:
        weight = pdb_jfr_int(event.values[PDB_JFR_TLAB_SIZE]);
        weight = weight ? weight : pdb_jfr_int(event.values[PDB_JFR_BYTES]);
        break;
    case BY_DURATION:
        weight = (pdb_sum)pdb_jfr_int(event.values[PDB_JFR_DURATION]) * PDB_SECOND / type->chunk->ticks_per_second;
        break;
    case NO_WEIGHT:
        break;
    }
    return add(events, key, weighted, weight);
}

struct pdb_error *pdb_jfr_events_read(struct pdb_jfr_events *events, struct pdb_jfr_chunk *chunk)
{
    const struct rule **rule_by_type;
    PDB_TRY(PDB_NEW(&chunk->arena, chunk->types.len, &rule_by_type));
    for (size_t i = 0; i < PDB_COUNT_OF(rules); i++) {
        const struct pdb_jfr_type *type = pdb_jfr_type_by_name(chunk, pdb_str_of(rules[i].event));
        if (type)
            rule_by_type[type - chunk->types.items] = &rules[i];
    }
    /* A chunk without settings is from the same producer as the one before, unless its types show another. */
    if (pdb_jfr_type_by_name(chunk, PDB_STR("profiler.Log")))
        events->is_async_profiler = true;
    else if (pdb_jfr_type_by_name(chunk, PDB_STR("jdk.NativeMethodSample")))
        events->is_async_profiler = false;
    PDB_TRY(read_settings(events, chunk));

    struct pdb_cursor cursor = {chunk->bytes, PDB_JFR_HEADER_SIZE}, record;
    for (uint64_t id; pdb_cursor_left(&cursor);) {
        PDB_TRY(pdb_jfr_next_record(&cursor, &id, &record));
        const struct pdb_jfr_type *type = id > 1 ? pdb_jfr_type_by_id(chunk, id) : NULL;
        const struct rule *rule = type ? rule_by_type[type - chunk->types.items] : NULL;
        if (rule)
            PDB_TRY(pdb_error_wrap(read_event(events, rule, type, &record), "%s", rule->event));
    }
    return NULL;
}

static struct pdb_error *name_metrics(struct pdb_jfr_events *events, struct pdb_profile *profile)
{
    if (!events->used_metrics) {
        PDB_TRY(add_column(events, CPU));
        PDB_TRY(add_column(events, SAMPLES));
    }
    for (unsigned i = 0; i < METRICS; i++)
        if (events->used_metrics >> i & 1)
            PDB_TRY(pdb_profile_add_metric(profile, pdb_str_of(metrics[i].kind), pdb_str_of(metrics[i].name),
                                           pdb_str_of(metrics[i].unit)));
    profile->header.default_metric = profile->header.metrics.items[0].name;
    return NULL;
}

struct pdb_error *pdb_jfr_events_finish(struct pdb_jfr_events *events)
{
    struct pdb_reading *reading = events->stacks.reading;
    PDB_TRY(name_metrics(events, reading->profile));
    PDB_TRY(pdb_stack_builder_finish(&events->stacks));
    reading->profile->header.period_type = PDB_STR("cpu");
    reading->profile->header.period_unit = PDB_STR("nanoseconds");
    if (events->has_guessed_period)
        PDB_TRY(pdb_reading_warn(reading,
                                 "the recording does not state its sampling period, so `cpu` assumes the JDK's "
                                 "default of 20 ms; `samples` is exact"));
    size_t lost = events->frames.lost_stacks;
    if (lost == 0)
        return NULL;
    return pdb_reading_warn(reading, "the stack of %zu event%s is missing, and counts in the totals only", lost,
                            PDB_PLURAL(lost));
}
