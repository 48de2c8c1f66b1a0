/* The querier's methods that add profiles up: to a flame graph, a pprof profile, a call graph or timelines. */
#include <math.h>

#include "daemon/viewers/viewers.h"
#include "query/export/export.h"
#include "query/render/graph.h"
#include "query/viewers/flame_levels.h"
#include "query/viewers/timeline.h"
#include "store/ingest/decode/gzip.h"

/* For the request of any of these methods: they name these fields alike. */
#define READ_QUESTION(asked, out)                                                           \
    (*(out) = (struct pdb_question){.type = pdb_str_of_bytes((asked)->profile_typeid),      \
                                    .selector = pdb_str_of_bytes((asked)->label_selector)}, \
     pdb_question_range((asked)->start, (asked)->end, &(out)->range))

static struct pdb_error *read_call_site(struct pdb_viewer *view, const Querier__StackTraceSelector *selector,
                                        struct pdb_question *question)
{
    for (size_t i = 0; selector && i < selector->n_call_site; i++)
        PDB_TRY(pdb_viewer_read_texts(view, &selector->call_site[i]->name, 1, &question->call_site));
    return NULL;
}

static struct pdb_error *read_stacks_request(struct pdb_viewer *view, const Querier__StacksRequest *asked,
                                             struct pdb_question *out)
{
    if (asked->n_profile_id_selector)
        return pdb_error_new(PDB_UNSUPPORTED, "profile_id_selector is not supported: the ids of uploads are not kept");
    PDB_TRY(READ_QUESTION(asked, out));
    PDB_TRY(pdb_viewer_read_texts(view, asked->span_selector, asked->n_span_selector, &out->span_ids));
    PDB_TRY(pdb_viewer_read_texts(view, asked->trace_id_selector, asked->n_trace_id_selector, &out->trace_ids));
    return read_call_site(view, asked->stack_trace_selector, out);
}

static struct pdb_error *write_levels(struct pdb_viewer *view, const struct pdb_flame_levels *flame, size_t *count,
                                      Querier__Level ***out)
{
    *count = flame->levels.len;
    PDB_TRY(pdb_protobuf_new_array(view->context.arena, &querier__level__descriptor, *count, out));
    for (size_t i = 0; i < *count; i++) {
        (*out)[i]->n_values = flame->levels.items[i].len;
        (*out)[i]->values = flame->levels.items[i].items;
    }
    return NULL;
}

static struct pdb_error *write_flame(struct pdb_viewer *view, const struct pdb_question *question, int64_t max_nodes,
                                     Querier__StacksResponse *answer)
{
    struct pdb_flame_levels flame;
    PDB_TRY(pdb_flame_levels_build(&view->context, question, 1, max_nodes, &flame));
    PDB_TRY(pdb_protobuf_new(view->context.arena, &querier__flame_graph__descriptor, &answer->flamegraph));
    Querier__FlameGraph *graph = answer->flamegraph;
    graph->total = flame.totals[0];
    graph->max_self = flame.max_self;
    PDB_TRY(pdb_viewer_write_texts(view, &flame.names.keys, &graph->n_names, &graph->names));
    return write_levels(view, &flame, &graph->n_levels, &graph->levels);
}

static struct pdb_error *export_dot(struct pdb_context *context, const pdb_strs *sources)
{
    struct pdb_graph_report report;
    PDB_TRY(pdb_graph_report_load(context, sources, PDB_FOR_PICTURE, &report));
    return pdb_graph_write_dot(&report, context->out);
}

/* Gives what a report of the command line writes; nothing if there is no data. */
static struct pdb_error *capture(struct pdb_viewer *view, const struct pdb_question *question, int64_t node_count,
                                 struct pdb_error *(*report)(struct pdb_context *, const pdb_strs *),
                                 struct pdb_str *bytes)
{
    struct pdb_translation translation;
    struct pdb_out out = {.arena = view->context.arena};
    struct pdb_error *err = pdb_question_translate(&view->context, question, node_count, &translation);
    translation.context.out = &out;
    err = pdb_error_ignore(err ? err : report(&translation.context, &translation.sources), PDB_NOT_FOUND);
    return pdb_error_first(err, pdb_out_take(&out, bytes));
}

static struct pdb_error *write_pprof(struct pdb_viewer *view, const struct pdb_question *question, Pprof__Profile **out)
{
    struct pdb_arena *arena = view->context.arena;
    struct pdb_str bytes;
    PDB_TRY(capture(view, question, 0, pdb_export_pprof, &bytes));
    if (bytes.len)
        PDB_TRY(pdb_gunzip(arena, bytes, arena->limit, &bytes));
    PDB_TRY(pdb_protobuf_unpack(arena, &pprof__profile__descriptor, bytes, out));
    pdb_strs strings = {0};
    PDB_TRY(pdb_viewer_read_texts(view, (*out)->string_table, (*out)->n_string_table, &strings));
    /* Even an empty profile has the empty string. */
    PDB_TRY(PDB_VEC_RESIZE(arena, &strings, PDB_MAX(strings.len, 1)));
    return pdb_viewer_write_texts(view, &strings, &(*out)->n_string_table, &(*out)->string_table);
}

struct pdb_error *pdb_querier_stacks(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__StacksRequest *asked = request;
    Querier__StacksResponse *answer = response;
    struct pdb_question question;
    struct pdb_str dot;
    PDB_TRY(read_stacks_request(view, asked, &question));
    switch (asked->format) {
    case QUERIER__PROFILE_FORMAT__PROFILE_FORMAT_UNSPECIFIED:
    case QUERIER__PROFILE_FORMAT__PROFILE_FORMAT_FLAMEGRAPH:
        return write_flame(view, &question, asked->max_nodes, answer);
    case QUERIER__PROFILE_FORMAT__PROFILE_FORMAT_DOT:
        PDB_TRY(capture(view, &question, asked->max_nodes, export_dot, &dot));
        answer->dot = pdb_bytes_of_str(dot);
        return NULL;
    case QUERIER__PROFILE_FORMAT__PROFILE_FORMAT_PPROF:
        PDB_TRY(pdb_protobuf_new(view->context.arena, &querier__pprof_profile__descriptor, &answer->pprof));
        return write_pprof(view, &question, &answer->pprof->profile);
    default:
        return pdb_error_new(PDB_UNSUPPORTED, "the format must be a flame graph, DOT or pprof");
    }
}

struct pdb_error *pdb_querier_span(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__SpanRequest *asked = request;
    struct pdb_question question;
    PDB_TRY(READ_QUESTION(asked, &question));
    PDB_TRY(pdb_viewer_read_texts(view, asked->span_selector, asked->n_span_selector, &question.span_ids));
    return write_flame(view, &question, asked->max_nodes, response);
}

struct pdb_error *pdb_querier_profile(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__ProfileRequest *asked = request;
    struct pdb_question question;
    Pprof__Profile *profile;
    PDB_TRY(READ_QUESTION(asked, &question));
    PDB_TRY(read_call_site(view, asked->stack_trace_selector, &question));
    PDB_TRY(write_pprof(view, &question, &profile));
    *(Pprof__Profile *)response = *profile;
    return NULL;
}

struct pdb_error *pdb_querier_diff(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__DiffRequest *asked = request;
    Querier__DiffResponse *answer = response;
    if (!asked->left || !asked->right)
        return pdb_error_new(PDB_USAGE, "both left and right are required");
    struct pdb_question sides[2];
    struct pdb_flame_levels flame;
    PDB_TRY(pdb_error_wrap(read_stacks_request(view, asked->left, &sides[0]), "left"));
    PDB_TRY(pdb_error_wrap(read_stacks_request(view, asked->right, &sides[1]), "right"));
    PDB_TRY(pdb_flame_levels_build(&view->context, sides, PDB_COUNT_OF(sides),
                                   PDB_MAX(asked->left->max_nodes, asked->right->max_nodes), &flame));
    PDB_TRY(pdb_protobuf_new(view->context.arena, &querier__flame_graph_diff__descriptor, &answer->flamegraph));
    Querier__FlameGraphDiff *graph = answer->flamegraph;
    graph->leftticks = flame.totals[0];
    graph->rightticks = flame.totals[1];
    graph->total = flame.totals[0] + flame.totals[1];
    graph->max_self = flame.max_self;
    PDB_TRY(pdb_viewer_write_texts(view, &flame.names.keys, &graph->n_names, &graph->names));
    return write_levels(view, &flame, &graph->n_levels, &graph->levels);
}

static double value_of(const Querier__TimelineRequest *asked, const struct pdb_timeline_point *point)
{
    bool is_mean = asked->aggregation == QUERIER__AGGREGATION__TIME_SERIES_AGGREGATION_TYPE_AVERAGE;
    return (double)(is_mean ? point->total / point->profiles : point->total);
}

static int compare_labels(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_labels_compare(((const struct pdb_timeline *)a)->labels, ((const struct pdb_timeline *)b)->labels);
}

static int compare_largest_first(const void *a, const void *b, void *asked)
{
    const struct pdb_timeline *pair[] = {a, b};
    double sums[] = {0, 0};
    for (size_t side = 0; side < PDB_COUNT_OF(pair); side++)
        for (size_t i = 0; i < pair[side]->points.len; i++)
            sums[side] += value_of(asked, &pair[side]->points.items[i]);
    return sums[0] != sums[1] ? PDB_COMPARE(sums[1], sums[0]) : compare_labels(a, b, NULL);
}

/* The point at t covers the milliseconds in (t - step, t], and the points lie at start + k x step, up to the end. */
static struct pdb_error *cover_points(const Querier__TimelineRequest *asked, int64_t *step, struct pdb_range *out)
{
    const int64_t longest = INT64_MAX / PDB_MILLISECOND / 2;
    if (!(asked->step >= 0.001 && asked->step * 1000 < (double)longest))
        return pdb_error_new(PDB_USAGE, "the step must be a number of seconds, from 0.001 to about 146 years");
    if (asked->start < 0 || asked->start > 2 * longest)
        return pdb_error_new(PDB_USAGE, "the start must be in Unix milliseconds");
    *step = llround(asked->step * 1000);
    int64_t last = asked->end ? asked->end - (asked->end - asked->start) % *step : 0;
    PDB_TRY(pdb_question_range(asked->start - *step + 1, last, out));
    if (asked->end && last == 0)
        out->to = PDB_MILLISECOND;
    return NULL;
}

struct pdb_error *pdb_querier_timeline(struct pdb_viewer *view, const void *request, void *response)
{
    const Querier__TimelineRequest *asked = request;
    Querier__TimelineResponse *answer = response;
    struct pdb_arena *arena = view->context.arena;
    struct pdb_question question;
    pdb_strs group_by = {0};
    pdb_timelines timelines;
    int64_t step;
    PDB_TRY(READ_QUESTION(asked, &question));
    PDB_TRY(cover_points(asked, &step, &question.range));
    PDB_TRY(read_call_site(view, asked->stack_trace_selector, &question));
    PDB_TRY(pdb_viewer_read_texts(view, asked->group_by, asked->n_group_by, &group_by));
    PDB_TRY(pdb_timelines_load(&view->context, &question, step * PDB_MILLISECOND, &group_by, &timelines));
    PDB_SORT(timelines.items, timelines.len, asked->limit > 0 ? compare_largest_first : compare_labels, asked);

    answer->n_series = asked->limit > 0 ? PDB_MIN(timelines.len, (size_t)asked->limit) : timelines.len;
    PDB_TRY(pdb_protobuf_new_array(arena, &querier__timeline__descriptor, answer->n_series, &answer->series));
    for (size_t s = 0; s < answer->n_series; s++) {
        const struct pdb_timeline *from = &timelines.items[s];
        Querier__Timeline *to = answer->series[s];
        PDB_TRY(pdb_viewer_write_labels(view, from->labels, &to->n_labels, &to->labels));
        to->n_points = from->points.len;
        PDB_TRY(pdb_protobuf_new_array(arena, &querier__point__descriptor, to->n_points, &to->points));
        for (size_t i = 0; i < to->n_points; i++) {
            to->points[i]->value = value_of(asked, &from->points.items[i]);
            to->points[i]->timestamp = asked->start + from->points.items[i].step * step;
        }
    }
    return NULL;
}
