#include "daemon/daemon.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/escape.h"
#include "daemon/active_series.h"
#include "daemon/log.h"
#include "daemon/services.h"

static const struct pdb_service *const services[] = {PDB_SERVICES};
static const int stop_signals[] = {SIGTERM, SIGINT};

struct life {
    struct pdb_daemon daemon;
    void *states[PDB_COUNT_OF(services)];
    uv_signal_t signals[PDB_COUNT_OF(stop_signals)];
    size_t signal_count;
};

struct pdb_error *pdb_uv_check(int status)
{
    return status >= 0 ? NULL : pdb_error_system(-status, "the event loop");
}

struct pdb_error *pdb_daemon_check(const struct pdb_config *config)
{
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        PDB_TRY(services[i]->check(config));
    return NULL;
}

static void stop(struct life *life)
{
    if (life->daemon.is_stopping)
        return;
    life->daemon.is_stopping = true;
    /* Other writers now wait for the lock instead of handing their work over. At worst they find nobody there. */
    pdb_error_free(pdb_writer_announce(life->daemon.writer, ""));
    for (size_t i = 0; i < life->signal_count; i++)
        uv_close((uv_handle_t *)&life->signals[i], NULL);
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        if (life->states[i])
            services[i]->stop(life->states[i]);
}

static void on_signal(uv_signal_t *handle, PDB_UNUSED int number)
{
    struct life *life = handle->data;
    pdb_log("stopping, with %zu requests to finish", (size_t)life->daemon.open_requests);
    stop(life);
}

static struct pdb_error *watch_signals(struct life *life)
{
    for (size_t i = 0; i < PDB_COUNT_OF(stop_signals); i++) {
        PDB_TRY(pdb_uv_check(uv_signal_init(&life->daemon.loop, &life->signals[i])));
        life->signals[i].data = life;
        life->signal_count++;
        PDB_TRY(pdb_uv_check(uv_signal_start(&life->signals[i], on_signal, stop_signals[i])));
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
    size_t workers = (size_t)daemon->config->limits->workers;
    size_t cache_size = PDB_MIN((size_t)daemon->config->limits->cache_size, SIZE_MAX / 3);
    struct pdb_writer_limits writer_limits = pdb_writer_default_limits;
    writer_limits.cache_size = 3 * cache_size; /* It has every service's open space, and their indexes. */
    pdb_writer_set_limits(daemon->writer, &writer_limits);
    raise_descriptor_limit();
    PDB_TRY(watch_signals(life));
    PDB_TRY(pdb_active_series_new(daemon->arena, daemon->config->limits, &daemon->active_series));
    PDB_TRY(pdb_workers_reserve_threads(2 * workers));
    PDB_TRY(pdb_lane_init(&daemon->queries, daemon->arena, &daemon->loop, database, cache_size, workers));
    PDB_TRY(pdb_lane_init(&daemon->writes, daemon->arena, &daemon->loop, database, cache_size, workers));
    for (size_t i = 0; i < PDB_COUNT_OF(services); i++)
        PDB_TRY(services[i]->start(daemon, &life->states[i]));
    PDB_TRY(pdb_writer_announce(daemon->writer, daemon->addresses.items[0].data));

    pdb_log("profdb " PDB_VERSION " serves %s", database);
    for (size_t i = 0; i < daemon->addresses.len; i++)
        pdb_log("listening on %s", daemon->addresses.items[i].data);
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
