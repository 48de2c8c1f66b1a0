/* /pyroscope/render: a flame graph and its timeline as plain JSON, which Perses reads. */
#include "daemon/agents/parameters.h"
#include "daemon/api/media.h"
#include "daemon/rpc/rpc.h"
#include "daemon/viewers/viewers.h"
#include "query/viewers/flame_levels.h"
#include "query/viewers/timeline.h"

enum { MAX_STEPS = 1500, OTHER_SAMPLE_RATE = 100 };
#define SHORTEST_STEP (15 * PDB_SECOND)

static struct pdb_error *read_range(struct pdb_viewer *view, struct pdb_range *out)
{
    struct pdb_time_option from, until;
    PDB_TRY(pdb_parameter_time(view->exchange, "from", view->context.request->now, &from));
    PDB_TRY(pdb_parameter_time(view->exchange, "until", view->context.request->now, &until));
    if (from.time < 0 || until.time < PDB_MILLISECOND)
        return pdb_error_new(PDB_USAGE, "the range must lie after 1970");
    int64_t start = from.is_set ? from.time : PDB_MAX(until.time - PDB_HOUR, 0);
    return pdb_question_range(start / PDB_MILLISECOND, until.time / PDB_MILLISECOND, out);
}

static struct pdb_error *read_question(struct pdb_viewer *view, struct pdb_question *question, int64_t *max_nodes)
{
    struct pdb_str query, nodes;
    PDB_TRY(pdb_parameter_text(view->exchange, "query", &query));
    size_t brace = pdb_str_find(query, PDB_STR("{"));
    *question = (struct pdb_question){.type = pdb_str_trim(pdb_str_slice(query, 0, brace)),
                                      .selector = pdb_str_slice(query, brace, query.len)};
    PDB_TRY(pdb_parameter_text(view->exchange, "maxNodes", &nodes));
    *max_nodes = 0;
    if (nodes.len && !pdb_str_to_int(nodes, max_nodes))
        return pdb_error_new(PDB_USAGE, "maxNodes must be a whole number");
    return read_range(view, &question->range);
}

static void write_flame(struct pdb_json *json, const struct pdb_flame_levels *flame)
{
    pdb_json_object(json, "flamebearer");
    pdb_json_array(json, "names");
    for (size_t i = 0; i < flame->names.keys.len; i++)
        pdb_json_str(json, NULL, flame->names.keys.items[i]);
    pdb_json_end_array(json);
    pdb_json_array(json, "levels");
    for (size_t depth = 0; depth < flame->levels.len; depth++) {
        pdb_json_array(json, NULL);
        for (size_t i = 0; i < flame->levels.items[depth].len; i++)
            pdb_json_int(json, NULL, flame->levels.items[depth].items[i]);
        pdb_json_end_array(json);
    }
    pdb_json_end_array(json);
    pdb_json_int(json, "numTicks", flame->totals[0]);
    pdb_json_int(json, "maxSelf", flame->max_self);
    pdb_json_end_object(json);
}

static void write_metadata(struct pdb_json *json, struct pdb_str type)
{
    static const char *const counted[] = {"samples", "goroutine", "alloc_objects", "inuse_objects"};
    struct pdb_str kind, name = {0}, units = {0};
    pdb_str_split(&type, ':', &kind);
    pdb_str_split(&type, ':', &name);
    pdb_str_split(&type, ':', &units);
    for (size_t i = 0; i < PDB_COUNT_OF(counted); i++)
        if (pdb_str_is(name, counted[i]))
            units = PDB_STR("objects");
    bool is_cpu = pdb_str_is(name, "cpu");
    pdb_json_object(json, "metadata");
    pdb_json_text(json, "format", "single");
    pdb_json_text(json, "spyName", "");
    pdb_json_int(json, "sampleRate", is_cpu ? PDB_SECOND : OTHER_SAMPLE_RATE);
    pdb_json_str(json, "units", is_cpu ? PDB_STR("samples") : units);
    pdb_json_str(json, "name", name);
    pdb_json_end_object(json);
}

static void write_timeline(struct pdb_json *json, const pdb_timelines *timelines, struct pdb_range range, int64_t step)
{
    pdb_json_object(json, "timeline");
    pdb_json_int(json, "startTime", range.from / PDB_SECOND);
    pdb_json_int(json, "durationDelta", step / PDB_SECOND);
    pdb_json_array(json, "samples");
    const struct pdb_timeline timeline = timelines->len ? timelines->items[0] : (struct pdb_timeline){0};
    size_t next = 0;
    for (int64_t k = 0; k <= (range.to - 1 - range.from) / step; k++) {
        bool has_point = next < timeline.points.len && timeline.points.items[next].step == k;
        pdb_json_int(json, NULL, has_point ? (pdb_sum)(timeline.points.items[next++].total + 0.5L) : 0);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static struct pdb_error *render(struct pdb_viewer *view)
{
    struct pdb_question question;
    int64_t max_nodes;
    struct pdb_flame_levels flame;
    pdb_timelines timelines;
    PDB_TRY(read_question(view, &question, &max_nodes));
    int64_t step = ((question.range.to - question.range.from) / MAX_STEPS / SHORTEST_STEP + 1) * SHORTEST_STEP;
    PDB_TRY(pdb_flame_levels_build(&view->context, &question, 1, max_nodes, &flame));
    PDB_TRY(pdb_timelines_load(&view->context, &question, step, &(pdb_strs){0}, &timelines));

    struct pdb_out out = {.arena = view->context.arena, .sink = pdb_exchange_write, .target = view->exchange};
    struct pdb_json json = {.out = &out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "version", 1);
    write_flame(&json, &flame);
    write_metadata(&json, question.type);
    write_timeline(&json, &timelines, question.range, step);
    pdb_json_end_object(&json);
    view->exchange->response.media_type = pdb_media_find("json")->type;
    view->exchange->response.status = 200;
    return pdb_out_flush(&out);
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    exchange->lane = &exchange->daemon->queries;
    return pdb_routes_admit_get(exchange);
}

static struct pdb_error *answer(struct pdb_exchange *exchange, struct pdb_worker *worker)
{
    return pdb_viewer_run(exchange, worker, render);
}

const struct pdb_route pdb_render_route = {
    .path = "/pyroscope/render",
    .door = PDB_DOOR_VIEWERS,
    .admit = admit,
    .answer = answer,
    .word_error = pdb_connect_error_object,
};
