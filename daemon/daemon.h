/* The daemon: one libuv loop that only moves bytes, two lanes of workers that parse and run SQL, and the services that
 * feed them. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "daemon/config.h"
#include "daemon/intake/committer.h"
#include "daemon/metrics/counters.h"
#include "daemon/metrics/exposition.h"
#include "daemon/workers.h"
#include "store/writer.h"

/** The loop's thread owns it. Workers may read what is fixed after the start, and the atomic members. */
struct pdb_daemon {
    struct pdb_arena *arena; /* Outlasts the loop, and so may hold its handles. */
    /* A reload replaces it. The old one stays valid, so a job or a service may keep its pointers. */
    _Atomic(const struct pdb_config *) config;
    struct pdb_writer *writer;
    uv_loop_t loop;
    struct pdb_lane queries, writes;
    struct pdb_committer committer;
    _Atomic(void *) *service_states;
    const struct pdb_tokens *tokens; /* NULL if none are asked for. */

    int64_t started;
    pdb_strs addresses;            /* Where it speaks HTTP, as --server takes them. */
    const char *hand_over_address; /* The one for a command line that finds the database locked. */
    size_t reloads;
    bool is_reload_failing;
    bool is_stopping;
    atomic_bool is_out_of_time; /* It is stopping, and waits for queries no longer. */

    atomic_size_t requests, refused; /* Since the start. */
    atomic_size_t open_requests, pending_bytes;
    struct pdb_counters counters;
    struct pdb_latencies latencies[PDB_DOOR_COUNT]; /* Of requests. */
    struct pdb_active_series *active_series;
};

/** Finds what is wrong with a configuration, without changing anything. */
struct pdb_error *pdb_daemon_check(const struct pdb_config *config);
/** Serves until SIGTERM or SIGINT, and then finishes what it has accepted. A second signal ends the process.
 * SIGHUP reloads. */
struct pdb_error *pdb_daemon_run(const struct pdb_config *config, struct pdb_writer *writer);
/** Adds the daemon's state to the open object, or with a NULL json writes it as text. */
void pdb_daemon_describe(const struct pdb_daemon *daemon, struct pdb_json *json, struct pdb_out *out);
/** Lets each service add its families to /metrics. */
void pdb_daemon_expose_services(const struct pdb_daemon *daemon, struct pdb_exposition *metrics);

/** An error for a negative status of libuv, else NULL. */
struct pdb_error *pdb_uv_check(int status);
