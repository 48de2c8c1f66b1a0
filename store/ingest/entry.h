/* From a reading to what the writer stores: its labels, its time and its identity. */
#pragma once

#include "base/time.h"
#include "store/ingest/format.h"
#include "store/writer.h"

/** Not stored: it names the kind of the profile's metrics. */
#define PDB_KIND_LABEL "__name__"

/** What the sender says about an input. */
struct pdb_statement {
    struct pdb_labels labels; /* Each key once. */
    bool has_time;
    int64_t time;
    int64_t work;
    int64_t arrival;         /* The time of an input that has no other. */
    struct pdb_str identity; /* What else must be equal, beside content, labels and time, to make it a duplicate. */
    bool may_repeat;         /* It is never a duplicate. */
};

/** A short identity that stands for these pieces. */
struct pdb_error *pdb_entry_identity(struct pdb_arena *arena, const struct pdb_str *pieces, size_t count,
                                     struct pdb_str *out);
/** False for a time in or before 1970: its sender meant none, or used another unit. */
static inline bool pdb_time_is_plausible(int64_t time)
{
    return time >= 365 * PDB_DAY;
}
/** The time of an input that holds none. */
int64_t pdb_statement_time(const struct pdb_statement *statement, const struct pdb_file *file);

/** Applies the statement to the reading's profile. The entry lives in the reading's arena. Errors name the input. */
struct pdb_error *pdb_entry_make(struct pdb_reading *reading, const struct pdb_statement *statement,
                                 struct pdb_entry *out);
/** The statement's labels without the kind, and with a service_name: by default, the stem of the input's name. */
struct pdb_error *pdb_entry_labels(const struct pdb_reading *reading, const struct pdb_statement *statement,
                                   struct pdb_labels *out);
