/* Watching. A round is two jobs on a query worker: one runs the watches and stores what is new; the next, which sees
 * that, posts what is pending and prepares the lines of /metrics. Only one runs at a time, so they share the state.
 * In a cluster, each watch and the webhook are duties; every daemon works out its own lines. */
#include <inttypes.h>

#include "base/budget.h"
#include "base/cancel.h"
#include "daemon/log.h"
#include "daemon/outbound/http_client.h"
#include "daemon/services/duties.h"
#include "daemon/services/services.h"
#include "query/regress/rule.h"

enum { EXPOSED_FINDINGS = 100 };
#define WEBHOOK_TIMEOUT (10 * PDB_SECOND)
#define WEBHOOK_DUTY PDB_STR("--webhook") /* Unlike any rule. */

struct watch_options {
    pdb_strs watches, gauges;
    int64_t interval;
    struct pdb_str webhook;
};

#define FIELD(member) offsetof(struct watch_options, member)

static const struct pdb_option options[] = {
    {.name = "watch",
     .value_name = "RULE",
     .help = "Look for regressions as these words of `regress` would, such as 'shop --by version'",
     .parse = pdb_parse_texts,
     .field = FIELD(watches),
     .flags = PDB_OPTION_REPEATS},
    {.name = "gauge",
     .value_name = "RULE",
     .help = "Show a function's recent share on /metrics. The words are those of `history`: 'main.checkout shop'",
     .parse = pdb_parse_texts,
     .field = FIELD(gauges),
     .flags = PDB_OPTION_REPEATS},
    {.name = "watch-interval",
     .value_name = "D",
     .help = "Pause this long between two rounds of the rules, and so between two tries of the webhook",
     .fallback = "1m",
     .parse = pdb_parse_duration,
     .field = FIELD(interval)},
    {.name = "webhook",
     .value_name = "URL",
     .help = "Post each regression that a rule finds to this address, as JSON",
     .parse = pdb_parse_text,
     .field = FIELD(webhook)},
};
const struct pdb_option_group pdb_watch_group = PDB_OPTION_GROUP("Watching", options, struct watch_options);

struct watcher {
    struct pdb_job job; /* First, so that a job is its watcher. */
    struct pdb_daemon *daemon;
    const struct watch_options *options;
    struct pdb_duties *duties;
    uv_timer_t timer;
    bool is_busy;
    atomic_bool is_stopping;

    /* For the job at hand. */
    struct pdb_worker *worker;
    int64_t rule_started;               /* Monotonic. */
    struct pdb_rule_progress *progress; /* By watch. */
    size_t rule_failures, webhook_failures;

    /* The lines of /metrics: those that are shown, and those that a job prepares. */
    struct pdb_arena arenas[2];
    struct pdb_str texts[2];
    size_t shown;
};

static struct pdb_error *host_store(struct pdb_context *context, struct pdb_store **out)
{
    return pdb_worker_store(((struct watcher *)context->host_data)->worker, out);
}

/* A rule would repeat its notes in every round. */
static void host_note(PDB_UNUSED struct pdb_context *context, PDB_UNUSED struct pdb_str message)
{
}

static bool is_cancelled(const void *target)
{
    const struct watcher *watcher = target;
    return watcher->is_stopping ||
           pdb_time_monotonic() - watcher->rule_started > watcher->daemon->config->limits->max_query_time;
}

static bool host_is_cancelled(const struct pdb_context *context)
{
    return is_cancelled(context->host_data);
}

static void start_clock(struct watcher *watcher)
{
    watcher->rule_started = pdb_time_monotonic();
    pdb_cancel_watch(is_cancelled, watcher);
}

static const struct pdb_host host = {.store = host_store, .note = host_note, .is_cancelled = host_is_cancelled};

static struct pdb_error *check_watch(struct watcher *watcher, struct pdb_context *context, size_t index)
{
    struct pdb_rule_progress progress = watcher->progress[index];
    pdb_stored_findings fresh;
    PDB_TRY(pdb_rule_check(context, watcher->options->watches.items[index], &progress, &fresh));
    for (size_t i = 0; i < fresh.len && watcher->options->webhook.len; i++)
        if (pdb_str_is(fresh.items[i].verdict, "slower"))
            fresh.items[i].delivery = PDB_DELIVERY_PENDING;
    pdb_budget_end(); /* The commit may be that of uploads too. */
    PDB_TRY(pdb_findings_add(watcher->daemon->writer, fresh));
    watcher->progress[index] = progress;
    for (size_t i = 0; i < fresh.len; i++)
        pdb_log("%.*s: %.*s", PDB_STR_ARG(fresh.items[i].source), PDB_STR_ARG(fresh.items[i].summary));
    return NULL;
}

static struct pdb_error *expose_gauge(struct pdb_context *context, struct pdb_str rule, struct pdb_exposition *metrics)
{
    struct pdb_history history;
    PDB_TRY(pdb_rule_measure(context, &history));
    for (const struct pdb_point *point = history.points.items; point < history.points.items + history.points.len;
         point++) {
        if (point->coverage.total == 0)
            continue;
        pdb_exposition_label(metrics, "rule", rule);
        pdb_exposition_label(metrics, "function", history.function);
        if (history.split.len)
            pdb_exposition_label(metrics, "split", point->split);
        pdb_exposition_double(metrics, (double)point->cost.cum / (double)point->coverage.total);
    }
    return NULL;
}

/** Runs a gauge if there are metrics to write to, and else a watch. One that fails does not stop the others. */
static void run_rule(struct watcher *watcher, size_t index, struct pdb_exposition *metrics)
{
    const struct pdb_limits *limits = watcher->daemon->config->limits;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = (size_t)limits->max_query_memory};
    struct pdb_str rule = (metrics ? watcher->options->gauges : watcher->options->watches).items[index];
    struct pdb_request request = {.arena = &arena, .now = pdb_time_now()};
    struct pdb_context context = {.arena = &arena, .request = &request, .host = &host, .host_data = watcher};
    start_clock(watcher);
    pdb_budget_begin(arena.limit, (size_t)limits->cache_size);
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = pdb_rule_parse(metrics ? PDB_RULE_GAUGE : PDB_RULE_WATCH, rule, &request);
    if (!err)
        err = metrics ? expose_gauge(&context, rule, metrics) : check_watch(watcher, &context, index);
    pdb_cancel_watch(NULL, NULL);
    pdb_budget_end();
    if (err && !watcher->is_stopping) {
        watcher->rule_failures++;
        pdb_log_warning("the rule %s: %s", rule.data,
                        pdb_error_code(err) == PDB_CANCELLED ? "it took longer than --max-query-time"
                                                             : pdb_error_message(err));
    }
}

static struct pdb_error *post(const struct watcher *watcher, struct pdb_stored_finding *finding)
{
    PDB_TRY(pdb_findings_refresh_delivery(watcher->daemon->writer, finding));
    if (finding->delivery != PDB_DELIVERY_PENDING)
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_out body = {.arena = &arena};
    struct pdb_json json = {.out = &body};
    struct pdb_http_call call = {
        .url = watcher->options->webhook.data, .content_type = "application/json", .timeout = WEBHOOK_TIMEOUT};
    pdb_json_object(&json, NULL);
    pdb_stored_finding_write_json(&json, finding);
    pdb_json_end_object(&json);
    PDB_TRY(pdb_out_take(&body, &call.body));
    PDB_TRY(pdb_http_perform(&arena, &call));
    if (pdb_http_status(&call) / 100 != 2)
        return pdb_error_new(PDB_DENIED, "status %ld", pdb_http_status(&call));
    return pdb_findings_mark_delivered(watcher->daemon->writer, finding->id);
}

/** The oldest first. A finding that is refused does not hold up the others, but a webhook that is down does. */
static void post_pending(struct watcher *watcher, pdb_stored_findings *findings)
{
    for (size_t i = findings->len; i-- > 0 && !watcher->is_stopping;) {
        struct pdb_stored_finding *finding = &findings->items[i];
        if (finding->delivery != PDB_DELIVERY_PENDING)
            continue;
        if (!watcher->options->webhook.len || !pdb_duty_is_ours(watcher->duties, WEBHOOK_DUTY))
            return;
        PDB_SCOPED(pdb_error_release) struct pdb_error *err = post(watcher, finding);
        if (!err) {
            finding->delivery = PDB_DELIVERY_DONE;
            continue;
        }
        watcher->webhook_failures++;
        pdb_log_warning("posting finding %" PRId64 " failed, and will be tried again: %s", finding->id,
                        pdb_error_message(err));
        if (pdb_error_code(err) != PDB_DENIED)
            return;
    }
}

static void expose_findings(const pdb_stored_findings *findings, struct pdb_exposition *metrics)
{
    static const char *const verdicts[] = {"slower", "faster", "moved"};
    size_t pending = 0, exposed = 0;
    pdb_exposition_family(metrics, "findings", "gauge", "Stored findings of the rules.");
    for (size_t v = 0; v < PDB_COUNT_OF(verdicts); v++) {
        size_t count = 0;
        for (size_t i = 0; i < findings->len; i++)
            count += pdb_str_is(findings->items[i].verdict, verdicts[v]);
        pdb_exposition_label(metrics, "verdict", pdb_str_of(verdicts[v]));
        pdb_exposition_int(metrics, count);
    }
    pdb_exposition_family(metrics, "regression_found_seconds", "gauge",
                          "When each of the newest regressions was found.");
    for (const struct pdb_stored_finding *row = findings->items; row < findings->items + findings->len; row++) {
        pending += row->delivery == PDB_DELIVERY_PENDING;
        if (!pdb_str_is(row->verdict, "slower") || exposed++ >= EXPOSED_FINDINGS)
            continue;
        pdb_exposition_label(metrics, "rule", row->rule);
        pdb_exposition_label(metrics, "function", row->name);
        pdb_exposition_label(metrics, "at", row->point);
        pdb_exposition_int(metrics, row->found / PDB_SECOND);
    }
    pdb_exposition_family(metrics, "webhook_pending", "gauge", "Regressions that the webhook has not accepted yet.");
    pdb_exposition_int(metrics, pending);
}

static struct pdb_error *publish(struct watcher *watcher, struct pdb_exposition *metrics)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_store *store;
    pdb_stored_findings findings;
    PDB_TRY(pdb_worker_store(watcher->worker, &store));
    start_clock(watcher);
    struct pdb_error *err = pdb_findings_list(store, &arena, &findings);
    pdb_cancel_watch(NULL, NULL);
    PDB_TRY(err);
    post_pending(watcher, &findings);
    expose_findings(&findings, metrics);
    pdb_exposition_family(metrics, "function_share", "gauge", "A function's recent cum over the total.");
    for (size_t i = 0; i < watcher->options->gauges.len; i++)
        run_rule(watcher, i, metrics);
    pdb_exposition_family(metrics, "rule_failures_total", "counter", "Runs of a rule that ended in an error.");
    pdb_exposition_int(metrics, watcher->rule_failures);
    pdb_exposition_family(metrics, "webhook_failures_total", "counter", "Posts to the webhook that failed.");
    pdb_exposition_int(metrics, watcher->webhook_failures);
    return NULL;
}

static void run_publishing(struct pdb_job *job, struct pdb_worker *worker)
{
    struct watcher *watcher = (struct watcher *)job;
    size_t next = 1 - watcher->shown;
    pdb_arena_release(&watcher->arenas[next]);
    watcher->texts[next] = (struct pdb_str){0};
    watcher->worker = worker;
    struct pdb_out out = {.arena = &watcher->arenas[next]};
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = publish(watcher, &(struct pdb_exposition){.out = &out});
    err = pdb_error_first(err, pdb_out_take(&out, &watcher->texts[next]));
    if (err)
        pdb_log_warning("watching: %s", pdb_error_message(err));
}

static void run_watches(struct pdb_job *job, struct pdb_worker *worker)
{
    struct watcher *watcher = (struct watcher *)job;
    watcher->worker = worker;
    for (size_t i = 0; i < watcher->options->watches.len && !watcher->is_stopping; i++)
        if (pdb_duty_is_ours(watcher->duties, watcher->options->watches.items[i]))
            run_rule(watcher, i, NULL);
}

static const struct watch_options *newest_options(const struct pdb_daemon *daemon)
{
    return pdb_request_options(&daemon->config->request, &pdb_watch_group);
}

/* Only between two rounds. */
static struct pdb_error *take_options(struct watcher *watcher)
{
    const struct watch_options *chosen = newest_options(watcher->daemon);
    if (chosen == watcher->options)
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_rule_progress *progress;
    pdb_strs duties = chosen->watches;
    PDB_TRY(PDB_NEW(watcher->daemon->arena, chosen->watches.len, &progress));
    PDB_TRY(PDB_VEC_CLONE(&arena, &duties));
    if (chosen->webhook.len)
        PDB_TRY(PDB_VEC_PUSH(&arena, &duties, WEBHOOK_DUTY));
    PDB_TRY(pdb_duties_set(watcher->duties, duties.items, duties.len));
    watcher->options = chosen;
    watcher->progress = progress;
    return NULL;
}

static void on_timer(uv_timer_t *timer)
{
    struct watcher *watcher = timer->data;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = take_options(watcher);
    if (err)
        pdb_log_warning("keeping the present rules: %s", pdb_error_message(err));
    watcher->is_busy = true;
    watcher->job.run = run_watches;
    pdb_lane_submit(&watcher->daemon->queries, &watcher->job);
}

static void on_job_done(struct pdb_job *job)
{
    struct watcher *watcher = (struct watcher *)job;
    if (watcher->is_stopping) {
        uv_close((uv_handle_t *)&watcher->timer, NULL);
    } else if (job->run == run_watches) {
        job->run = run_publishing;
        pdb_lane_submit(&watcher->daemon->queries, job);
    } else {
        watcher->is_busy = false;
        watcher->shown = 1 - watcher->shown;
        int64_t pause = watcher->options == newest_options(watcher->daemon) ? watcher->options->interval : PDB_SECOND;
        uv_timer_start(&watcher->timer, on_timer, (uint64_t)(pause / PDB_MILLISECOND), 0);
    }
}

static struct pdb_error *check_rules(enum pdb_rule_kind kind, const pdb_strs *rules, const char *option)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    for (size_t i = 0; i < rules->len; i++) {
        struct pdb_request request = {.arena = &arena, .now = pdb_time_now()};
        struct pdb_error *err = pdb_strs_find(rules, rules->items[i]) < i
                                    ? pdb_error_new(PDB_USAGE, "it is given twice")
                                    : pdb_rule_parse(kind, rules->items[i], &request);
        PDB_TRY(pdb_error_wrap(err, "--%s %s", option, rules->items[i].data));
    }
    return NULL;
}

static struct pdb_error *check(const struct pdb_config *config)
{
    const struct watch_options *chosen = pdb_request_options(&config->request, &pdb_watch_group);
    if (chosen->interval < PDB_MILLISECOND)
        return pdb_error_new(PDB_USAGE, "--watch-interval must be 1ms or more");
    if (chosen->webhook.len && !pdb_is_http_url(chosen->webhook))
        return pdb_error_new(PDB_USAGE, "--webhook must start with http:// or https://");
    PDB_TRY(check_rules(PDB_RULE_WATCH, &chosen->watches, "watch"));
    return check_rules(PDB_RULE_GAUGE, &chosen->gauges, "gauge");
}

static void release_texts(void *state)
{
    struct watcher *watcher = state;
    for (size_t i = 0; i < PDB_COUNT_OF(watcher->arenas); i++)
        pdb_arena_release(&watcher->arenas[i]);
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    const struct watch_options *chosen = newest_options(daemon);
    if (!chosen->watches.len && !chosen->gauges.len && !chosen->webhook.len)
        return NULL;
    struct watcher *watcher;
    PDB_TRY(PDB_NEW(daemon->arena, 1, &watcher));
    *watcher = (struct watcher){.job.done = on_job_done, .daemon = daemon};
    PDB_TRY(pdb_arena_defer(daemon->arena, release_texts, watcher));
    PDB_TRY(pdb_duties_new(daemon->arena, daemon->config->database, "rules", &watcher->duties));
    PDB_TRY(take_options(watcher));
    PDB_TRY(pdb_uv_check(uv_timer_init(&daemon->loop, &watcher->timer)));
    *state = watcher->timer.data = watcher;
    return pdb_uv_check(uv_timer_start(&watcher->timer, on_timer, 0, 0));
}

static struct pdb_error *reload(void *state)
{
    struct watcher *watcher = state;
    if (!watcher->is_busy && watcher->options != newest_options(watcher->daemon))
        uv_timer_start(&watcher->timer, on_timer, 0, 0);
    return NULL;
}

static void stop(void *state)
{
    struct watcher *watcher = state;
    watcher->is_stopping = true;
    if (!watcher->is_busy)
        uv_close((uv_handle_t *)&watcher->timer, NULL);
}

static void expose(void *state, struct pdb_exposition *metrics)
{
    const struct watcher *watcher = state;
    pdb_out_str(metrics->out, watcher->texts[watcher->shown]);
}

const struct pdb_service pdb_watch_service = {
    .check = check, .start = start, .reload = reload, .stop = stop, .expose = expose};
