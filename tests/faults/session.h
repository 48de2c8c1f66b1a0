/* Runs commands inside the test program. Like a daemon, a session keeps its writer and its reader from one to the
 * next. */
#pragma once

#include "query/context.h"

/** Start it as {.path}. */
struct pdb_test_session {
    const char *path;
    bool seals; /* Each profile seals the space before it. */
    struct pdb_writer *writer;
    struct pdb_store *store;
    bool is_reading;
};

/** What a command said. It needs no memory, so it can be filled while there is none. */
struct pdb_answer {
    enum pdb_code code; /* Of an error. A command can also fail without one, and say why in its notes or output. */
    bool has_failed;
    char complaint[512]; /* The error, or else the last note or the output. */
    size_t length;
    char output[128 << 10];
};

/** Words are separated by spaces. All that follows a "--" is one word. */
const struct pdb_request *pdb_test_request(struct pdb_arena *arena, const char *line);
/** Valid until the next call. */
const struct pdb_answer *pdb_test_session_run(struct pdb_test_session *session, const struct pdb_request *request);
/** The output of a command that must succeed. */
struct pdb_error *pdb_test_session_ask(struct pdb_test_session *session, struct pdb_arena *arena, const char *line,
                                       struct pdb_str *out);
/** Opens the writer and the reader, unless they are open. */
struct pdb_error *pdb_test_session_open(struct pdb_test_session *session);
void pdb_test_session_close(struct pdb_test_session *session);

/** Verifies the database, and describes each profile, compiler graph, set of sources and binary in it by a line,
 * sorted. A database that is missing has none. */
struct pdb_error *pdb_test_inventory(const char *path, struct pdb_arena *arena, pdb_strs *out);
