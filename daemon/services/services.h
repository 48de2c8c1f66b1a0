/* A service is whatever brings work to the daemon: a listener, or a timer. To add one, list it in PDB_SERVICES, and
 * its options in PDB_SERVE_GROUPS; they are then also keys of the configuration file. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/scrape/targets.h"
#include "query/retention/policy.h"

struct pdb_service {
    /** Optional: finds what is wrong with its options, and changes nothing. With --check it reads its files too. */
    struct pdb_error *(*check)(const struct pdb_config *config);
    /** Leaves *state NULL if there is nothing to stop; otherwise it is stopped even if this fails. */
    struct pdb_error *(*start)(struct pdb_daemon *daemon, void **state);
    /** Takes no new work, and closes its handles once what it has accepted is done. The loop ends when all have. */
    void (*stop)(void *state);

    /* These are optional, and are not called for a NULL state. */
    /** After SIGHUP, on the loop's thread: takes up daemon->config, which has passed `check` and may be as it was, and
     * reads its files again. If it fails, it goes on as before. A service that has this and a NULL state is started
     * again instead. The options of one that lacks it belong in config.c's list of fixed settings. */
    struct pdb_error *(*reload)(void *state);
    /** Adds its families to /metrics, on the loop's thread. */
    void (*expose)(void *state, struct pdb_exposition *metrics);
    /** Adds its part of `status`, as pdb_daemon_describe does, on a worker's thread. */
    void (*describe)(void *state, struct pdb_json *json, struct pdb_out *out);
};

extern const struct pdb_service pdb_http_service, pdb_bgv_service, pdb_scrape_service, pdb_watch_service,
    pdb_retention_service, pdb_trim_service;
extern const struct pdb_option_group pdb_bgv_listener_group, pdb_watch_group, pdb_retention_group;

#define PDB_SERVICES                                                                                      \
    &pdb_http_service, &pdb_bgv_service, &pdb_scrape_service, &pdb_watch_service, &pdb_retention_service, \
        &pdb_trim_service
#define PDB_SERVE_GROUPS                                                                               \
    &pdb_serve_group, &pdb_limits_group, &pdb_bgv_listener_group, &pdb_scrape_group, &pdb_watch_group, \
        &pdb_policy_group, &pdb_retention_group
