/* One run of the CLI: the host that it gives a command, and the choice between running it here and asking a daemon. */
#pragma once

#include "base/interner.h"
#include "client/command_line.h"
#include "query/context.h"

/** A context's host_data in the CLI. */
struct pdb_session {
    struct pdb_arena *arena;
    const struct pdb_global_options *globals;
    const char *server; /* The daemon that has the data, or NULL. */
    struct pdb_store *store;
    struct pdb_writer *writer;
    struct pdb_str_interner notes; /* Those that have been printed. */
};

/** Runs the line's command and writes its answer. */
struct pdb_error *pdb_session_run(struct pdb_arena *arena, struct pdb_command_line *line, enum pdb_exit *exit);
/** From --db, the environment or the default. */
struct pdb_error *pdb_session_database(const struct pdb_session *session, const char **path);
/** Waits for the turn to write. If a daemon holds the lock, gives its address and no writer. */
struct pdb_error *pdb_session_wait_for_writer(struct pdb_context *context, const char *database,
                                              struct pdb_writer **writer, struct pdb_str *daemon);
