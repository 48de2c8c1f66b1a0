/* The events of a recording that make up a profile, and their weights. No other event is ever decoded, so the
 * environment variables and command lines that recordings often hold cannot reach the store. */
#pragma once

#include "store/ingest/jfr/contexts.h"
#include "store/ingest/jfr/frames.h"

/** The sampling settings. A chunk may rely on those of an earlier one. Periods are nanoseconds, and 0 if not stated. */
struct pdb_jfr_settings {
    int64_t jdk_period;
    /* async-profiler's. */
    enum { PDB_JFR_ON_CPU, PDB_JFR_ON_WALL_CLOCK, PDB_JFR_ON_COUNTER } sampler;
    int64_t interval, wall_interval;
    bool has_wall;
};

struct pdb_jfr_events {
    struct pdb_stack_builder stacks;
    struct pdb_jfr_frames frames;
    struct pdb_jfr_contexts contexts;
    struct pdb_jfr_settings settings;
    bool is_async_profiler; /* Of the present chunk. */
    bool has_guessed_period;
    uint32_t used_metrics; /* A bit for each. */
};

struct pdb_error *pdb_jfr_events_start(struct pdb_jfr_events *events, struct pdb_reading *reading);
struct pdb_error *pdb_jfr_events_read(struct pdb_jfr_events *events, struct pdb_jfr_chunk *chunk);
/** Gives the profile its samples, and only the metrics that had events. */
struct pdb_error *pdb_jfr_events_finish(struct pdb_jfr_events *events);
