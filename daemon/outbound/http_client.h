/* The HTTP client, on libcurl. It speaks HTTP and HTTPS only, and takes no proxy to a Unix socket or a loopback host.
 * $PROFDB_CA_FILE names further certificate authorities. */
#pragma once

#include "base/out.h"

#define PDB_LIBCURL_FILE "libcurl.so.4"
#define PDB_LIBCURL_PACKAGE "libcurl4"

struct pdb_http_call {
    const char *url;
    const char *socket;       /* A Unix socket to use in place of the URL's host; may be NULL. */
    struct pdb_str token;     /* May be empty. */
    const char *content_type; /* Makes it a POST of `body`. */
    struct pdb_str body;
    bool follows_redirects;
    int64_t patience;   /* How long the other side may stay silent; 0 for no limit. */
    int64_t timeout;    /* For the whole call; 0 for none. */
    const char *advice; /* Ends the message if nobody listens; may be NULL. */

    /** Receives the answer's body, and may ask for its status and headers. NULL drops it. */
    struct pdb_error *(*receive)(struct pdb_http_call *call, struct pdb_str bytes);
    /** For a call on the loop: takes over what pdb_http_perform would have returned. */
    void (*done)(struct pdb_http_call *call, struct pdb_error *err);
    void *state;

    /* Set by pdb_http_prepare. */
    void *handle;
    char *detail;
    struct pdb_error *receive_error;
};

/** Fails with PDB_UNAVAILABLE unless a whole answer arrives, of whatever status. Its status and headers last as long as
 * the arena. */
struct pdb_error *pdb_http_perform(struct pdb_arena *arena, struct pdb_http_call *call);
long pdb_http_status(const struct pdb_http_call *call);
/** Empty if the answer has none. Valid until the next header is asked for. */
struct pdb_str pdb_http_header(const struct pdb_http_call *call, const char *name);

/* The two ends of pdb_http_perform, for a caller that drives libcurl's handle itself, and has a CURLcode afterwards. */
struct pdb_error *pdb_http_prepare(struct pdb_arena *arena, struct pdb_http_call *call);
struct pdb_error *pdb_http_conclude(struct pdb_http_call *call, int code);
struct pdb_http_call *pdb_http_call_of(void *handle);

bool pdb_is_http_url(struct pdb_str text);
/** The body of a successful GET. */
struct pdb_error *pdb_http_download(struct pdb_arena *arena, const char *url, struct pdb_str *body);
