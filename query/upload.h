/* Files on their way to a daemon, which never reads one from its own disk for a request. */
#pragma once

#include "query/context.h"

/** The files of one request, which are packed in memory. */
#define PDB_MAX_UPLOAD ((size_t)2 << 30)
PDB_NEW_ERROR struct pdb_error *pdb_upload_too_large(void);

/** Reads the files at or below a path, and appends them under the names by which a request finds them again. */
struct pdb_error *pdb_upload_path(struct pdb_arena *arena, struct pdb_origin origin, struct pdb_str path,
                                  pdb_files *uploads);

struct pdb_batch_handler {
    /** The daemon's answer to one batch, valid during the call. */
    struct pdb_error *(*answered)(void *state, struct pdb_str json);
    /** An input that could not be read here, or is too large for the daemon. The others are sent all the same. */
    struct pdb_error *(*unreadable)(void *state, struct pdb_str path, const struct pdb_error *why);
    void *state;
};

/** For the run_remotely of a command whose first argument is PATH...: sends the inputs in order, a few megabytes at a
 * time, each batch with all of the request's options. Shows progress, and can be cancelled between batches. */
struct pdb_error *pdb_upload_in_batches(struct pdb_context *context, const struct pdb_batch_handler *handler);
