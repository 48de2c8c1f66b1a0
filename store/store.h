/* Reading the database. A store is one read-only connection with a bounded cache, for one thread at a time. */
#pragma once

#include "base/time.h"
#include "schema/profile.h"

struct pdb_store;

/** Takes a file or a cluster's URL. Never creates a database. Refuses, untouched, one that is not ours or is newer than
 * this program. */
struct pdb_error *pdb_store_open(const char *location, struct pdb_store **out);
/** The same, but of a cluster's hosts it prefers a standby, which may lag behind. */
struct pdb_error *pdb_store_open_replica(const char *location, struct pdb_store **out);
void pdb_store_close(struct pdb_store *store);
/** Bytes of catalogs to keep in memory. The one in use stays whatever its size. */
void pdb_store_set_cache_size(struct pdb_store *store, size_t size);

/** Everything below runs between these two, and sees one state of the database. */
struct pdb_error *pdb_store_begin(struct pdb_store *store);
void pdb_store_end(struct pdb_store *store);

struct pdb_series {
    int64_t id;
    struct pdb_labels labels;
};
typedef PDB_VEC(struct pdb_series) pdb_series_list;

/** Every series, in order of id. */
struct pdb_error *pdb_store_series(struct pdb_store *store, struct pdb_arena *arena, pdb_series_list *out);

/** One block of samples: a profile, or a rollup of several that share a series, a space and a header. */
struct pdb_part {
    int64_t id; /* Of the profile, or of the rollup. */
    bool is_rollup;
    int64_t series, space;
    const struct pdb_header *header; /* Within one listing, parts with the same stored header share the pointer. */
    int64_t profiles;
    int64_t first_time, last_time; /* The starts of its first and last profile. */
    pdb_sum duration;
    pdb_sum work;            /* 0 unless every profile has one. */
    uint64_t order;          /* Of its first profile's content: breaks ties in time whatever the order of ingest. */
    int64_t width;           /* Of a rollup's bucket of time. */
    pdb_strs omitted_labels; /* The keys of the sample labels that a rollup leaves out, sorted. */
};
typedef PDB_VEC(struct pdb_part) pdb_parts;

struct pdb_part_filter {
    const int64_t *series; /* Ids, rising. */
    size_t series_count;
    struct pdb_range range; /* Of profiles' starts. */
    bool by_function;       /* Rollups may be outlines, which have no lines or addresses. */
    bool allow_rollups;
    int64_t step; /* Unless it is 0, no rollup may reach across a multiple of it. */
    /* The sample labels that the parts must hold, as a rollup may omit some. */
    bool needs_all_labels;
    pdb_strs needed_labels;
};

/** Appends parts that hold each matching profile exactly once, in no order. They and their headers live in arena. */
struct pdb_error *pdb_store_parts(struct pdb_store *store, struct pdb_arena *arena,
                                  const struct pdb_part_filter *filter, pdb_parts *parts);
/** One profile by id; PDB_NOT_FOUND if there is none. */
struct pdb_error *pdb_store_profile(struct pdb_store *store, struct pdb_arena *arena, int64_t id, struct pdb_part *out);
/** For each metric of a profile, the sum of its absolute values. Reads no samples. */
struct pdb_error *pdb_store_totals(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *profile,
                                   pdb_sum **out);

/** A space's catalog, which repeats no entry. It is valid until the next call of this function or pdb_store_end. */
struct pdb_error *pdb_store_catalog(struct pdb_store *store, int64_t space, const struct pdb_catalog **out);
/** Replaces *samples, reusing its memory, with a part's. Ids are those of its space, whose catalog must be the one
 * last asked for, and have been checked against it. Each row holds the given metrics of the header, in that order;
 * NULL stands for all of them. */
struct pdb_error *pdb_store_samples(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *part,
                                    const size_t *metrics, size_t metric_count, struct pdb_samples *samples);
/** These say that a part's samples or totals will soon be read, so that a cluster can send many at once. Call them for
 * all the parts of a loop, in its order. */
void pdb_store_expect_samples(struct pdb_store *store, const struct pdb_part *part);
void pdb_store_expect_totals(struct pdb_store *store, const struct pdb_part *profile);
/** A profile's summaries, with scope ids of its space. */
struct pdb_error *pdb_store_summaries(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_part *profile,
                                      pdb_summaries *out);
