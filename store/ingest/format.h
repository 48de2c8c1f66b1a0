/* The table of input formats. A reader turns bytes into the model, and never touches the database. */
#pragma once

#include "schema/profile.h"
#include "store/ingest/allowance.h"
#include "store/ingest/input.h"

/** What a Pyroscope agent says beside its payload. Its uploads are read as Pyroscope's viewers expect them. */
struct pdb_agent_terms {
    int64_t period;            /* Of a sample of Java Flight Recorder, in nanoseconds. */
    bool is_dotnet;            /* Its functions may lack ids. */
    struct pdb_str jfr_labels; /* A LabelsSnapshot message; may be empty. */
    struct pdb_str jfr_event;  /* Set by the reader: what async-profiler sampled. */
};

/** One input on its way to a profile. Everything lives in the arena, which has a limit. */
struct pdb_reading {
    struct pdb_arena *arena;
    struct pdb_input input; /* pdb_read unpacks gzip, and for a text format gives UTF-8 without a byte order mark. */
    int columns;            /* Of folded text: 1 or 2 counts on each line; 0 to detect. */
    struct pdb_agent_terms *agent; /* NULL unless an agent sent it. */

    const struct pdb_format *format; /* NULL to detect it. */
    struct pdb_profile *profile;     /* Empty when the reader starts. It may borrow from the input. */
    struct pdb_allowance allowance;  /* Set for the reader. */
    pdb_strs warnings;               /* What was skipped or repaired. */
    bool is_foreign;                 /* After an error: the input is in no known format, rather than damaged. */
};

/** How sure a format is that an input is its own. The surest reads it. */
enum pdb_likeness { PDB_UNLIKE, PDB_POSSIBLE, PDB_LIKELY, PDB_CERTAIN };

struct pdb_format {
    const char *name; /* For --format. The forms of one format may share it. */
    bool is_text;
    bool is_refused; /* Its reader only says how to convert it. */
    /** For a folder format: the members, any of which makes a folder one input. Ends with NULL. */
    const char *const *marker_files;
    /** For a folder format: false for a member that need not be read, uploaded or hashed. NULL takes all. */
    bool (*wants_member)(struct pdb_str name);
    /** A quick look. A format also claims relatives that it cannot read, so that it can refuse them by name. */
    enum pdb_likeness (*detect)(const struct pdb_input *input);
    /** Errors need not name the input. NULL for a format that holds no profile. */
    struct pdb_error *(*read)(struct pdb_reading *reading);
};

/** Ends with NULL. */
extern const struct pdb_format *const pdb_formats[];
/** The values of --format. Ends with NULL. */
extern const char *const pdb_format_names[];
/** The format of this name. An unknown one is PDB_USAGE, with the choices. */
struct pdb_error *pdb_format_find(struct pdb_arena *arena, struct pdb_str name, const struct pdb_format **out);

/** Sets the input. A large file whose start shows that it holds no profile is read no further. Errors name it. */
struct pdb_error *pdb_reading_open(struct pdb_reading *reading, struct pdb_origin origin,
                                   const struct pdb_found *found);
/** Unpacks, detects and reads; the profile is then finished, and NULL if the format holds none. Errors name the input.
 */
struct pdb_error *pdb_read(struct pdb_reading *reading);
struct pdb_error *pdb_reading_warn(struct pdb_reading *reading, const char *format, ...) PDB_PRINTF(2, 3);

/** The memory that reading one input may take: the limit for its arena. */
#define PDB_MAX_READING_MEMORY ((size_t)2 << 30)
