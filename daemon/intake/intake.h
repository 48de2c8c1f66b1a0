/* From profiles that an agent sent, or that were scraped, to durable stored ones: the limits on labels and series, the
 * writer, and the counters. For worker threads. */
#pragma once

#include "daemon/daemon.h"
#include "store/ingest/entry.h"

/** The profiles of one request or scrape, which are stored together or not at all. Start it as {.daemon, .door}. */
struct pdb_intake {
    struct pdb_daemon *daemon;
    enum pdb_door door;
    enum pdb_cause cause; /* Of the last error, for pdb_count_refusal, which is the caller's to call. */

    struct pdb_arena arena;            /* For readings that must outlast their worker's job. */
    PDB_VEC(struct pdb_entry) entries; /* In the readings' arena. */
    size_t stored, duplicates;
    struct pdb_receipt receipt;
};

/** For refusing early, before labels are sorted. */
struct pdb_error *pdb_intake_check_label_count(const struct pdb_intake *intake, size_t count);
/** Makes the reading's entry and holds it to the limits. Labels of spans and traces move from the statement to the
 * samples. Counts the reading's warnings as repairs, and empties them. All readings must share one arena. */
struct pdb_error *pdb_intake_add(struct pdb_intake *intake, struct pdb_reading *reading,
                                 const struct pdb_statement *statement);
/** Hands the entries to the writer. The readings' arena may go after this. */
struct pdb_error *pdb_intake_put(struct pdb_intake *intake);
/** Returns once they are durable, and counts them. */
struct pdb_error *pdb_intake_sync(struct pdb_intake *intake);
/** Empties its arena, and forgets entries that were not put. */
void pdb_intake_release(struct pdb_intake *intake);
