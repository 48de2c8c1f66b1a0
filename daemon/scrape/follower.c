/* The round of a feed: its timer fires, the loop fetches, a worker reads and puts, and a worker waits for the commit.
 * The baseline moves on only after that, so the next increment covers whatever a failed scrape has missed. Where that
 * could count something twice, the baseline is dropped instead. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/scrape/scraper.h"
#include "store/ingest/decode/text.h"
#include "store/location.h"

#define DEFAULT_GRACE (3 * PDB_SECOND)

enum { MAX_QUOTED = 200, MAX_SUBJECT = 256, SHARING_PAUSE_MS = 10 };

static void drop_reference(struct pdb_follower *follower)
{
    if (--follower->references > 0)
        return;
    for (size_t i = 0; i < follower->feed_count; i++) {
        pdb_arena_release(&follower->feeds[i].baseline.arena);
        pdb_error_free(follower->feeds[i].health.last_error);
    }
    pdb_arena_release(&follower->arena);
    free(follower);
}

static void count_outcome(const struct pdb_feed *feed, const struct pdb_error *err)
{
    struct pdb_counters *counters = &feed->intake.daemon->counters;
    char subject[MAX_SUBJECT];
    snprintf(subject, sizeof subject, "%s/debug/pprof/%s", feed->follower->target.url.data, feed->page->name);
    if (err)
        pdb_count_refusal(counters, PDB_DOOR_SCRAPE, feed->intake.cause, pdb_str_of(subject), err);
    else if (feed->has_restarted)
        pdb_count_repair(counters, PDB_DOOR_SCRAPE, pdb_str_of(subject),
                         PDB_STR("the process has restarted, so this scrape is a new baseline"));
}

/* Takes the error over. */
static void update_health(struct pdb_feed *feed, struct pdb_error *err)
{
    struct pdb_feed_health *health = &feed->health;
    pthread_mutex_lock(&feed->follower->scraper->mutex);
    health->scrapes++;
    health->restarts += !err && feed->has_restarted;
    health->is_up = !err;
    health->last_scrape = feed->answer.time;
    health->last_duration = pdb_time_monotonic() - feed->started;
    if (err) {
        health->failures++;
        pdb_error_free(health->last_error);
        health->last_error = err;
        health->last_error_time = pdb_time_now();
    }
    pthread_mutex_unlock(&feed->follower->scraper->mutex);
}

static void end_round(struct pdb_feed *feed)
{
    pdb_arena_release(&feed->arena);
    pdb_arena_release(&feed->answer.arena);
    feed->state = PDB_FEED_IDLE;
    drop_reference(feed->follower);
}

static void drop_baseline(struct pdb_feed *feed)
{
    pdb_arena_release(&feed->baseline.arena);
    feed->baseline = (struct pdb_scraped){0};
}

static void on_due(uv_timer_t *timer);

static void finish(struct pdb_feed *feed, struct pdb_error *err)
{
    count_outcome(feed, err);
    bool moves_baseline = !err && feed->page->is_cumulative;
    update_health(feed, err);
    if (moves_baseline) {
        struct pdb_scraped old = feed->baseline;
        feed->baseline = feed->answer;
        feed->answer = old;
    }
    if (feed->is_overdue && !feed->follower->is_retired)
        uv_timer_start(&feed->timer, on_due, 1, uv_timer_get_repeat(&feed->timer));
    end_round(feed);
}

static void store(struct pdb_job *job, PDB_UNUSED struct pdb_worker *worker)
{
    struct pdb_feed *feed = (struct pdb_feed *)job;
    feed->error = feed->state == PDB_FEED_SYNCING ? pdb_intake_sync(&feed->intake) : pdb_feed_put(feed);
}

static void on_stored(struct pdb_job *job)
{
    struct pdb_feed *feed = (struct pdb_feed *)job;
    /* A cluster may have stored what it could not confirm. */
    if (feed->error && feed->state == PDB_FEED_SYNCING &&
        pdb_location_is_cluster(feed->intake.daemon->config->database))
        drop_baseline(feed);
    if (feed->error || feed->state == PDB_FEED_SYNCING) {
        finish(feed, feed->error);
        return;
    }
    /* It queues again for its commit, which all that were waiting behind it then share. */
    feed->state = PDB_FEED_SYNCING;
    pdb_lane_submit(&feed->intake.daemon->writes, job);
}

/* Go says what is wrong in a line of plain text. */
static struct pdb_error *check_status(const struct pdb_feed *feed)
{
    long status = pdb_http_status(&feed->call);
    if (status == 200)
        return NULL;
    if (status / 100 == 3)
        return pdb_error_new(PDB_UNSUPPORTED, "status %ld: redirects are not followed", status);
    struct pdb_str body = {feed->body.buffer.items, PDB_MIN(feed->body.buffer.len, MAX_QUOTED)}, line = {0};
    struct pdb_lines lines = pdb_lines_of(pdb_text_start(body));
    pdb_lines_next(&lines, &line);
    enum pdb_code code = status == 401 || status == 403 ? PDB_DENIED : status == 404 ? PDB_NOT_FOUND : PDB_UNAVAILABLE;
    return pdb_error_new(code, "status %ld%s%.*s", status, line.len ? ": " : "", PDB_STR_ARG(line));
}

static struct pdb_error *receive(struct pdb_http_call *call, struct pdb_str bytes)
{
    struct pdb_feed *feed = call->state;
    int64_t limit = feed->follower->scraper->options->max_size;
    pdb_out_str(&feed->body, bytes);
    PDB_TRY(pdb_out_flush(&feed->body));
    if (feed->body.buffer.len >= MAX_QUOTED)
        PDB_TRY(check_status(feed));
    if (feed->body.buffer.len > (size_t)limit)
        return pdb_error_new(PDB_TOO_LARGE, "the answer is larger than --scrape-max-size, %" PRId64 " bytes", limit);
    return NULL;
}

static struct pdb_error *take_answer(struct pdb_feed *feed)
{
    PDB_TRY(check_status(feed));
    struct pdb_str body = {feed->body.buffer.items, feed->body.buffer.len};
    return pdb_str_copy(&feed->answer.arena, body, &feed->answer.bytes);
}

/* Once another daemon may have scraped the target, an increment from our baseline would count its work again. */
static uint64_t check_tenure(struct pdb_feed *feed)
{
    uint64_t tenure = pdb_duty_tenure(feed->follower->scraper->duties, feed->follower->duty);
    if (tenure != feed->tenure)
        drop_baseline(feed);
    return tenure;
}

static void on_fetched(struct pdb_http_call *call, struct pdb_error *err)
{
    struct pdb_feed *feed = call->state;
    if (!err)
        err = take_answer(feed);
    if (err) {
        finish(feed, err);
        return;
    }
    check_tenure(feed); /* The target may have moved on while its answer was awaited. */
    pdb_arena_release(&feed->arena);
    feed->state = PDB_FEED_STORING;
    pdb_lane_submit(&feed->intake.daemon->writes, &feed->job);
}

static struct pdb_error *fetch(struct pdb_feed *feed)
{
    struct pdb_scraper *scraper = feed->follower->scraper;
    const struct pdb_scrape_options *options = scraper->options;
    int64_t timeout = options->timeout ? options->timeout : options->interval + DEFAULT_GRACE;
    struct pdb_str url;
    PDB_TRY(pdb_str_format(&feed->arena, &url, "%s/debug/pprof/%s", feed->follower->target.login_url.data,
                           feed->page->name));
    if (feed->page->records) {
        /* The spare second lets one recording end before the next is due. */
        int64_t seconds = PDB_MAX(options->interval / PDB_SECOND - 1, 1);
        PDB_TRY(pdb_str_format(&feed->arena, &url, "%s?seconds=%" PRId64, url.data, seconds));
        timeout += seconds * PDB_SECOND;
    }
    feed->call = (struct pdb_http_call){
        .url = url.data, .timeout = timeout, .receive = receive, .done = on_fetched, .state = feed};
    return pdb_http_caller_start(scraper->caller, &feed->arena, &feed->call);
}

static bool is_our_turn(struct pdb_feed *feed)
{
    feed->tenure = check_tenure(feed);
    return feed->tenure != 0;
}

static void on_due(uv_timer_t *timer)
{
    struct pdb_feed *feed = timer->data;
    feed->is_overdue = feed->state != PDB_FEED_IDLE;
    if (feed->is_overdue)
        return;
    bool is_settled = pdb_duties_are_settled(feed->follower->scraper->duties);
    if (!is_our_turn(feed)) {
        if (!is_settled) /* A new target would otherwise wait for a whole interval. */
            uv_timer_start(timer, on_due, SHARING_PAUSE_MS, uv_timer_get_repeat(timer));
        return;
    }
    feed->follower->references++;
    feed->state = PDB_FEED_FETCHING;
    feed->started = pdb_time_monotonic();
    feed->answer = (struct pdb_scraped){.time = pdb_time_now()};
    feed->body = (struct pdb_out){.arena = &feed->arena};
    feed->intake = (struct pdb_intake){.daemon = feed->follower->scraper->daemon, .door = PDB_DOOR_SCRAPE};
    struct pdb_error *err = fetch(feed);
    if (err)
        finish(feed, err);
}

static struct pdb_error *set_up(struct pdb_follower *follower, const struct pdb_target *target)
{
    PDB_TRY(pdb_target_copy(&follower->arena, target, &follower->target));
    const struct pdb_str identity[] = {target->url, pdb_labels_text(target->labels, PDB_STR(PDB_SERVICE_LABEL)),
                                       pdb_labels_text(target->labels, PDB_STR(PDB_INSTANCE_LABEL))};
    PDB_TRY(pdb_str_join(&follower->arena, identity, PDB_COUNT_OF(identity), PDB_STR("\0"), &follower->duty));
    PDB_TRY(PDB_NEW(&follower->arena, (size_t)__builtin_popcount(target->pages), &follower->feeds));
    for (size_t page = 0; page < PDB_PPROF_PAGE_COUNT; page++)
        if (target->pages >> page & 1)
            follower->feeds[follower->feed_count++] = (struct pdb_feed){
                .job = {.run = store, .done = on_stored}, .follower = follower, .page = &pdb_pprof_pages[page]};
    return NULL;
}

struct pdb_error *pdb_follower_start(struct pdb_scraper *scraper, const struct pdb_target *target, size_t turn,
                                     size_t turns, struct pdb_follower **out)
{
    struct pdb_follower *follower = malloc(sizeof *follower);
    if (!follower)
        return pdb_error_no_memory();
    *follower = (struct pdb_follower){.scraper = scraper, .references = 1};
    struct pdb_error *err = set_up(follower, target);
    if (err) {
        drop_reference(follower);
        return err;
    }
    uint64_t interval = (uint64_t)(scraper->options->interval / PDB_MILLISECOND);
    for (size_t i = 0; i < follower->feed_count; i++) {
        uv_timer_t *timer = &follower->feeds[i].timer;
        uv_timer_init(&scraper->daemon->loop, timer);
        timer->data = &follower->feeds[i];
        uv_timer_start(timer, on_due, interval * (i * turns + turn) / (follower->feed_count * turns), interval);
        follower->references++;
    }
    *out = follower;
    return NULL;
}

void pdb_follower_set_interval(struct pdb_follower *follower, int64_t interval)
{
    uint64_t repeat = (uint64_t)(interval / PDB_MILLISECOND);
    for (struct pdb_feed *feed = follower->feeds; feed < follower->feeds + follower->feed_count; feed++)
        uv_timer_start(&feed->timer, on_due,
                       uv_timer_get_due_in(&feed->timer) * repeat / uv_timer_get_repeat(&feed->timer), repeat);
}

static void on_timer_closed(uv_handle_t *timer)
{
    drop_reference(((struct pdb_feed *)timer->data)->follower);
}

void pdb_follower_retire(struct pdb_follower *follower)
{
    follower->is_retired = true;
    for (struct pdb_feed *feed = follower->feeds; feed < follower->feeds + follower->feed_count; feed++) {
        uv_close((uv_handle_t *)&feed->timer, on_timer_closed);
        if (feed->state == PDB_FEED_FETCHING) {
            pdb_http_caller_cancel(follower->scraper->caller, &feed->call);
            end_round(feed);
        }
    }
    drop_reference(follower);
}
