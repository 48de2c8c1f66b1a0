/* Finds the text of the source files that a profile or a compiler graph names. It looks, in this order, at the text
 * that came with the profile, the stored sources whose selector fits, the files of the user's machine, and the daemon's
 * source roots. The command must take pdb_node_group or pdb_source_path_group. */
#pragma once

#include "query/context.h"
#include "query/listing/text.h"

struct pdb_finder;

/** Whose source is wanted. */
struct pdb_source_owner {
    struct pdb_labels labels;            /* Of its series; none for a file. */
    int64_t profile;                     /* The id of a stored profile, or 0. */
    const struct pdb_source_file *files; /* What came with a profile that is not stored. */
    size_t file_count;
};

struct pdb_wanted_source {
    struct pdb_str name; /* As the profile has it, untrimmed. */
    int64_t last_line;   /* The last line that is known to exist, or 0. It rules out namesakes that are too short. */
};

typedef struct pdb_error *pdb_source_report(struct pdb_context *context, struct pdb_finder *finder,
                                            const void *argument);

/** The `run` of a command that shows source calls this with its report, which is given the argument. */
struct pdb_error *pdb_finder_run(struct pdb_context *context, pdb_source_report *report, const void *argument);
/** The `run_remotely` of such a command: asks the daemon which files it lacks, and sends those along. */
struct pdb_error *pdb_finder_run_remotely(struct pdb_context *context);

/** A file that cannot be shown is no error: its text has a `problem`, and a note says what to do. */
struct pdb_error *pdb_finder_find(struct pdb_finder *finder, const struct pdb_source_owner *owner,
                                  struct pdb_wanted_source wanted, const struct pdb_source_text **out);
/** The same among the profile's own and the stored sources only; NULL if it is not there. */
struct pdb_error *pdb_finder_find_kept(struct pdb_finder *finder, const struct pdb_source_owner *owner,
                                       struct pdb_wanted_source wanted, const struct pdb_source_text **out);
/** A hash of the stored sets that match a series. Series with the same hash have the same stored source. */
struct pdb_error *pdb_finder_hash_sets(struct pdb_finder *finder, struct pdb_labels labels, uint64_t *out);
