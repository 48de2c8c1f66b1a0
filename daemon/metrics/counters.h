/* What the daemon has accepted, repaired and refused since its start, by the door at which it came. Any thread may
 * count and read. */
#pragma once

#include <stdatomic.h>

#include "base/str.h"

enum pdb_door {
    PDB_DOOR_OTHER,
    PDB_DOOR_API,
    PDB_DOOR_INGEST,
    PDB_DOOR_PUSH,
    PDB_DOOR_OTLP,
    PDB_DOOR_VIEWERS,
    PDB_DOOR_SCRAPE,
    PDB_DOOR_COUNT,
};

enum pdb_cause {
    PDB_CAUSE_BY_CODE, /* Never counted: it stands for the cause that fits the error's code. */
    PDB_CAUSE_INVALID,
    PDB_CAUSE_MALFORMED,
    PDB_CAUSE_CUT_SHORT,
    PDB_CAUSE_TOO_LARGE,
    PDB_CAUSE_TOO_MANY_SERIES,
    PDB_CAUSE_OVERLOADED,
    PDB_CAUSE_DENIED,
    PDB_CAUSE_NOT_FOUND,
    PDB_CAUSE_UNSUPPORTED,
    PDB_CAUSE_CANCELLED,
    PDB_CAUSE_UNAVAILABLE,
    PDB_CAUSE_INTERNAL,
    PDB_CAUSE_COUNT,
};

extern const char *const pdb_door_names[PDB_DOOR_COUNT];
extern const char *const pdb_cause_names[PDB_CAUSE_COUNT];

struct pdb_counters {
    struct pdb_door_counters {
        atomic_size_t accepted, duplicates;     /* Profiles, once they are durable. */
        atomic_size_t repaired;                 /* Things that were skipped or mended in them. */
        atomic_size_t refused[PDB_CAUSE_COUNT]; /* Requests, scrapes, or profiles of a request that was partly good. */
    } doors[PDB_DOOR_COUNT];
    atomic_size_t dumps, duplicate_dumps, graphs, failed_dump_streams; /* Of compilers. */

    /* Each cause has a share of the log, so that a flood of one does not hide another. Repairs take the first. */
    struct pdb_log_share {
        atomic_int_fast64_t period;
        atomic_size_t lines, left_out;
    } log_shares[PDB_CAUSE_COUNT];
};

/* Both also log, at a bounded rate. The subject says whose it was: a route and a service, or a target. */
void pdb_count_refusal(struct pdb_counters *counters, enum pdb_door door, enum pdb_cause cause, struct pdb_str subject,
                       const struct pdb_error *err);
void pdb_count_repair(struct pdb_counters *counters, enum pdb_door door, struct pdb_str subject, struct pdb_str what);
void pdb_count_dump(struct pdb_counters *counters, int64_t graphs, bool is_duplicate);
