/* The daemon's settings: the options of `serve`, each of which is also a key of its configuration file. */
#pragma once

#include "daemon/log.h"
#include "query/request.h"

#define PDB_DEFAULT_LISTEN "127.0.0.1:4040"

struct pdb_serve_options {
    struct pdb_str socket, listen;
    unsigned socket_mode;
    struct pdb_str token_file, tls_cert, tls_key;
    bool no_auth;
    pdb_strs allowed_hosts;
    pdb_strs source_roots;
    enum pdb_log_format log_format;
    struct pdb_str read_db;
    struct pdb_str config;
    bool check;
};

struct pdb_limits {
    int64_t max_body, max_pending, max_answer, max_query_memory, cache_size; /* Bytes. */
    int64_t max_connections, workers;
    int64_t max_query_time, max_wait, idle_timeout, stop_timeout;
    /* For agents and scrapes. */
    int64_t max_unpacked, max_series, max_label_values, max_labels, max_label_size;
};

extern const struct pdb_option_group pdb_serve_group;  /* struct pdb_serve_options */
extern const struct pdb_option_group pdb_limits_group; /* struct pdb_limits */

struct pdb_config {
    struct pdb_request request; /* The command line, with the file's keys for the options that it does not give. */
    const struct pdb_serve_options *options;
    const struct pdb_limits *limits;
    const char *database;       /* The file's key `db`, or NULL. */
    const char *named_database; /* That key, even after `database` has been chosen otherwise. */
    const struct pdb_request *command_line;
    bool is_reloadable;                /* Otherwise SIGHUP stops the daemon. */
    const struct pdb_viewing *viewing; /* NULL unless it only shows, and has no writer. */
};

/** Reads the file of --config, if there is one. The result lives in the request's arena. */
struct pdb_error *pdb_config_load(const struct pdb_request *command_line, struct pdb_config *out);
/** Reads the file again, into this arena. Settings that need a restart keep their old values; `deferred` gets the names
 * of those that the file has changed. */
struct pdb_error *pdb_config_reload(struct pdb_arena *arena, const struct pdb_config *old, struct pdb_config *out,
                                    pdb_strs *deferred);
bool pdb_config_equal(const struct pdb_config *a, const struct pdb_config *b);
