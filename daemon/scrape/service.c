/* Keeps one follower for each target. The file of targets is read every second and compared by content, which also
 * notices a file that is renamed into place, a link that is swapped, and two changes within one time stamp. */
#include "base/hash.h"
#include "daemon/log.h"
#include "daemon/scrape/scraper.h"
#include "daemon/services/services.h"

#define MIN_INTERVAL (100 * PDB_MILLISECOND)

enum { MAX_FILE_SIZE = 16 << 20, REREAD_MILLISECONDS = 1000 };

struct scrape_service {
    struct pdb_job job; /* Reads the file. First, so that a job is its service. */
    struct pdb_scraper scraper;
    uv_timer_t timer;
    bool is_reading;
    uint64_t file_hash; /* Of the content that was read last; 0 for none. */

    /* What the job has found. */
    struct pdb_arena arena;
    bool has_changed;
    pdb_targets targets;
    size_t repeats;
    struct pdb_error *error;
};

static struct pdb_error *check(const struct pdb_config *config)
{
    const struct pdb_scrape_options *options = pdb_request_options(&config->request, &pdb_scrape_group);
    if (options->interval < MIN_INTERVAL || options->interval > PDB_DAY)
        return pdb_error_new(PDB_USAGE, "--scrape-interval must be from 100ms to 1d");
    if (pdb_request_has(&config->request, "scrape-timeout") &&
        (options->timeout < PDB_MILLISECOND || options->timeout > PDB_DAY))
        return pdb_error_new(PDB_USAGE, "--scrape-timeout must be from 1ms to 1d");
    if (options->max_size <= 0)
        return pdb_error_new(PDB_USAGE, "--scrape-max-size must be above 0");

    /* Another program writes the file, so a bad one does not keep the daemon from starting. */
    bool checks_file = config->options->check && options->file.len > 0;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_file file;
    if (checks_file)
        PDB_TRY(pdb_file_read(&arena, options->file.data, MAX_FILE_SIZE, &file));
    pdb_targets targets;
    size_t repeats;
    return pdb_targets_list(&arena, options, checks_file ? &file.bytes : NULL, &targets, &repeats);
}

/* Both lists are sorted. Moves each follower whose target has not changed to that target's place in `kept`, and retires
 * the others. Gives the number that stay. */
static size_t keep_followers(struct pdb_scraper *scraper, const pdb_targets *targets, struct pdb_follower **kept)
{
    size_t count = 0;
    for (size_t i = 0, at = 0; i < scraper->followers.len; i++) {
        struct pdb_follower *follower = scraper->followers.items[i];
        while (at < targets->len && pdb_target_compare(&targets->items[at], &follower->target) < 0)
            at++;
        if (at < targets->len && pdb_target_equal(&targets->items[at], &follower->target)) {
            kept[at] = follower;
            count++;
        } else {
            pdb_follower_retire(follower);
        }
    }
    scraper->followers.len = 0;
    return count;
}

static struct pdb_error *name_duties(struct pdb_scraper *scraper, struct pdb_arena *arena)
{
    struct pdb_str *names;
    PDB_TRY(PDB_NEW(arena, scraper->followers.len, &names));
    for (size_t i = 0; i < scraper->followers.len; i++)
        names[i] = scraper->followers.items[i]->duty;
    return pdb_duties_set(scraper->duties, names, scraper->followers.len);
}

static struct pdb_error *follow(struct scrape_service *service)
{
    struct pdb_scraper *scraper = &service->scraper;
    const pdb_targets *targets = &service->targets;
    struct pdb_follower **followers;
    PDB_TRY(pdb_arena_alloc(&service->arena, targets->len, sizeof(struct pdb_follower *), &followers));
    PDB_TRY(PDB_VEC_RESERVE(scraper->daemon->arena, &scraper->followers, targets->len));
    size_t turn = 0, turns = targets->len - keep_followers(scraper, targets, followers);
    struct pdb_error *err = NULL;
    for (size_t i = 0; i < targets->len; i++) {
        if (!followers[i])
            err = pdb_error_first(err, pdb_follower_start(scraper, &targets->items[i], turn++, turns, &followers[i]));
        if (followers[i])
            scraper->followers.items[scraper->followers.len++] = followers[i];
    }
    pdb_log("scrape targets: %zu, of which %zu new", scraper->followers.len, turns);
    if (service->repeats > 0)
        pdb_log("scrape targets left out as repeats of a URL, service and instance: %zu", service->repeats);
    return pdb_error_first(err, name_duties(scraper, &service->arena));
}

static struct pdb_error *read_targets(struct scrape_service *service)
{
    const struct pdb_scrape_options *options = service->scraper.options;
    uint64_t last_hash = service->file_hash;
    struct pdb_file file;
    service->file_hash = 0;
    service->has_changed = true;
    if (options->file.len == 0)
        return pdb_targets_list(&service->arena, options, NULL, &service->targets, &service->repeats);
    PDB_TRY(pdb_file_read(&service->arena, options->file.data, MAX_FILE_SIZE, &file));
    service->file_hash = pdb_hash_str(0, file.bytes) | 1;
    service->has_changed = service->file_hash != last_hash;
    if (!service->has_changed)
        return NULL;
    return pdb_targets_list(&service->arena, options, &file.bytes, &service->targets, &service->repeats);
}

static void read_file(struct pdb_job *job, PDB_UNUSED struct pdb_worker *worker)
{
    struct scrape_service *service = (struct scrape_service *)job;
    service->error = read_targets(service);
}

static void apply_file(struct scrape_service *service)
{
    struct pdb_scraper *scraper = &service->scraper;
    pthread_mutex_lock(&scraper->mutex);
    struct pdb_error *err = service->error ? service->error : follow(service);
    if (err && !(scraper->file_error && strcmp(pdb_error_message(err), pdb_error_message(scraper->file_error)) == 0))
        pdb_log_warning("keeping the present scrape targets: %s", pdb_error_message(err));
    pdb_error_free(scraper->file_error);
    scraper->file_error = err;
    pthread_mutex_unlock(&scraper->mutex);
}

static const struct pdb_scrape_options *newest_options(const struct pdb_daemon *daemon)
{
    return pdb_request_options(&daemon->config->request, &pdb_scrape_group);
}

/* The options change only here, between two jobs. */
static void on_timer(uv_timer_t *timer)
{
    struct scrape_service *service = timer->data;
    struct pdb_scraper *scraper = &service->scraper;
    const struct pdb_scrape_options *options = newest_options(scraper->daemon);
    if (options != scraper->options) {
        for (size_t i = 0; i < scraper->followers.len; i++)
            pdb_follower_set_interval(scraper->followers.items[i], options->interval);
        scraper->options = options;
        service->file_hash = 0;
    }
    service->is_reading = true;
    pdb_lane_submit(&service->scraper.daemon->writes, &service->job);
}

static void on_file_read(struct pdb_job *job)
{
    struct scrape_service *service = (struct scrape_service *)job;
    service->is_reading = false;
    if (service->scraper.daemon->is_stopping) {
        pdb_error_free(service->error);
    } else {
        if (service->has_changed)
            apply_file(service);
        if (service->scraper.options->file.len > 0 ||
            service->scraper.options != newest_options(service->scraper.daemon))
            uv_timer_start(&service->timer, on_timer, REREAD_MILLISECONDS, 0);
    }
    pdb_arena_release(&service->arena);
}

static void release(void *state)
{
    struct scrape_service *service = state;
    pdb_error_free(service->scraper.file_error);
    pdb_arena_release(&service->arena);
}

static struct pdb_error *start(struct pdb_daemon *daemon, void **state)
{
    const struct pdb_scrape_options *options = newest_options(daemon);
    if (options->targets.len == 0 && options->file.len == 0)
        return NULL;
    struct scrape_service *service;
    PDB_TRY(PDB_NEW(daemon->arena, 1, &service));
    *service =
        (struct scrape_service){.job = {.run = read_file, .done = on_file_read},
                                .scraper = {.daemon = daemon, .options = options, .mutex = PTHREAD_MUTEX_INITIALIZER}};
    PDB_TRY(pdb_arena_defer(daemon->arena, release, service));
    uv_timer_init(&daemon->loop, &service->timer);
    service->timer.data = service;
    *state = service;
    PDB_TRY(pdb_http_caller_new(daemon, &service->scraper.caller));
    PDB_TRY(pdb_duties_new(daemon->arena, daemon->config->database, "scrape targets", &service->scraper.duties));

    /* Those of --scrape are followed even if the file is bad. */
    service->error = options->file.len > 0 ? read_targets(service) : NULL;
    if (options->file.len == 0 || service->error) {
        PDB_TRY(pdb_targets_list(&service->arena, options, NULL, &service->targets, &service->repeats));
        PDB_TRY(follow(service));
    }
    if (options->file.len > 0)
        on_file_read(&service->job);
    return NULL;
}

static struct pdb_error *reload(void *state)
{
    struct scrape_service *service = state;
    if (!service->is_reading && service->scraper.options != newest_options(service->scraper.daemon))
        uv_timer_start(&service->timer, on_timer, 0, 0);
    return NULL;
}

static void stop(void *state)
{
    struct scrape_service *service = state;
    pthread_mutex_lock(&service->scraper.mutex);
    keep_followers(&service->scraper, &(pdb_targets){0}, NULL);
    pthread_mutex_unlock(&service->scraper.mutex);
    pdb_http_caller_close(service->scraper.caller);
    uv_close((uv_handle_t *)&service->timer, NULL);
}

static void expose(void *state, struct pdb_exposition *metrics)
{
    pdb_scraper_expose(&((struct scrape_service *)state)->scraper, metrics);
}

static void describe(void *state, struct pdb_json *json, struct pdb_out *out)
{
    pdb_scraper_describe(&((struct scrape_service *)state)->scraper, json, out);
}

const struct pdb_service pdb_scrape_service = {
    .check = check, .start = start, .reload = reload, .stop = stop, .expose = expose, .describe = describe};
