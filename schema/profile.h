/* The model. Every reader fills a profile, the store keeps it, and a query merges many into one. */
#pragma once

#include "schema/catalog.h"
#include "schema/summary.h"

struct pdb_metric {
    struct pdb_str kind; /* "process_cpu", "wall", "memory", "mutex"... */
    struct pdb_str name, unit;
    int exponent;      /* A value v stands for v x 10^exponent units. From -PDB_MAX_EXPONENT to 0. */
    bool is_level;     /* Heap in use does not add up over time, as a flow such as CPU time does. */
    bool has_negative; /* Some value is below 0. */
};

/** What seldom changes from one profile of a process to the next, and so is stored once. It holds no catalog ids. */
struct pdb_header {
    PDB_VEC(struct pdb_metric) metrics;
    struct pdb_str default_metric; /* The name as the file states it. If empty or unknown, the last is the default. */
    struct pdb_str period_type, period_unit;
    int64_t period;
    bool time_is_guessed; /* Nobody stated the time: it is that of the file or of its arrival, and reports omit it. */
    struct pdb_str drop_frames, keep_frames, doc_url;
    pdb_strs comments;
    PDB_VEC(struct pdb_labels) roster;    /* The label set of every thread or rank, idle ones too; may be empty. */
    PDB_VEC(struct pdb_mapping) mappings; /* At this profile's own addresses, the main program first. */
    pdb_strs label_keys;                  /* Of its samples and roster, sorted. */
};

struct pdb_sample {
    pdb_id scope, label_set;
};

/** Own values: what was measured at a scope itself. Inclusive values are always computed. */
struct pdb_samples {
    PDB_VEC(struct pdb_sample) keys;
    PDB_VEC(pdb_sum) values; /* A row of `width` for each key. */
    size_t width;            /* The number of metrics. */
};

/** Source text that came with a profile. */
struct pdb_source_file {
    struct pdb_str path, text;
};

struct pdb_profile {
    struct pdb_arena *arena; /* Owns all of it. */
    struct pdb_header header;
    int64_t time, duration; /* Nanoseconds; 0 if unknown. */
    int64_t work;           /* The number of operations that it covers; 0 if unknown. */
    struct pdb_catalog catalog;
    struct pdb_samples samples; /* Keys may repeat. */
    pdb_summaries summaries;
    PDB_VEC(struct pdb_source_file) sources;
};

struct pdb_error *pdb_profile_new(struct pdb_arena *arena, struct pdb_profile **out);
/** Add every metric before the first sample. Borrows the strings, and tells a level from a flow by kind and name. */
struct pdb_error *pdb_profile_add_metric(struct pdb_profile *profile, struct pdb_str kind, struct pdb_str name,
                                         struct pdb_str unit);
/** Appends a sample. *values is its row of zeros, valid until the next append. */
struct pdb_error *pdb_profile_add_sample(struct pdb_profile *profile, pdb_id scope, pdb_id label_set, pdb_sum **values);
/** Derives the header's mappings, label_keys and has_negative from the content. Call it once the profile is whole. */
struct pdb_error *pdb_profile_finish(struct pdb_profile *profile);

/** Copies the strings too. */
struct pdb_error *pdb_header_copy(struct pdb_arena *arena, const struct pdb_header *header, struct pdb_header *out);
/** "KIND:NAME", as --metric takes it. */
struct pdb_error *pdb_metric_full_name(struct pdb_arena *arena, const struct pdb_metric *metric, struct pdb_str *out);
/** The index of the default metric. There must be at least one. */
size_t pdb_header_default_metric(const struct pdb_header *header);
/** The exponent at which integers keep 12 digits of this total, for a metric whose values have fractions. */
int pdb_metric_exponent_for(double total);

static inline pdb_sum *pdb_samples_row(const struct pdb_samples *samples, size_t index)
{
    return samples->values.items + index * samples->width;
}

/** As pdb_profile_add_sample, for samples that stand alone. */
struct pdb_error *pdb_samples_append(struct pdb_arena *arena, struct pdb_samples *samples, struct pdb_sample key,
                                     pdb_sum **values);

/** For removing samples in one pass: moves each one that stays down to `*kept`. End with pdb_samples_truncate. */
static inline void pdb_samples_keep(struct pdb_samples *samples, size_t index, size_t *kept)
{
    if (index != *kept) {
        samples->keys.items[*kept] = samples->keys.items[index];
        memcpy(pdb_samples_row(samples, *kept), pdb_samples_row(samples, index), samples->width * sizeof(pdb_sum));
    }
    ++*kept;
}

static inline void pdb_samples_truncate(struct pdb_samples *samples, size_t count)
{
    samples->keys.len = count;
    samples->values.len = count * samples->width;
}

static inline bool pdb_samples_is_zero(const struct pdb_samples *samples, size_t index)
{
    for (size_t column = 0; column < samples->width; column++)
        if (pdb_samples_row(samples, index)[column])
            return false;
    return true;
}
