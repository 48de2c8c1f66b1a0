/* A baseline is kept as the gzipped answer and read again at each scrape: its model is many times larger, and would be
 * held for every cumulative profile of every target. */
#include "daemon/scrape/scraper.h"
#include "store/ingest/decode/gzip.h"
#include "store/ingest/increment.h"

static struct pdb_error *read_answer(const struct pdb_daemon *daemon, const struct pdb_scraped *answer,
                                     struct pdb_reading *reading)
{
    struct pdb_str *bytes = &reading->input.file.bytes;
    *bytes = answer->bytes;
    if (pdb_is_gzip(*bytes))
        PDB_TRY(pdb_gunzip(reading->arena, *bytes, (size_t)daemon->config->limits->max_unpacked, bytes));
    PDB_TRY(pdb_format_find(reading->arena, PDB_STR("pprof"), &reading->format));
    PDB_TRY(pdb_error_wrap(pdb_read(reading), "cannot read the answer as pprof"));
    if (!reading->profile->time)
        reading->profile->time = answer->time;
    return NULL;
}

static struct pdb_error *subtract_baseline(struct pdb_feed *feed, struct pdb_profile *profile)
{
    struct pdb_reading baseline = {.arena = profile->arena};
    if (feed->baseline.time)
        PDB_TRY(read_answer(feed->intake.daemon, &feed->baseline, &baseline));
    bool *is_cumulative;
    PDB_TRY(PDB_NEW(profile->arena, profile->header.metrics.len, &is_cumulative));
    for (size_t i = 0; i < profile->header.metrics.len; i++)
        is_cumulative[i] = !profile->header.metrics.items[i].is_level;
    return pdb_profile_increment(profile, baseline.profile, is_cumulative, &feed->has_restarted);
}

static struct pdb_error *make_statement(struct pdb_arena *arena, const struct pdb_feed *feed, struct pdb_statement *out)
{
    struct pdb_labels own = feed->follower->target.labels;
    struct pdb_label *labels;
    PDB_TRY(PDB_NEW(arena, own.len + 1, &labels));
    memcpy(labels, own.items, own.len * sizeof *labels);
    labels[own.len] = (struct pdb_label){.key = PDB_STR(PDB_KIND_LABEL), .text = pdb_str_of(feed->page->kind)};
    *out = (struct pdb_statement){.labels = pdb_labels_sort(labels, own.len + 1)};
    return NULL;
}

struct pdb_error *pdb_feed_put(struct pdb_feed *feed)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = PDB_MAX_READING_MEMORY};
    struct pdb_reading reading = {.arena = &arena};
    PDB_TRY(read_answer(feed->intake.daemon, &feed->answer, &reading));
    if (feed->page->is_cumulative)
        PDB_TRY(subtract_baseline(feed, reading.profile));
    if (reading.profile->header.metrics.len == 0)
        return NULL;

    struct pdb_statement statement;
    PDB_TRY(make_statement(&arena, feed, &statement));
    PDB_TRY(pdb_intake_add(&feed->intake, &reading, &statement));
    return pdb_intake_put(&feed->intake);
}
