/* The table of commands. The command line, the HTTP routes, --help and the reference all read the same row, and the
 * daemon runs the very function that the CLI runs. */
#pragma once

#include "query/option.h"

struct pdb_context;

enum pdb_access { PDB_ACCESS_READ, PDB_ACCESS_WRITE, PDB_ACCESS_ADMIN };

/** Headings of the help, in order. */
enum pdb_topic {
    PDB_TOPIC_STORE,
    PDB_TOPIC_REPORT,
    PDB_TOPIC_LISTING,
    PDB_TOPIC_COMPARE,
    PDB_TOPIC_COMPILER,
    PDB_TOPIC_OPERATE,
};

enum pdb_argument_kind {
    PDB_ARGUMENT_TEXT,
    PDB_ARGUMENT_SOURCE, /* A SOURCE, which may be a path. */
    PDB_ARGUMENT_GRAPH,  /* The id of a compiler graph, or PATH:INDEX. */
    PDB_ARGUMENT_PATH,   /* Files to read, which the CLI uploads to a daemon. */
};

/** A positional argument. */
struct pdb_argument {
    const char *name;      /* In the help: "RE". */
    const char *parameter; /* Over HTTP: "re". */
    enum pdb_argument_kind kind;
    bool is_optional;
    bool repeats; /* Takes all that the other arguments leave. */
};
#define PDB_SOURCES_ARGUMENT                                                                  \
    {                                                                                         \
        .name = "SOURCE", .parameter = "source", .kind = PDB_ARGUMENT_SOURCE, .repeats = true \
    }

enum { PDB_MAX_ARGUMENTS = 3, PDB_MAX_GROUPS = 12, PDB_MAX_EXAMPLES = 4 };

struct pdb_command {
    const char *name;  /* "top" or "ir ls". The route is /api/v1/top or /api/v1/ir/ls. */
    const char *route; /* In place of that: "profiles". */
    enum pdb_topic topic;
    const char *summary;     /* One line without a full stop. */
    const char *description; /* Paragraphs for the help and the reference; may be NULL. */
    const char *examples[PDB_MAX_EXAMPLES];
    struct pdb_argument arguments[PDB_MAX_ARGUMENTS];
    const struct pdb_option_group *groups[PDB_MAX_GROUPS];

    /* The values of --format, the default first; ends with NULL. NULL stands for "text" and "json". --json means
     * "json", which is also the default over HTTP if it is listed. Not for a command with a "format" option. */
    const char *const *formats;
    enum pdb_access access;
    bool writes; /* Needs the writer, and POST over HTTP. */

    struct pdb_error *(*run)(struct pdb_context *context);
    /** Optional: what the CLI does when the data is with a daemon, in place of sending the request on as it is. */
    struct pdb_error *(*run_remotely)(struct pdb_context *context);
    /** Optional, for a command with a syntax of its own: turns the words after its name into our spellings. */
    struct pdb_error *(*translate)(struct pdb_arena *arena, const pdb_strs *words, pdb_strs *out);
};

static inline size_t pdb_command_group_count(const struct pdb_command *command)
{
    size_t count = 0;
    while (count < PDB_MAX_GROUPS && command->groups[count])
        count++;
    return count;
}

/** Ends with NULL. daemon/ and client/ add rows of their own. */
extern const struct pdb_command *const pdb_commands[];
