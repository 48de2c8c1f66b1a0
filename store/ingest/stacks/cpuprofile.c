/* V8's .cpuprofile: a call tree, the leaf of each sample, and the samples' times. The tree is a list of `nodes` that
 * name their children or their parents, or, in the old form, nested objects under `head`. */
#include <inttypes.h>
#include <math.h>

#include "base/time.h"
#include "store/ingest/decode/json.h"
#include "store/ingest/stacks/builder.h"

enum { TIME, SAMPLES };
#define NO_NUMBER INT64_MIN
#define MAX_MICROSECONDS 0x1p53

struct node {
    const cJSON *json;
    pdb_id parent; /* An index, or PDB_NO_ID. */
    pdb_id scope;
    enum { UNSEEN, ON_PATH, PLACED } state;
};

struct reader {
    struct pdb_stack_builder stacks;
    struct pdb_arena *arena;
    PDB_VEC(struct node) nodes;
    struct pdb_int_interner ids; /* To indexes of `nodes`. */
    double duration;             /* Microseconds. */
};

static struct pdb_error *add_node(struct reader *reader, const cJSON *json, pdb_id parent, bool needs_id)
{
    if (!cJSON_IsObject(json))
        return pdb_error_new(PDB_MALFORMED, "a node is not an object");
    /* The oldest files have neither samples nor ids. */
    int64_t id =
        pdb_cjson_int(pdb_cjson_get(json, "id"), needs_id ? NO_NUMBER : INT64_MAX - (int64_t)reader->nodes.len);
    if (id == NO_NUMBER)
        return pdb_error_new(PDB_MALFORMED, "a node has no id");
    pdb_id index;
    PDB_TRY(pdb_intern_int(reader->arena, &reader->ids, (uint64_t)id, &index));
    if (index < reader->nodes.len)
        return pdb_error_new(PDB_MALFORMED, "two nodes have the id %" PRId64, id);
    return PDB_VEC_PUSH(reader->arena, &reader->nodes, (struct node){.json = json, .parent = parent});
}

static struct pdb_error *find_node(const struct reader *reader, const cJSON *json, pdb_id *out)
{
    int64_t id = pdb_cjson_int(json, NO_NUMBER);
    if (id == NO_NUMBER)
        return pdb_error_new(PDB_MALFORMED, "the id of a node is not an integer");
    *out = pdb_find_int(&reader->ids, (uint64_t)id);
    return *out == PDB_NO_ID ? pdb_error_new(PDB_MALFORMED, "unknown node id %" PRId64, id) : NULL;
}

static struct pdb_error *link(struct reader *reader, pdb_id parent, pdb_id child)
{
    struct node *node = &reader->nodes.items[child];
    if (node->parent != PDB_NO_ID && node->parent != parent)
        return pdb_error_new(PDB_MALFORMED, "node %" PRId64 " has two parents, or lies on a cycle",
                             (int64_t)reader->ids.keys.items[child]);
    node->parent = parent;
    return NULL;
}

static struct pdb_error *read_list(struct reader *reader, const cJSON *nodes)
{
    for (const cJSON *json = pdb_cjson_first(nodes); json; json = json->next)
        PDB_TRY(add_node(reader, json, PDB_NO_ID, true));
    for (pdb_id i = 0, other = 0; i < reader->nodes.len; i++) {
        const cJSON *json = reader->nodes.items[i].json, *parent = pdb_cjson_get(json, "parent");
        if (cJSON_IsNumber(parent)) {
            PDB_TRY(find_node(reader, parent, &other));
            PDB_TRY(link(reader, other, i));
        }
        for (const cJSON *child = pdb_cjson_first(pdb_cjson_get(json, "children")); child; child = child->next) {
            PDB_TRY(find_node(reader, child, &other));
            PDB_TRY(link(reader, i, other));
        }
    }
    return NULL;
}

static struct pdb_error *read_nested(struct reader *reader, const cJSON *head)
{
    PDB_TRY(add_node(reader, head, PDB_NO_ID, false));
    for (pdb_id i = 0; i < reader->nodes.len; i++) {
        const cJSON *children = pdb_cjson_get(reader->nodes.items[i].json, "children");
        for (const cJSON *child = pdb_cjson_first(children); child; child = child->next)
            PDB_TRY(add_node(reader, child, i, false));
    }
    return NULL;
}

/* The node's parent has been placed. */
static struct pdb_error *place_node(struct reader *reader, struct node *node)
{
    const cJSON *frame = pdb_cjson_get(node->json, "callFrame");
    frame = frame ? frame : node->json;
    struct pdb_function function = {
        .name = pdb_cjson_text(frame, "functionName"),
        .file = pdb_cjson_text(frame, "url"),
        .start_line = pdb_cjson_int(pdb_cjson_get(frame, "lineNumber"), -1) + 1,
    };
    node->state = PLACED;
    if (node->parent != PDB_NO_ID)
        node->scope = reader->nodes.items[node->parent].scope;
    else if (pdb_str_is(function.name, "(root)"))
        return NULL;

    if (!function.name.len && !function.file.len)
        function.name = PDB_STR("(anonymous)");
    if (!function.name.len) {
        struct pdb_str script = pdb_str_slice(function.file, pdb_str_find_last(function.file, '/') + 1, SIZE_MAX);
        PDB_TRY(pdb_str_format(reader->arena, &function.name, "(anonymous %.*s:%" PRId64 ")", PDB_STR_ARG(script),
                               function.start_line));
    }
    pdb_str_skip(&function.file, PDB_STR("file://"));
    pdb_id location;
    PDB_TRY(pdb_stack_builder_line(&reader->stacks, &function, function.start_line, &location));
    return pdb_stack_builder_enter(&reader->stacks, location, &node->scope);
}

static struct pdb_error *place_nodes(struct reader *reader)
{
    struct node *nodes = reader->nodes.items;
    pdb_ids path = {0};
    for (pdb_id i = 0; i < reader->nodes.len; i++) {
        for (pdb_id at = i; at != PDB_NO_ID && nodes[at].state != PLACED; at = nodes[at].parent) {
            if (nodes[at].state == ON_PATH)
                return pdb_error_new(PDB_MALFORMED, "the nodes form a cycle through node %" PRId64,
                                     (int64_t)reader->ids.keys.items[at]);
            nodes[at].state = ON_PATH;
            PDB_TRY(PDB_VEC_PUSH(reader->arena, &path, at));
        }
        while (path.len)
            PDB_TRY(place_node(reader, &nodes[path.items[--path.len]]));
    }
    return NULL;
}

/* A sample lasts until the next. A time that goes back counts as the latest one so far. */
static struct pdb_error *read_samples(struct reader *reader, const cJSON *samples, const cJSON *times, bool are_deltas)
{
    const cJSON *json_time = pdb_cjson_first(times);
    struct pdb_sample previous = {0};
    double time = 0;
    int64_t latest = NO_NUMBER;
    for (const cJSON *sample = pdb_cjson_first(samples); sample; sample = sample->next) {
        if (times) {
            time = (are_deltas ? time : 0) + cJSON_GetNumberValue(json_time);
            if (!json_time || !(fabs(time) <= MAX_MICROSECONDS))
                return pdb_error_new(PDB_MALFORMED, "%s does not give a time for every sample", times->string);
            json_time = json_time->next;
        }
        int64_t now = PDB_MAX(latest, llround(time));
        if (latest != NO_NUMBER)
            PDB_TRY(pdb_stack_builder_add(&reader->stacks, previous, TIME, now - latest));
        latest = now;
        pdb_id node = 0;
        PDB_TRY(pdb_error_wrap(find_node(reader, sample, &node), "samples"));
        previous.scope = reader->nodes.items[node].scope;
        PDB_TRY(pdb_stack_builder_add(&reader->stacks, previous, SAMPLES, 1));
    }
    return NULL;
}

static struct pdb_error *read_hit_counts(struct reader *reader)
{
    for (size_t i = 0; i < reader->nodes.len; i++) {
        const struct node *node = &reader->nodes.items[i];
        int64_t hits = pdb_cjson_int(pdb_cjson_get(node->json, "hitCount"), 0);
        if (hits > 0)
            PDB_TRY(pdb_stack_builder_add(&reader->stacks, (struct pdb_sample){.scope = node->scope}, SAMPLES, hits));
    }
    return NULL;
}

static struct pdb_error *share_time_evenly(struct reader *reader)
{
    const struct pdb_samples *samples = &reader->stacks.tally.samples;
    pdb_sum total = 0, before = 0, duration = llround(reader->duration);
    for (size_t i = 0; i < samples->keys.len; i++)
        total += pdb_samples_row(samples, i)[SAMPLES];
    if (total == 0 || total > INT64_MAX || duration == 0) {
        reader->stacks.reading->profile->header.default_metric = total ? PDB_STR("samples") : PDB_STR("time");
        return NULL;
    }
    for (size_t i = 0; i < samples->keys.len; i++) {
        pdb_sum *values = pdb_samples_row(samples, i);
        values[TIME] = duration * (before + values[SAMPLES]) / total - duration * before / total;
        before += values[SAMPLES];
    }
    return pdb_reading_warn(reader->stacks.reading, "the samples have no times, so they share the duration evenly");
}

static const cJSON *get_array(const cJSON *object, const char *key)
{
    const cJSON *value = pdb_cjson_get(object, key);
    return cJSON_IsArray(value) ? value : NULL;
}

static struct pdb_error *read_cpuprofile(struct pdb_reading *reading)
{
    struct reader reader = {.stacks.reading = reading, .arena = reading->arena};
    const cJSON *root;
    PDB_TRY(pdb_cjson_parse(reading->arena, reading->input.file.bytes, &root));
    const cJSON *nodes = get_array(root, "nodes"), *head = pdb_cjson_get(root, "head");
    if (!nodes && !head)
        return pdb_error_new(PDB_MALFORMED, "the JSON has neither \"nodes\" nor \"head\"");
    PDB_TRY(pdb_stack_builder_add_metric(&reader.stacks, PDB_CPU_KIND, PDB_STR("time"), PDB_STR("microseconds")));
    PDB_TRY(pdb_stack_builder_add_metric(&reader.stacks, PDB_CPU_KIND, PDB_STR("samples"), PDB_STR("count")));
    PDB_TRY(nodes ? read_list(&reader, nodes) : read_nested(&reader, head));
    PDB_TRY(place_nodes(&reader));

    double span =
        cJSON_GetNumberValue(pdb_cjson_get(root, "endTime")) - cJSON_GetNumberValue(pdb_cjson_get(root, "startTime"));
    span *= nodes ? 1 : 1e6; /* The old form counts these two in seconds. */
    reader.duration = span > 0 && span < MAX_MICROSECONDS ? span : 0;
    reading->profile->duration = llround(reader.duration) * PDB_MICROSECOND;

    const cJSON *samples = get_array(root, "samples"), *deltas = get_array(root, "timeDeltas");
    const cJSON *times = deltas ? deltas : get_array(root, "timestamps");
    PDB_TRY(samples ? read_samples(&reader, samples, times, deltas != NULL) : read_hit_counts(&reader));
    if (!samples || !times)
        PDB_TRY(share_time_evenly(&reader));
    return pdb_stack_builder_finish(&reader.stacks);
}

/* Graphs and V8's heap snapshots also have "nodes", and its heap profiles a "head" with sizes. */
static enum pdb_likeness detect_cpuprofile(const struct pdb_input *input)
{
    struct pdb_str text = input->file.bytes;
    bool has_tree = pdb_cjson_has_key(text, "nodes") || pdb_cjson_has_key(text, "head");
    if (!has_tree || pdb_str_contains(text, PDB_STR("\"selfSize\"")))
        return PDB_UNLIKE;
    bool has_frames = pdb_str_contains(text, PDB_STR("\"functionName\""));
    return has_frames || pdb_cjson_has_key(text, "timeDeltas") ? PDB_LIKELY : PDB_UNLIKE;
}

const struct pdb_format pdb_cpuprofile_format = {
    .name = "cpuprofile",
    .is_text = true,
    .detect = detect_cpuprofile,
    .read = read_cpuprofile,
};
