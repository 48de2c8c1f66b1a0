/* GET /metrics. It is answered on the loop's thread and without SQL, so it still works when every worker is busy. */
#include <sys/stat.h>

#include "daemon/routes/routes.h"
#include "store/location.h"

static void write_single(struct pdb_exposition *metrics, const char *name, const char *help, pdb_sum value)
{
    pdb_exposition_family(metrics, name, "gauge", help);
    pdb_exposition_int(metrics, value);
}

static void write_process(const struct pdb_daemon *daemon, struct pdb_exposition *metrics)
{
    pdb_exposition_family(metrics, "build_info", "gauge", "Always 1; the label holds the version.");
    pdb_exposition_label(metrics, "version", PDB_STR(PDB_VERSION));
    pdb_exposition_int(metrics, 1);
    pdb_exposition_family(metrics, "start_time_seconds", "gauge", "When the daemon started, in Unix time.");
    pdb_exposition_seconds(metrics, daemon->started);
    pdb_exposition_family(metrics, "reloads_total", "counter", "Reloads after SIGHUP, good and bad.");
    pdb_exposition_int(metrics, daemon->reloads);
    write_single(metrics, "reload_failing", "1 if the last reload met a file that it could not use.",
                 daemon->is_reload_failing);
    size_t resident;
    if (uv_resident_set_memory(&resident) == 0)
        write_single(metrics, "resident_bytes", "The daemon's resident memory.", resident);
}

static void write_doors(const struct pdb_counters *counters, struct pdb_exposition *metrics)
{
    static const struct {
        const char *name, *help;
        size_t field;
    } families[] = {
        {"accepted_profiles_total", "Profiles that were stored.", offsetof(struct pdb_door_counters, accepted)},
        {"duplicate_profiles_total", "Profiles that had been stored before.",
         offsetof(struct pdb_door_counters, duplicates)},
        {"repairs_total", "Things that were skipped or mended in profiles.",
         offsetof(struct pdb_door_counters, repaired)},
    };
    for (size_t i = 0; i < PDB_COUNT_OF(families); i++) {
        pdb_exposition_family(metrics, families[i].name, "counter", families[i].help);
        for (size_t door = 0; door < PDB_DOOR_COUNT; door++) {
            pdb_exposition_label(metrics, "door", pdb_str_of(pdb_door_names[door]));
            pdb_exposition_int(metrics,
                               *(const atomic_size_t *)((const char *)&counters->doors[door] + families[i].field));
        }
    }
}

static void write_dumps(const struct pdb_counters *counters, struct pdb_exposition *metrics)
{
    pdb_exposition_family(metrics, "accepted_dumps_total", "counter", "Compiler dumps that were stored.");
    pdb_exposition_int(metrics, counters->dumps);
    pdb_exposition_family(metrics, "accepted_graphs_total", "counter", "The graphs in them.");
    pdb_exposition_int(metrics, counters->graphs);
    pdb_exposition_family(metrics, "duplicate_dumps_total", "counter", "Compiler dumps that had been stored before.");
    pdb_exposition_int(metrics, counters->duplicate_dumps);
    pdb_exposition_family(metrics, "failed_dump_streams_total", "counter", "Streams to --bgv-listen that failed.");
    pdb_exposition_int(metrics, counters->failed_dump_streams);
}

/* Zeros too: Prometheus sees no increase in the first value of a series. */
static void write_refusals(const struct pdb_counters *counters, struct pdb_exposition *metrics)
{
    pdb_exposition_family(metrics, "refusals_total", "counter", "Requests, profiles and scrapes that were refused.");
    for (size_t door = 0; door < PDB_DOOR_COUNT; door++) {
        for (size_t cause = PDB_CAUSE_BY_CODE + 1; cause < PDB_CAUSE_COUNT; cause++) {
            pdb_exposition_label(metrics, "door", pdb_str_of(pdb_door_names[door]));
            pdb_exposition_label(metrics, "cause", pdb_str_of(pdb_cause_names[cause]));
            pdb_exposition_int(metrics, counters->doors[door].refused[cause]);
        }
    }
}

static void write_load(const struct pdb_daemon *daemon, struct pdb_exposition *metrics)
{
    write_single(metrics, "open_requests", "Requests that have not been answered yet.", daemon->open_requests);
    write_single(metrics, "pending_bytes", "The bodies of unfinished requests.", daemon->pending_bytes);
    pdb_exposition_family(metrics, "queue_depth", "gauge", "Jobs that wait for a worker.");
    pdb_exposition_label(metrics, "lane", PDB_STR("queries"));
    pdb_exposition_int(metrics, daemon->queries.depth);
    pdb_exposition_label(metrics, "lane", PDB_STR("writes"));
    pdb_exposition_int(metrics, daemon->writes.depth + daemon->committer.depth);

    pdb_exposition_family(metrics, "request_duration_seconds", "histogram", "From a request's start to its answer.");
    for (size_t door = 0; door < PDB_DOOR_COUNT; door++)
        if (door != PDB_DOOR_SCRAPE)
            pdb_exposition_latencies(metrics, "door", pdb_str_of(pdb_door_names[door]), &daemon->latencies[door]);
}

static int64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static struct pdb_error *answer(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    const struct pdb_daemon *daemon = exchange->daemon;
    struct pdb_str log;
    PDB_TRY(pdb_str_format(&exchange->arena, &log, "%s-wal", daemon->config->database));
    struct pdb_out out = {.arena = &exchange->arena, .sink = pdb_exchange_write, .target = exchange};
    struct pdb_exposition metrics = {.out = &out};
    write_process(daemon, &metrics);
    if (!pdb_location_is_cluster(daemon->config->database))
        write_single(&metrics, "database_bytes", "The database's file and its write-ahead log.",
                     size_of(daemon->config->database) + size_of(log.data));
    write_doors(&daemon->counters, &metrics);
    write_dumps(&daemon->counters, &metrics);
    write_refusals(&daemon->counters, &metrics);
    write_load(daemon, &metrics);
    pdb_daemon_expose_services(daemon, &metrics);
    PDB_TRY(pdb_out_flush(&out));
    exchange->response.media_type = "text/plain; version=0.0.4; charset=utf-8";
    exchange->response.status = 200;
    return NULL;
}

const struct pdb_route pdb_metrics_route = {.path = "/metrics", .admit = pdb_routes_admit_get, .answer = answer};
