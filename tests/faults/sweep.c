#include "tests/faults/sweep.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/store_support.h"

#define NOW (1772452800 * PDB_SECOND) /* 2026-03-02T12:00:00Z */
#define BROKEN(...) pdb_error_new(PDB_CORRUPT, __VA_ARGS__)

static const char one_more[] =
    "ingest tests/fixtures/readers/app.folded --label service_name=later --time 2026-03-02T11:59:00Z";

/* One run of the workload. */
struct trial {
    struct pdb_sweep *sweep;
    struct pdb_arena arena;
    struct pdb_test_session session;
};

static void end_trial(struct trial *trial)
{
    pdb_fault_disarm();
    pdb_disk_stop();
    pdb_test_session_close(&trial->session);
    pdb_arena_release(&trial->arena);
}

static struct pdb_error *start_trial(struct pdb_sweep *sweep, bool is_recorded, struct trial *trial)
{
    *trial = (struct trial){.sweep = sweep, .session = {.path = sweep->path, .seals = sweep->workload->seals}};
    pdb_image_save(&sweep->start, sweep->path);
    sqlite3_test_control(SQLITE_TESTCTRL_PRNG_SEED, 1, NULL); /* The same salts in the log give the same bytes. */
    if (is_recorded)
        pdb_disk_record(&trial->arena, sweep->path, &sweep->start);
    if (sweep->ignores_syncs)
        pdb_disk_ignore_syncs();
    return sweep->workload->is_cold ? NULL : pdb_test_session_open(&trial->session);
}

/* A command may change its request, so each run has its own. */
static const struct pdb_request *new_request(struct trial *trial)
{
    const struct pdb_workload *workload = trial->sweep->workload;
    struct pdb_request *request;
    if (workload->line)
        return pdb_test_request(&trial->arena, workload->line);
    assert_ok(PDB_NEW(&trial->arena, 1, &request));
    request->command = workload->command;
    return request;
}

static struct pdb_error *ask(struct trial *trial, const char *line)
{
    struct pdb_str ignored;
    return pdb_test_session_ask(&trial->session, &trial->arena, line, &ignored);
}

/* Of a copy of the image, or with NULL of the database in use. */
static struct pdb_error *take_inventory(struct pdb_sweep *sweep, const struct pdb_image *image, pdb_strs *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_image files = image ? *image : pdb_image_load(&scratch, sweep->path);
    uint64_t hash = pdb_image_hash(&files);
    pdb_id known = pdb_find_int(&sweep->images, hash);
    if (known != PDB_NO_ID) {
        *out = sweep->inventories.items[known];
        return NULL;
    }
    if (image)
        pdb_image_save(image, sweep->spare_path);
    PDB_TRY(pdb_test_inventory(image ? sweep->spare_path : sweep->path, &sweep->arena, out));
    PDB_TRY(pdb_intern_int(&sweep->arena, &sweep->images, hash, &known));
    return PDB_VEC_PUSH(&sweep->arena, &sweep->inventories, *out);
}

static bool holds(const pdb_strs *inventory, struct pdb_str item)
{
    return pdb_strs_find(inventory, item) != PDB_NOWHERE;
}

static size_t count_missing(const pdb_strs *items, const pdb_strs *inventory)
{
    size_t count = 0;
    for (size_t i = 0; i < items->len; i++)
        count += !holds(inventory, items->items[i]);
    return count;
}

/* On the way from one inventory to another, each item comes or goes whole, and nothing else changes. */
static struct pdb_error *check_between(struct pdb_sweep *sweep, const struct pdb_image *image, const pdb_strs *from,
                                       const pdb_strs *to)
{
    pdb_strs found;
    PDB_TRY(take_inventory(sweep, image, &found));
    for (const struct pdb_str *item = from->items; item < from->items + from->len; item++)
        if (holds(to, *item) && !holds(&found, *item))
            return BROKEN("this was acknowledged and is lost: %s", item->data);
    for (size_t i = 0; i < found.len; i++)
        if (!holds(from, found.items[i]) && !holds(to, found.items[i]))
            return BROKEN("this should not be there: %s", found.items[i].data);
    return NULL;
}

static struct pdb_error *check_success(const struct pdb_sweep *sweep, const struct pdb_request *request,
                                       const struct pdb_answer *answer)
{
    if (answer->has_failed)
        return BROKEN("it fails: %s", answer->complaint);
    if (!request->command->writes && !pdb_str_equal((struct pdb_str){answer->output, answer->length}, sweep->output))
        return BROKEN("the answer is wrong: %s", answer->complaint);
    return NULL;
}

static bool says(const struct pdb_answer *answer, const char *words)
{
    return words && strstr(answer->complaint, words);
}

/* The message names the cause, and the code tells a client to try again where that can help. */
static struct pdb_error *check_refusal(const struct trial *trial, const struct pdb_fault *fault,
                                       const struct pdb_answer *answer)
{
    static const struct {
        enum pdb_code code;
        const char *words[2];
    } symptoms[] = {
        [ENOMEM] = {PDB_NO_MEMORY, {"out of memory", "Cannot allocate memory"}},
        [ENOSPC] = {PDB_UNAVAILABLE, {"disk is full", "No space left"}},
        [EIO] = {PDB_IO, {"disk I/O error", "Input/output error"}},
    };
    const char *const *words = symptoms[fault->error_number].words;
    bool names_cause = says(answer, words[0]) || says(answer, words[1]);
    bool has_code = answer->code == symptoms[fault->error_number].code || answer->code == PDB_OK;
    /* SQLite takes what cannot be read for damage, and does not always leave a trace of the cause. */
    if (fault->sites == PDB_SITE_READ) {
        has_code |= answer->code == PDB_CORRUPT;
        names_cause |= says(answer, "is damaged");
    }
    /* From opening the writer, PDB_UNAVAILABLE would mean that it is worth waiting for the lock. */
    has_code |= fault->error_number == ENOSPC && !trial->session.writer && answer->code == PDB_IO;
    if (!names_cause || !has_code)
        return BROKEN("the error misleads: %s: %s", pdb_code_name(answer->code), answer->complaint);
    return NULL;
}

static struct pdb_error *check_power_cut_now(struct trial *trial, const pdb_strs *from, const pdb_strs *to)
{
    struct pdb_image image = pdb_disk_cut_power(&trial->arena, pdb_disk_moment(), PDB_FATE_DROPPED, 0);
    return pdb_error_wrap(check_between(trial->sweep, &image, from, to), "after a power cut");
}

/* With the fault gone, and with the same writer and reader unless it struck while they were opened or closed. */
static struct pdb_error *go_on(struct trial *trial, bool must_repeat, bool is_recorded)
{
    struct pdb_sweep *sweep = trial->sweep;
    if (must_repeat) {
        const struct pdb_request *request = new_request(trial);
        const struct pdb_answer *answer = pdb_test_session_run(&trial->session, request);
        /* What it was to remove may have gone before it failed. */
        if (answer->code != PDB_NOT_FOUND || !sweep->workload->removes)
            PDB_TRY(pdb_error_wrap(check_success(sweep, request, answer), "at the second try"));
    }
    PDB_TRY(ask(trial, one_more));
    if (is_recorded)
        PDB_TRY(check_power_cut_now(trial, &sweep->last, &sweep->last));
    pdb_test_session_close(&trial->session);
    return pdb_error_wrap(check_between(sweep, NULL, &sweep->last, &sweep->last), "in the end");
}

static struct pdb_error *try_fault(struct pdb_sweep *sweep, const struct pdb_fault *fault, unsigned nth,
                                   struct pdb_sweep_counts *counts)
{
    PDB_SCOPED(end_trial) struct trial trial;
    bool is_recorded = fault->sites & PDB_SITES_OF_WRITING;
    PDB_TRY(start_trial(sweep, is_recorded, &trial));
    const struct pdb_request *request = new_request(&trial);
    pdb_fault_arm(fault, nth);
    const struct pdb_answer *answer = pdb_test_session_run(&trial.session, request);
    if (!pdb_fault_has_struck() && request->command->writes)
        pdb_test_session_close(&trial.session);
    unsigned counted = pdb_fault_disarm();
    if (nth == 0)
        counts->points = counted;
    else if (!pdb_fault_has_struck())
        return BROKEN("the workload does not repeat itself: it made only %u calls", counted);

    bool has_failed = answer->has_failed;
    counts->refused += has_failed;
    PDB_TRY(has_failed ? check_refusal(&trial, fault, answer) : check_success(sweep, request, answer));
    PDB_TRY(check_between(sweep, NULL, has_failed ? &sweep->before : &sweep->after, &sweep->after));
    if (sweep->workload->judge) {
        pdb_strs inventory;
        PDB_TRY(take_inventory(sweep, NULL, &inventory));
        PDB_TRY(sweep->workload->judge(&inventory));
    }
    return go_on(&trial, has_failed, is_recorded);
}

/* The point of the next try, from 0. A sweep that is shifted takes the points between those of one that is not. */
static unsigned spread(const struct pdb_sweep_counts *counts, unsigned tries, bool is_shifted)
{
    return (unsigned)((2ULL * counts->tried + is_shifted) * counts->points / (2ULL * tries));
}

struct pdb_error *pdb_sweep_faults(struct pdb_sweep *sweep, const struct pdb_fault *fault, unsigned max_tries,
                                   struct pdb_sweep_counts *out)
{
    *out = (struct pdb_sweep_counts){0};
    PDB_TRY(pdb_error_wrap(try_fault(sweep, fault, 0, out), "without a fault"));
    for (unsigned tries = PDB_MIN(out->points, max_tries); out->tried < tries; out->tried++) {
        unsigned nth = 1 + spread(out, tries, fault->later_sites != 0);
        PDB_TRY(
            pdb_error_wrap(try_fault(sweep, fault, nth, out), "%s, at call %u of %u", fault->name, nth, out->points));
    }
    return NULL;
}

/* The next writer must take the files up as they are, too. */
static struct pdb_error *check_power_cut(struct pdb_sweep *sweep, const struct pdb_image *image, const pdb_strs *from,
                                         const pdb_strs *to)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_test_session session = {.path = sweep->spare_path};
    bool is_known = pdb_find_int(&sweep->images, pdb_image_hash(image)) != PDB_NO_ID;
    PDB_TRY(check_between(sweep, image, from, to));
    if (is_known)
        return NULL;
    pdb_image_save(image, sweep->spare_path);
    struct pdb_error *err = pdb_test_session_open(&session);
    pdb_test_session_close(&session);
    PDB_TRY(err);
    struct pdb_image recovered = pdb_image_load(&scratch, sweep->spare_path);
    return pdb_error_wrap(check_between(sweep, &recovered, from, to), "once recovered");
}

struct pdb_error *pdb_sweep_power_cuts(struct pdb_sweep *sweep, unsigned max_tries, unsigned rounds,
                                       struct pdb_sweep_counts *out)
{
    static const char *const fate_names[] = {"dropped", "kept", "reordered", "torn"};
    PDB_SCOPED(end_trial) struct trial trial;
    PDB_TRY(start_trial(sweep, true, &trial));
    const struct pdb_request *request = new_request(&trial);
    PDB_TRY(check_success(sweep, request, pdb_test_session_run(&trial.session, request)));
    size_t first_answer = pdb_disk_moment();
    PDB_TRY(ask(&trial, one_more));
    size_t second_answer = pdb_disk_moment();
    pdb_test_session_close(&trial.session);
    pdb_disk_stop();

    *out = (struct pdb_sweep_counts){.points = (unsigned)pdb_disk_moment() + 1};
    const pdb_strs *stages[] = {&sweep->before, &sweep->after, &sweep->last, &sweep->last};
    for (unsigned tries = PDB_MIN(out->points, max_tries); out->tried < tries; out->tried++) {
        unsigned moment = spread(out, tries, false);
        size_t stage = (size_t)(moment >= first_answer) + (moment >= second_answer);
        for (unsigned round = 0; round < rounds; round++) {
            PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
            enum pdb_fate fate = round == 0 ? PDB_FATE_DROPPED : PDB_FATE_KEPT + (out->tried + round) % 3;
            struct pdb_image image = pdb_disk_cut_power(&scratch, moment, fate, moment * rounds + round);
            PDB_TRY(pdb_error_wrap(check_power_cut(sweep, &image, stages[stage], stages[stage + 1]),
                                   "power cut at %u of %u, with changes %s", moment, out->points, fate_names[fate]));
        }
    }
    return NULL;
}

static struct pdb_error *set_up(struct pdb_sweep *sweep)
{
    const struct pdb_workload *workload = sweep->workload;
    PDB_SCOPED(end_trial) struct trial trial = {.sweep = sweep, .session.path = sweep->path};
    for (int i = 0; i < workload->history; i++) {
        struct pdb_str line;
        PDB_TRY(pdb_str_format(&trial.arena, &line,
                               "ingest tests/fixtures/readers/app.folded --time 2026-03-01T10:00:%02dZ", i));
        PDB_TRY(ask(&trial, line.data));
    }
    pdb_test_session_close(&trial.session);
    trial.session.seals = workload->seals;
    for (size_t i = 0; i < PDB_COUNT_OF(workload->setup) && workload->setup[i]; i++)
        PDB_TRY(ask(&trial, workload->setup[i]));
    if (!workload->was_killed)
        pdb_test_session_close(&trial.session);
    sweep->start = pdb_image_load(&sweep->arena, sweep->path);
    return take_inventory(sweep, &sweep->start, &sweep->before);
}

static struct pdb_error *check_proof(struct trial *trial, const char *proof)
{
    struct pdb_str line, answer;
    PDB_TRY(pdb_str_format(&trial->arena, &line, "sql -- SELECT 'proven' AS answer WHERE %s", proof));
    PDB_TRY(pdb_test_session_ask(&trial->session, &trial->arena, line.data, &answer));
    return strstr(answer.data, "proven") ? NULL : BROKEN("it is not true that %s", proof);
}

static struct pdb_error *rehearse(struct pdb_sweep *sweep)
{
    const struct pdb_workload *workload = sweep->workload;
    PDB_SCOPED(end_trial) struct trial trial;
    PDB_TRY(start_trial(sweep, false, &trial));
    const struct pdb_answer *answer = pdb_test_session_run(&trial.session, new_request(&trial));
    if (answer->has_failed)
        return BROKEN("it fails without a fault: %s", answer->complaint);
    PDB_TRY(pdb_str_copy(&sweep->arena, (struct pdb_str){answer->output, answer->length}, &sweep->output));
    if (workload->proof)
        PDB_TRY(check_proof(&trial, workload->proof));
    PDB_TRY(take_inventory(sweep, NULL, &sweep->after));
    PDB_TRY(ask(&trial, one_more));
    PDB_TRY(take_inventory(sweep, NULL, &sweep->last));

    size_t added = count_missing(&sweep->after, &sweep->before), removed = count_missing(&sweep->before, &sweep->after);
    if (added != workload->adds || removed != workload->removes || sweep->last.len != sweep->after.len + 1)
        return BROKEN("it adds %zu items and removes %zu", added, removed);
    return NULL;
}

struct pdb_error *pdb_sweep_prepare(struct pdb_sweep *sweep)
{
    struct pdb_str folder, path, spare_path;
    /* That is in memory, and never gives a file the number of an earlier one. */
    PDB_TRY(pdb_str_copy(&sweep->arena, PDB_STR("/dev/shm/profdb-XXXXXX"), &folder));
    sweep->folder = mkdtemp((char *)folder.data);
    if (!sweep->folder)
        return pdb_error_system(errno, "%s", folder.data);
    PDB_TRY(pdb_str_format(&sweep->arena, &path, "%s/test.db", sweep->folder));
    PDB_TRY(pdb_str_format(&sweep->arena, &spare_path, "%s/spare.db", sweep->folder));
    sweep->path = path.data;
    sweep->spare_path = spare_path.data;
    pdb_steady_time = NOW - 10 * PDB_DAY; /* Retention spares sources that are new, even without a user. */
    PDB_TRY(set_up(sweep));
    pdb_steady_time = NOW;
    return rehearse(sweep);
}

void pdb_sweep_release(struct pdb_sweep *sweep)
{
    if (sweep->folder)
        pdb_test_remove_folder(sweep->folder);
    pdb_arena_release(&sweep->arena);
}
