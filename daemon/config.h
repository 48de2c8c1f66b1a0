/* The daemon's settings: the options of `serve`, each of which is also a key of its configuration file. */
#pragma once

#include "query/request.h"

#define PDB_DEFAULT_LISTEN "127.0.0.1:4040"

struct pdb_serve_options {
    struct pdb_str socket, listen;
    pdb_strs source_roots;
    struct pdb_str config;
    bool check;
};

struct pdb_limits {
    int64_t max_body, max_pending, max_answer, max_query_memory, cache_size; /* Bytes. */
    int64_t max_connections, workers;
    int64_t max_wait, idle_timeout, stop_timeout;
    /* For agents and scrapes. */
    int64_t max_unpacked, max_series, max_label_values, max_labels, max_label_size;
};

extern const struct pdb_option_group pdb_serve_group;  /* struct pdb_serve_options */
extern const struct pdb_option_group pdb_limits_group; /* struct pdb_limits */

struct pdb_config {
    struct pdb_request request; /* The command line, with the file's keys for the options that it does not give. */
    const struct pdb_serve_options *options;
    const struct pdb_limits *limits;
    const char *database; /* The file's key `db`, or NULL. */
};

/** Reads the file of --config, if there is one. The result lives in the request's arena. */
struct pdb_error *pdb_config_load(const struct pdb_request *command_line, struct pdb_config *out);
