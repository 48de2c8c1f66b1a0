/* What a running command can reach. The CLI and the daemon each supply a host, so a command cannot tell them apart. */
#pragma once

#include "base/json.h"
#include "query/request.h"
#include "store/store.h"
#include "store/writer.h"

struct pdb_outcome;

struct pdb_host {
    /** The store, inside one snapshot that lasts for the whole command. The host ends it. */
    struct pdb_error *(*store)(struct pdb_context *context, struct pdb_store **out);
    /** Only for a command that `writes`. */
    struct pdb_error *(*writer)(struct pdb_context *context, struct pdb_writer **out);
    /** A warning or a remark, for standard error. The host escapes it. */
    void (*note)(struct pdb_context *context, struct pdb_str message);
    /** How far long work has come. May be NULL. */
    void (*progress)(struct pdb_context *context, size_t done, size_t total);
    /** True after Ctrl-C, or when the client has left. Any thread may ask. */
    bool (*is_cancelled)(const struct pdb_context *context);
    /** In run_remotely only: sends a request, with its uploads, to the daemon. The answer goes to `out`; its notes and
     * exit status go to this context. */
    struct pdb_error *(*ask_daemon)(struct pdb_context *context, const struct pdb_request *request,
                                    struct pdb_out *out);
    /** In the daemon only, and may be NULL: adds its own state to the answer of `status`, in the request's format. */
    struct pdb_error *(*describe)(struct pdb_context *context, struct pdb_json *json);
    /** May be NULL: hears what an ingest has stored, repaired and refused. */
    void (*ingested)(struct pdb_context *context, const struct pdb_outcome *outcome);
};

enum pdb_exit { PDB_EXIT_DONE, PDB_EXIT_FAILED, PDB_EXIT_USAGE, PDB_EXIT_REGRESSION };

struct pdb_context {
    struct pdb_arena *arena; /* Lasts for the command. */
    const struct pdb_request *request;
    struct pdb_out *out; /* The host flushes it. */
    const struct pdb_host *host;
    void *host_data;
    bool may_read_disk;    /* False in the daemon: a request can never name a file on its machine. */
    pdb_strs source_roots; /* The folders from which the daemon may show source text all the same. */
    enum pdb_exit exit;    /* For a command that gives its answer and yet has not succeeded. */
};

void pdb_note(struct pdb_context *context, const char *format, ...) PDB_PRINTF(2, 3);
/** PDB_CANCELLED if nobody waits for the answer any more. Long loops ask now and then. */
struct pdb_error *pdb_check_cancelled(const struct pdb_context *context);

/** Where the request's paths are looked up. */
static inline struct pdb_origin pdb_context_origin(const struct pdb_context *context)
{
    return (struct pdb_origin){&context->request->uploads, context->may_read_disk};
}
