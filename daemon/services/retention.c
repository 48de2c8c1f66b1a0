/* Retention. A round is a pruning, each step of which queues behind the uploads that are waiting. Only one step runs
 * at a time; what others read is atomic. */
#include <inttypes.h>

#include "base/cancel.h"
#include "daemon/log.h"
#include "daemon/services/duties.h"
#include "daemon/services/services.h"
#include "query/retention/pruning.h"

#define THOROUGH_INTERVAL PDB_HOUR
#define LOG_INTERVAL PDB_MINUTE
#define DUTY PDB_STR("pruning")
/* A routine round that finds nothing is followed by a pause at least this many times as long, up to a minute. */
enum { REST_FACTOR = 10 };

static struct pdb_error *parse_interval(const struct pdb_option_value *value, void *field)
{
    PDB_TRY(pdb_parse_duration(value, field));
    return *(int64_t *)field >= PDB_MILLISECOND ? NULL : pdb_error_new(PDB_USAGE, "it must be 1ms or more");
}

static const struct pdb_option options[] = {
    {.name = "prune-interval",
     .value_name = "D",
     .help = "Pause this long between two rounds of retention",
     .fallback = "5s",
     .parse = parse_interval},
};
const struct pdb_option_group pdb_retention_group = PDB_OPTION_GROUP("Rounds of retention", options, int64_t);

struct retention {
    struct pdb_job job; /* First, so that a job is its retention. */
    struct pdb_daemon *daemon;
    struct pdb_duties *duties;
    uv_timer_t timer;
    bool is_busy, is_stopping;

    struct pdb_pruning pruning;
    uint64_t tenure; /* Of the duty, when the step began. */
    bool has_failed, was_failing;
    int64_t next_thorough, next_line; /* Monotonic. */
    int64_t round_time;               /* Spent in the steps of this round. */
    struct pdb_removed unlogged;

    _Atomic(const struct pdb_policy *) policy;
    atomic_int_fast64_t removed[PDB_ITEM_KINDS], failures, last_success, size;
    atomic_bool is_too_large;
    atomic_bool is_standby; /* The last step was left to another daemon of the cluster. */
};

static const struct pdb_policy *policy_of(const struct pdb_daemon *daemon)
{
    return pdb_request_options(&daemon->config->request, &pdb_policy_group);
}

static struct pdb_error *warn_of_idle_keeps(const struct pdb_policy *policy, struct pdb_store *store)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    pdb_strs idle = {0};
    PDB_TRY(pdb_keeps_find_idle(store, &arena, &policy->keeps, &idle));
    for (size_t i = 0; i < idle.len; i++)
        pdb_log_warning("retention: --keep %s matches no series and no dump so far", idle.items[i].data);
    return NULL;
}

static struct pdb_error *take_step(struct retention *retention, struct pdb_worker *worker)
{
    struct pdb_pruning *pruning = &retention->pruning;
    struct pdb_store *store;
    PDB_TRY(pdb_worker_store(worker, &store));
    if (pruning->is_thorough && !pruning->has_begun)
        PDB_TRY(warn_of_idle_keeps(pruning->policy, store));
    int64_t start = pdb_time_monotonic();
    struct pdb_error *err = pdb_pruning_step(pruning, store);
    retention->round_time += pdb_time_monotonic() - start;
    return err;
}

/* A step has no limit on its time, but must not go on waiting for a server that the daemon has given up on. */
static bool has_lost_duty(const void *target)
{
    const struct retention *retention = target;
    return pdb_duty_tenure(retention->duties, DUTY) != retention->tenure;
}

static void run_step(struct pdb_job *job, struct pdb_worker *worker)
{
    struct retention *retention = (struct retention *)job;
    struct pdb_removed before = retention->pruning.removed;
    retention->is_standby = !pdb_duty_is_ours(retention->duties, DUTY);
    retention->tenure = pdb_duty_tenure(retention->duties, DUTY);
    pdb_cancel_watch(has_lost_duty, retention);
    PDB_SCOPED(pdb_error_release)
    struct pdb_error *err = retention->is_standby ? NULL : take_step(retention, worker);
    pdb_cancel_watch(NULL, NULL);
    for (size_t kind = 0; kind < PDB_ITEM_KINDS; kind++) {
        int64_t count = retention->pruning.removed.counts[kind] - before.counts[kind];
        retention->removed[kind] += count;
        retention->unlogged.counts[kind] += count;
    }
    retention->has_failed = err != NULL;
    if (err && !retention->was_failing)
        pdb_log_warning("retention failed, and will be tried again: %s", pdb_error_message(err));
}

static void log_removed(struct retention *retention)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_str text;
    if (pdb_removed_is_empty(&retention->unlogged))
        return;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_removed_text(&arena, &retention->unlogged, &text);
    if (err)
        return;
    pdb_log("retention removed %s, leaving %s", text.data, pdb_size_text(retention->pruning.size).text);
    retention->unlogged = (struct pdb_removed){0};
    retention->next_line = pdb_time_monotonic() + LOG_INTERVAL;
}

static void note_success(struct retention *retention)
{
    const struct pdb_pruning *pruning = &retention->pruning;
    bool is_too_large = pdb_pruning_is_too_large(pruning);
    if (is_too_large && !retention->is_too_large)
        pdb_log_warning("retention: the database stays above --max-size, but nothing else may be removed");
    retention->is_too_large = is_too_large;
    retention->size = pruning->size;
    retention->last_success = pdb_time_now();
    if (pruning->is_thorough)
        retention->next_thorough = pdb_time_monotonic() + THOROUGH_INTERVAL;
}

static void on_timer(uv_timer_t *timer)
{
    struct retention *retention = timer->data;
    if (!pdb_policy_has_limit(retention->policy))
        return;
    retention->is_busy = true;
    retention->round_time = 0;
    retention->pruning = (struct pdb_pruning){.policy = retention->policy,
                                              .writer = retention->daemon->writer,
                                              .now = pdb_time_now(),
                                              .is_thorough = pdb_time_monotonic() >= retention->next_thorough};
    pdb_lane_submit(&retention->daemon->writes, &retention->job);
}

static int64_t pause_after_round(const struct retention *retention)
{
    const int64_t *interval = pdb_request_options(&retention->daemon->config->request, &pdb_retention_group);
    if (retention->pruning.policy != retention->policy)
        return 0;
    bool was_in_vain = pdb_removed_is_empty(&retention->pruning.removed) && !retention->pruning.is_thorough;
    return PDB_MAX(*interval, was_in_vain ? PDB_MIN(REST_FACTOR * retention->round_time, PDB_MINUTE) : 0);
}

static void on_step_done(struct pdb_job *job)
{
    struct retention *retention = (struct retention *)job;
    /* A reload may have raised a limit, so the round of the former policy must not go on. */
    bool is_current = retention->pruning.policy == retention->policy;
    if (!retention->pruning.is_done && !retention->has_failed && !retention->is_stopping && !retention->is_standby &&
        is_current) {
        pdb_lane_submit(&retention->daemon->writes, job);
        return;
    }
    if (retention->is_stopping || pdb_time_monotonic() >= retention->next_line)
        log_removed(retention);
    if (retention->pruning.is_done && is_current)
        note_success(retention);
    if (retention->is_standby)
        retention->is_too_large = false; /* It would never hear that this has ended. */
    retention->failures += retention->has_failed;
    retention->was_failing = retention->has_failed;
    retention->is_busy = false;
    if (retention->is_stopping)
        uv_close((uv_handle_t *)&retention->timer, NULL);
    else
        uv_timer_start(&retention->timer, on_timer, (uint64_t)(pause_after_round(retention) / PDB_MILLISECOND), 0);
    pdb_pruning_release(&retention->pruning);
}

static struct pdb_error *check(const struct pdb_config *config)
{
    const struct pdb_policy *policy = pdb_request_options(&config->request, &pdb_policy_group);
    if (policy->keeps.len && !pdb_policy_has_limit(policy))
        return pdb_error_new(PDB_USAGE, "--keep needs --max-age or --max-size; without them, everything is kept");
    return NULL;
}

static struct pdb_error *reload(void *state)
{
    struct retention *retention = state;
    retention->policy = policy_of(retention->daemon);
    retention->next_thorough = 0;
    if (!retention->policy->max_size)
        retention->is_too_large = false;
    PDB_TRY(pdb_duties_set(retention->duties, &DUTY, pdb_policy_has_limit(retention->policy)));
    return retention->is_busy ? NULL : pdb_uv_check(uv_timer_start(&retention->timer, on_timer, 0, 0));
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    if (!pdb_policy_has_limit(policy_of(daemon)))
        return NULL;
    struct retention *retention;
    PDB_TRY(PDB_NEW(daemon->arena, 1, &retention));
    retention->job = (struct pdb_job){.run = run_step, .done = on_step_done};
    retention->daemon = daemon;
    PDB_TRY(pdb_duties_new(daemon->arena, daemon->config->database, "retention", &retention->duties));
    PDB_TRY(pdb_uv_check(uv_timer_init(&daemon->loop, &retention->timer)));
    retention->timer.data = retention;
    struct pdb_error *err = reload(retention);
    *state = retention;
    return err;
}

static void stop(void *state)
{
    struct retention *retention = state;
    retention->is_stopping = true;
    if (retention->is_busy)
        return;
    log_removed(retention);
    uv_close((uv_handle_t *)&retention->timer, NULL);
}

static void expose(void *state, struct pdb_exposition *metrics)
{
    const struct retention *retention = state;
    pdb_exposition_family(metrics, "retention_removed_total", "counter", "What retention has removed.");
    for (enum pdb_item_kind kind = 0; kind < PDB_ITEM_KINDS; kind++) {
        pdb_exposition_label(metrics, "kind", pdb_str_of(pdb_item_kind_key(kind)));
        pdb_exposition_int(metrics, retention->removed[kind]);
    }
    pdb_exposition_family(metrics, "retention_failures_total", "counter", "Rounds of retention that failed.");
    pdb_exposition_int(metrics, retention->failures);
    pdb_exposition_family(metrics, "retention_last_success_seconds", "gauge",
                          "When a round of retention last ended well, in Unix time.");
    pdb_exposition_seconds(metrics, retention->last_success);
    pdb_exposition_family(metrics, "retention_size_bytes", "gauge",
                          "The size that --max-size bounds, after that round.");
    pdb_exposition_int(metrics, retention->size);
    pdb_exposition_family(metrics, "retention_over_size", "gauge",
                          "1 if what may not be removed is more than --max-size.");
    pdb_exposition_int(metrics, retention->is_too_large);
}

static void describe_as_json(const struct retention *retention, const struct pdb_removed *removed,
                             struct pdb_json *json)
{
    const struct pdb_policy *policy = retention->policy;
    pdb_json_object(json, "retention");
    pdb_json_int(json, "max_age", policy->max_age);
    pdb_json_int(json, "max_size", policy->max_size);
    pdb_json_array(json, "keep");
    for (size_t i = 0; i < policy->keeps.len; i++)
        pdb_json_str(json, NULL, policy->keeps.items[i].text);
    pdb_json_end_array(json);
    pdb_json_object(json, "removed");
    pdb_removed_write_json(json, removed);
    pdb_json_end_object(json);
    pdb_json_int(json, "failures", retention->failures);
    pdb_json_bool(json, "over_size", retention->is_too_large);
    if (retention->is_standby)
        pdb_json_bool(json, "standby", true);
    if (retention->last_success)
        pdb_json_time(json, "last_success", retention->last_success);
    else
        pdb_json_null(json, "last_success");
    pdb_json_end_object(json);
}

static void describe(void *state, struct pdb_json *json, struct pdb_out *out)
{
    const struct retention *retention = state;
    struct pdb_removed removed;
    for (size_t kind = 0; kind < PDB_ITEM_KINDS; kind++)
        removed.counts[kind] = retention->removed[kind];
    if (json) {
        describe_as_json(retention, &removed, json);
        return;
    }
    pdb_out_text(out, retention->is_standby ? "Retention, on standby: removed " : "Retention: removed ");
    pdb_removed_write_text(out, &removed);
    pdb_out_printf(out, "; %" PRId64 " rounds failed; last success %s%s\n", (int64_t)retention->failures,
                   retention->last_success ? pdb_time_text_in_seconds(retention->last_success).text : "never",
                   retention->is_too_large ? "; still above --max-size" : "");
}

const struct pdb_service pdb_retention_service = {
    .check = check, .start = start, .stop = stop, .reload = reload, .expose = expose, .describe = describe};
