#include "daemon/daemon.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/escape.h"
#include "daemon/intake/active_series.h"
#include "daemon/log.h"
#include "daemon/notify.h"
#include "daemon/services/services.h"
#include "daemon/web/viewing.h"
#include "store/location.h"

static const struct pdb_service *const services[] = {PDB_SERVICES};
static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

/* Settings that a reload has read. Only those that differ from the last are kept. */
struct revision {
    struct pdb_arena arena;
    struct pdb_config config;
};

struct life {
    struct pdb_daemon daemon;
    _Atomic(void *) states[PDB_COUNT_OF(services)];
    uv_signal_t signals[PDB_COUNT_OF(signal_numbers)];
    size_t signal_count;
    struct revision *spare;
};

struct pdb_error *pdb_uv_check(int status)
{
    return status >= 0 ? NULL : pdb_error_system(-status, "the event loop");
}

struct pdb_error *pdb_daemon_check(const struct pdb_config *config)
{
    const char *replicas = config->options->read_db.data;
    PDB_TRY(pdb_location_check(config->database));
    if (replicas && !(pdb_location_is_cluster(replicas) && pdb_location_is_cluster(config->database)))
        return pdb_error_new(PDB_USAGE, "--read-db takes a postgresql:// URL, and needs one for --db too");
    PDB_TRY(replicas ? pdb_location_check(replicas) : NULL);
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (services[i]->check)
            PDB_TRY(services[i]->check(config));
    return NULL;
}

static void stop(struct life *life)
{
    if (life->daemon.is_stopping)
        return;
    life->daemon.is_stopping = true;
    pdb_notify_stopping();
    /* Other writers now wait for the lock instead of handing their work over. At worst they find nobody there. */
    if (life->daemon.writer)
        pdb_error_free(pdb_writer_announce(life->daemon.writer, ""));
    for (size_t i = 0; i < life->signal_count; i++)
        uv_close((uv_handle_t *)&life->signals[i], NULL);
    signal(SIGHUP, SIG_IGN);
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (life->states[i])
            services[i]->stop(life->states[i]);
}

static void release_revision(void *revision)
{
    pdb_arena_release(&((struct revision *)revision)->arena);
}

static struct pdb_error *reload_settings(struct life *life)
{
    struct pdb_daemon *daemon = &life->daemon;
    struct revision *revision = life->spare;
    if (!revision) {
        PDB_TRY(PDB_NEW(daemon->arena, 1, &revision));
        PDB_TRY(pdb_arena_defer(daemon->arena, release_revision, revision));
        life->spare = revision;
    }
    release_revision(revision);
    pdb_strs deferred = {0};
    PDB_TRY(pdb_config_reload(&revision->arena, daemon->config, &revision->config, &deferred));
    PDB_TRY(pdb_daemon_check(&revision->config));
    for (size_t i = 0; i < deferred.len; i++)
        pdb_log_warning("the change of `%s` needs a restart", deferred.items[i].data);
    if (pdb_config_equal(&revision->config, daemon->config))
        return NULL;
    life->spare = NULL;
    daemon->config = &revision->config;
    pdb_log_set_format(revision->config.options->log_format);
    pdb_active_series_set_limits(daemon->active_series, revision->config.limits);
    return NULL;
}

/* Workers see a state only once it is whole. */
static struct pdb_error *start_service(struct life *life, size_t index)
{
    void *state = NULL;
    struct pdb_error *err = services[index]->start(&life->daemon, &state);
    if (!err)
        life->states[index] = state;
    else if (state)
        services[index]->stop(state);
    return err;
}

/* Consumes the error. */
static void report_reload(struct pdb_daemon *daemon, struct pdb_error *err)
{
    if (err) {
        pdb_log_warning("keeping what was in force: %s", pdb_error_message(err));
        daemon->is_reload_failing = true;
    }
    pdb_error_free(err);
}

/* The services reload even after a bad configuration file, which must not keep a revoked token alive. */
static void reload(struct life *life)
{
    struct pdb_daemon *daemon = &life->daemon;
    pdb_notify_reloading();
    daemon->is_reload_failing = false;
    report_reload(daemon, reload_settings(life));
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (services[i]->reload)
            report_reload(daemon, life->states[i] ? services[i]->reload(life->states[i]) : start_service(life, i));
    daemon->reloads++;
    pdb_log("reloaded%s", daemon->is_reload_failing ? " in part" : "");
    pdb_notify_ready();
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct life *life = handle->data;
    if (number == SIGHUP && life->daemon.config->is_reloadable) {
        reload(life);
        return;
    }
    pdb_log("stopping, with %zu requests to finish", (size_t)life->daemon.open_requests);
    stop(life);
}

static struct pdb_error *watch_signals(struct life *life)
{
    for (size_t i = 0; i < PDB_COUNT_OF(signal_numbers); i++) {
        PDB_TRY(pdb_uv_check(uv_signal_init(&life->daemon.loop, &life->signals[i])));
        life->signals[i].data = life;
        life->signal_count++;
        PDB_TRY(pdb_uv_check(uv_signal_start(&life->signals[i], on_signal, signal_numbers[i])));
    }
    return NULL;
}

/* The usual soft limit of 1,024 is below what the connections and the stores may need together. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static struct pdb_error *start(struct life *life)
{
    struct pdb_daemon *daemon = &life->daemon;
    const char *database = daemon->config->database;
    const char *replicas = daemon->config->options->read_db.data;
    size_t workers = (size_t)daemon->config->limits->workers;
    size_t cache_size = PDB_MIN((size_t)daemon->config->limits->cache_size, SIZE_MAX / 3);
    struct pdb_writer_limits writer_limits = pdb_writer_default_limits;
    writer_limits.cache_size = 3 * cache_size; /* It has every service's open space, and their indexes. */
    if (daemon->writer)
        pdb_writer_set_limits(daemon->writer, &writer_limits);
    pdb_log_set_format(daemon->config->options->log_format);
    raise_descriptor_limit();
    PDB_TRY(watch_signals(life));
    PDB_TRY(pdb_active_series_new(daemon->arena, daemon->config->limits, &daemon->active_series));
    PDB_TRY(pdb_workers_reserve_threads(2 * workers + 1));
    PDB_TRY(pdb_lane_init(&daemon->queries, daemon->arena, &daemon->loop, replicas ? replicas : database, cache_size,
                          workers));
    daemon->queries.prefers_replica = replicas != NULL;
    PDB_TRY(pdb_lane_init(&daemon->writes, daemon->arena, &daemon->loop, database, cache_size, workers));
    PDB_TRY(pdb_committer_init(&daemon->committer, daemon->arena, &daemon->loop, daemon->writer));
    const struct pdb_viewing *viewing = daemon->config->viewing;
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (!viewing || services[i] == &pdb_http_service)
            PDB_TRY(start_service(life, i));
    if (viewing)
        return viewing->ready(viewing, daemon->addresses.items[0]);
    PDB_TRY(pdb_writer_announce(daemon->writer, daemon->hand_over_address));

    struct pdb_str name;
    PDB_TRY(pdb_location_name(daemon->arena, database, &name));
    pdb_log("profdb " PDB_VERSION " serves %s", name.data);
    for (size_t i = 0; i < daemon->addresses.len; i++)
        pdb_log("listening on %s", daemon->addresses.items[i].data);
    pdb_notify_ready();
    return NULL;
}

struct pdb_error *pdb_daemon_run(const struct pdb_config *config, struct pdb_writer *writer)
{
    struct life life = {.daemon = {.config = config, .writer = writer, .started = pdb_time_now()}};
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    life.daemon.arena = &arena;
    life.daemon.service_states = life.states;
    PDB_TRY(pdb_uv_check(uv_loop_init(&life.daemon.loop)));
    struct pdb_error *err = start(&life);
    if (err)
        stop(&life);
    uv_run(&life.daemon.loop, UV_RUN_DEFAULT);
    uv_loop_close(&life.daemon.loop);
    if (!err)
        pdb_log("stopped");
    return err;
}

static void describe_as_json(const struct pdb_daemon *daemon, struct pdb_json *json)
{
    pdb_json_object(json, "daemon");
    pdb_json_text(json, "version", PDB_VERSION);
    pdb_json_int(json, "pid", getpid());
    pdb_json_time(json, "started", daemon->started);
    pdb_json_array(json, "addresses");
    for (size_t i = 0; i < daemon->addresses.len; i++)
        pdb_json_str(json, NULL, daemon->addresses.items[i]);
    pdb_json_end_array(json);
    pdb_json_int(json, "requests", daemon->requests);
    pdb_json_int(json, "refused", daemon->refused);
    pdb_json_int(json, "open_requests", daemon->open_requests);
    pdb_json_int(json, "pending_bytes", daemon->pending_bytes);
    pdb_json_end_object(json);
}

static void describe_as_text(const struct pdb_daemon *daemon, struct pdb_out *out)
{
    pdb_out_printf(out, "\nDaemon: version " PDB_VERSION ", process %d, started %s\n", (int)getpid(),
                   pdb_time_text(daemon->started / PDB_SECOND * PDB_SECOND).text);
    for (size_t i = 0; i < daemon->addresses.len; i++) {
        pdb_out_text(out, "Listening on ");
        pdb_escape_text(out, daemon->addresses.items[i]);
        pdb_out_char(out, '\n');
    }
    pdb_out_printf(out, "Requests: %zu received, %zu refused, %zu open with %zu bytes pending\n",
                   (size_t)daemon->requests, (size_t)daemon->refused, (size_t)daemon->open_requests,
                   (size_t)daemon->pending_bytes);
}

void pdb_daemon_describe(const struct pdb_daemon *daemon, struct pdb_json *json, struct pdb_out *out)
{
    if (json)
        describe_as_json(daemon, json);
    else
        describe_as_text(daemon, out);
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (services[i]->describe && daemon->service_states[i])
            services[i]->describe(daemon->service_states[i], json, out);
}

void pdb_daemon_expose_services(const struct pdb_daemon *daemon, struct pdb_exposition *metrics)
{
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (services[i]->expose && daemon->service_states[i])
            services[i]->expose(daemon->service_states[i], metrics);
}
