/* The scraper's state, which its files share. It belongs to the loop's thread. `status` reads it from a worker, so the
 * list of followers and all health change only under the mutex. */
#pragma once

#include <pthread.h>

#include "daemon/intake/intake.h"
#include "daemon/outbound/http_caller.h"
#include "daemon/scrape/targets.h"
#include "daemon/services/duties.h"

struct pdb_feed_health {
    size_t scrapes, failures, restarts;
    bool is_up;
    int64_t last_scrape, last_duration;
    struct pdb_error *last_error; /* It stays after a recovery. */
    int64_t last_error_time;
};

/** An answer, as it came. */
struct pdb_scraped {
    struct pdb_arena arena;
    struct pdb_str bytes;
    int64_t time; /* When it was asked for; 0 for no answer. */
};

/** One profile of one target. Its scrapes never overlap. */
struct pdb_feed {
    struct pdb_job job; /* First, so that a job is its feed. */
    struct pdb_follower *follower;
    const struct pdb_pprof_page *page;
    uv_timer_t timer;
    enum { PDB_FEED_IDLE, PDB_FEED_FETCHING, PDB_FEED_STORING, PDB_FEED_SYNCING } state;
    bool is_overdue;
    struct pdb_feed_health health;

    /* The scrape in hand. A worker has these while it stores or syncs. */
    int64_t started;        /* Monotonic. */
    struct pdb_arena arena; /* Of the call. */
    struct pdb_http_call call;
    struct pdb_out body;
    struct pdb_scraped answer;
    struct pdb_scraped baseline; /* The last answer of a cumulative page that was stored. */
    uint64_t tenure;             /* Of the target's duty, when the last scrape fell due. */
    struct pdb_intake intake;
    bool has_restarted;
    struct pdb_error *error;
};

/** Scrapes one target. It frees itself once it has been retired and its timers and jobs have ended. */
struct pdb_follower {
    struct pdb_arena arena;
    struct pdb_scraper *scraper;
    struct pdb_target target;
    struct pdb_str duty; /* What identifies the target. */
    struct pdb_feed *feeds;
    size_t feed_count;
    size_t references;
    bool is_retired;
};

struct pdb_scraper {
    struct pdb_daemon *daemon;
    const struct pdb_scrape_options *options;
    struct pdb_http_caller *caller;
    struct pdb_duties *duties;

    pthread_mutex_t mutex;
    PDB_VEC(struct pdb_follower *) followers; /* In the order of pdb_target_compare. */
    struct pdb_error *file_error;             /* Why the file of targets is not in force. */
};

/** Its first scrapes are spread over the interval, in the turn-th of `turns` places. */
struct pdb_error *pdb_follower_start(struct pdb_scraper *scraper, const struct pdb_target *target, size_t turn,
                                     size_t turns, struct pdb_follower **out);
/** Its scrapes keep their places within the interval, and their baselines. */
void pdb_follower_set_interval(struct pdb_follower *follower, int64_t interval);
/** Drops the answers that are on their way, and stores those that have arrived. */
void pdb_follower_retire(struct pdb_follower *follower);

/** On a worker: reads the feed's answer, subtracts its baseline, and hands the result to the writer. */
struct pdb_error *pdb_feed_put(struct pdb_feed *feed);

void pdb_scraper_describe(struct pdb_scraper *scraper, struct pdb_json *json, struct pdb_out *out);
void pdb_scraper_expose(const struct pdb_scraper *scraper, struct pdb_exposition *metrics);
