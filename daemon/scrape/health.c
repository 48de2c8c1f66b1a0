/* How the targets are doing, for `status` and /metrics. */
#include "base/escape.h"
#include "daemon/scrape/scraper.h"
#include "query/select/selector.h"

struct verdict {
    const char *health;
    int64_t last_scrape;
    const struct pdb_feed *failed; /* The one with the newest error; one that is down now goes first. */
};

static bool is_worse(const struct pdb_feed_health *a, const struct pdb_feed_health *b)
{
    return a->is_up != b->is_up ? b->is_up : a->last_error_time > b->last_error_time;
}

static bool is_ours(const struct pdb_follower *follower)
{
    return pdb_duty_tenure(follower->scraper->duties, follower->duty) != 0;
}

static struct verdict judge(const struct pdb_feed *feeds, size_t count)
{
    if (!is_ours(feeds->follower))
        return (struct verdict){.health = "standby"};
    struct verdict verdict = {0};
    for (const struct pdb_feed *feed = feeds; feed < feeds + count; feed++) {
        verdict.last_scrape = PDB_MAX(verdict.last_scrape, feed->health.last_scrape);
        if (feed->health.last_error && (!verdict.failed || is_worse(&feed->health, &verdict.failed->health)))
            verdict.failed = feed;
    }
    bool is_down = verdict.failed && !verdict.failed->health.is_up;
    verdict.health = is_down ? "down" : verdict.last_scrape ? "up" : "unknown";
    return verdict;
}

static void write_verdict(struct pdb_json *json, struct verdict verdict)
{
    pdb_json_text(json, "health", verdict.health);
    if (verdict.last_scrape)
        pdb_json_time(json, "last_scrape", verdict.last_scrape);
    if (verdict.failed) {
        pdb_json_text(json, "last_error", pdb_error_message(verdict.failed->health.last_error));
        pdb_json_time(json, "last_error_time", verdict.failed->health.last_error_time);
    }
}

static void write_json(const struct pdb_follower *follower, struct pdb_json *json)
{
    pdb_json_object(json, NULL);
    pdb_json_str(json, "url", follower->target.url);
    pdb_labels_write_json(json, "labels", follower->target.labels);
    write_verdict(json, judge(follower->feeds, follower->feed_count));
    pdb_json_array(json, "profiles");
    for (const struct pdb_feed *feed = follower->feeds; feed < follower->feeds + follower->feed_count; feed++) {
        pdb_json_object(json, NULL);
        pdb_json_text(json, "name", feed->page->name);
        write_verdict(json, judge(feed, 1));
        pdb_json_int(json, "scrapes", feed->health.scrapes);
        pdb_json_int(json, "failures", feed->health.failures);
        pdb_json_int(json, "restarts", feed->health.restarts);
        pdb_json_end_object(json);
    }
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static void write_error(struct pdb_out *out, const struct pdb_error *err)
{
    pdb_escape_text(out, pdb_str_of(pdb_error_message(err)));
    pdb_out_char(out, '\n');
}

static void write_text(const struct pdb_follower *follower, struct pdb_out *out)
{
    struct verdict verdict = judge(follower->feeds, follower->feed_count);
    pdb_out_printf(out, "  %-8s", verdict.health);
    pdb_escape_text(out, follower->target.url);
    pdb_out_char(out, ' ');
    pdb_selector_write(out, follower->target.labels);
    pdb_out_char(out, '\n');
    if (verdict.failed) {
        pdb_out_printf(out, "          last error, %s: %s: ",
                       pdb_time_text_in_seconds(verdict.failed->health.last_error_time).text,
                       verdict.failed->page->name);
        write_error(out, verdict.failed->health.last_error);
    }
}

static void describe_as_json(const struct pdb_scraper *scraper, struct pdb_json *json)
{
    pdb_json_array(json, "targets");
    for (size_t i = 0; i < scraper->followers.len; i++)
        write_json(scraper->followers.items[i], json);
    pdb_json_end_array(json);
    if (scraper->file_error)
        pdb_json_text(json, "scrape_file_error", pdb_error_message(scraper->file_error));
}

static void describe_as_text(const struct pdb_scraper *scraper, struct pdb_out *out)
{
    pdb_out_printf(out, "\nScrape targets: %zu\n", scraper->followers.len);
    for (size_t i = 0; i < scraper->followers.len; i++)
        write_text(scraper->followers.items[i], out);
    if (scraper->file_error) {
        pdb_out_text(out, "The file of targets is not in force: ");
        write_error(out, scraper->file_error);
    }
}

void pdb_scraper_describe(struct pdb_scraper *scraper, struct pdb_json *json, struct pdb_out *out)
{
    pthread_mutex_lock(&scraper->mutex);
    if (json)
        describe_as_json(scraper, json);
    else
        describe_as_text(scraper, out);
    pthread_mutex_unlock(&scraper->mutex);
}

enum family { UP, DURATION, SCRAPES, FAILURES, RESTARTS, FAMILY_COUNT };

static void expose_feed(const struct pdb_feed *feed, enum family family, struct pdb_exposition *metrics)
{
    const struct pdb_target *target = &feed->follower->target;
    const struct pdb_feed_health *health = &feed->health;
    pdb_exposition_label(metrics, "url", target->url);
    pdb_exposition_label(metrics, PDB_SERVICE_LABEL, pdb_labels_text(target->labels, PDB_STR(PDB_SERVICE_LABEL)));
    /* Prometheus keeps "instance" for the daemon itself. */
    pdb_exposition_label(metrics, "target", pdb_labels_text(target->labels, PDB_STR(PDB_INSTANCE_LABEL)));
    pdb_exposition_label(metrics, "profile", pdb_str_of(feed->page->name));
    const size_t counts[FAMILY_COUNT] = {[UP] = health->is_up,
                                         [SCRAPES] = health->scrapes,
                                         [FAILURES] = health->failures,
                                         [RESTARTS] = health->restarts};
    if (family == DURATION)
        pdb_exposition_seconds(metrics, health->last_duration);
    else
        pdb_exposition_int(metrics, counts[family]);
}

void pdb_scraper_expose(const struct pdb_scraper *scraper, struct pdb_exposition *metrics)
{
    static const struct {
        const char *name, *type, *help;
    } families[FAMILY_COUNT] = {
        [UP] = {"scrape_up", "gauge", "1 if the last scrape succeeded."},
        [DURATION] = {"scrape_duration_seconds", "gauge", "How long the last scrape took, with storing."},
        [SCRAPES] = {"scrapes_total", "counter", "Scrapes that have ended."},
        [FAILURES] = {"scrape_failures_total", "counter", "Scrapes that failed."},
        [RESTARTS] = {"scrape_restarts_total", "counter", "Restarts of the target that a cumulative profile showed."},
    };
    for (enum family family = UP; family < FAMILY_COUNT; family++) {
        pdb_exposition_family(metrics, families[family].name, families[family].type, families[family].help);
        for (size_t i = 0; i < scraper->followers.len; i++) {
            const struct pdb_follower *follower = scraper->followers.items[i];
            for (size_t feed = 0; feed < follower->feed_count; feed++)
                if (follower->feeds[feed].health.scrapes > 0 && is_ours(follower))
                    expose_feed(&follower->feeds[feed], family, metrics);
        }
    }
    pdb_exposition_family(metrics, "scrape_targets", "gauge", "Targets that are scraped.");
    pdb_exposition_int(metrics, scraper->followers.len);
    pdb_exposition_family(metrics, "scrape_file_failing", "gauge", "1 if the file of targets cannot be used.");
    pdb_exposition_int(metrics, scraper->file_error != NULL);
}
