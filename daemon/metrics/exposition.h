/* Streams Prometheus's text format: begin a family, then write each of its samples as labels and a value.
 *
 *     pdb_exposition_family(metrics, "queue_depth", "gauge", "Jobs that wait for a worker.");
 *     pdb_exposition_label(metrics, "lane", PDB_STR("writes"));
 *     pdb_exposition_int(metrics, depth);
 */
#pragma once

#include "base/out.h"
#include "base/sum.h"

/** Start it as {.out = out}. */
struct pdb_exposition {
    struct pdb_out *out;
    const char *family;
    const char *suffix; /* Of the names of a histogram's samples. */
    bool has_labels;    /* The present sample has begun. */
};

/** The name gets the prefix "profdb_". A family may be written only once. */
void pdb_exposition_family(struct pdb_exposition *metrics, const char *name, const char *type, const char *help);
/** The value may hold any bytes. */
void pdb_exposition_label(struct pdb_exposition *metrics, const char *name, struct pdb_str value);
/* Each of these ends a sample. */
void pdb_exposition_int(struct pdb_exposition *metrics, pdb_sum value);
void pdb_exposition_seconds(struct pdb_exposition *metrics, pdb_sum nanoseconds);
void pdb_exposition_double(struct pdb_exposition *metrics, double value);

enum { PDB_LATENCY_BUCKETS = 11 };

/** A histogram of durations. It starts as {0}. */
struct pdb_latencies {
    uint64_t counts[PDB_LATENCY_BUCKETS]; /* The last bucket has no bound. */
    pdb_sum total;
};

void pdb_latencies_add(struct pdb_latencies *latencies, int64_t duration);
/** All the samples of a histogram that has one label. */
void pdb_exposition_latencies(struct pdb_exposition *metrics, const char *label, struct pdb_str value,
                              const struct pdb_latencies *latencies);
