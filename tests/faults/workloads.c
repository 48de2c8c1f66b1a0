/* Each is as small as it can be: its length counts twice, for the number of runs and for the time of each. */
#include "tests/faults/workloads.h"

#include "tests/unit/store_support.h"

#define FOLDED "ingest tests/fixtures/readers/app.folded "
#define PPROF "ingest tests/fixtures/pprof/shop-goroutine.pb.gz --label service_name=app"
#define DUMP "ingest tests/fixtures/bgv/halving.bgv --time 2026-03-01T09:00:00Z"
#define SOURCES "sources add tests/fixtures/pprof/src app"
#define BINARY "binaries add /usr/bin/true"
#define COUNT(table) "(SELECT count(*) FROM " table ")"

/* Two uploads share a commit: one with the profile "alone", and one with "left" and "right". */
static struct pdb_arena uploads_arena;
static struct pdb_entry uploads[3];
static bool is_alone_acknowledged, is_pair_acknowledged;

void pdb_workloads_init(void)
{
    static const char *const services[] = {"alone", "left", "right"};
    struct pdb_test_store digests = {0};
    for (size_t i = 0; i < PDB_COUNT_OF(uploads); i++) {
        struct pdb_profile *profile = pdb_test_profile(&uploads_arena, PDB_DAY);
        pdb_test_add_sample(profile, i, (struct pdb_labels){0}, 10);
        uploads[i] = pdb_test_entry(&digests, profile, services[i]);
    }
}

static struct pdb_error *share_commit(struct pdb_context *context)
{
    struct pdb_writer *writer;
    struct pdb_receipt alone, pair[2];
    is_alone_acknowledged = is_pair_acknowledged = false;
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_writer_put(writer, uploads, &alone));
    struct pdb_error *pair_error = pdb_writer_put_all(writer, uploads + 1, 2, pair);
    struct pdb_error *alone_error = pdb_writer_sync(writer, &alone);
    if (!pair_error)
        pair_error = pdb_writer_sync(writer, &pair[1]);
    is_alone_acknowledged = !alone_error;
    is_pair_acknowledged = !pair_error;
    return pdb_error_first(pair_error, alone_error);
}

static bool mentions(const pdb_strs *inventory, const char *word)
{
    for (size_t i = 0; i < inventory->len; i++)
        if (strstr(inventory->items[i].data, word))
            return true;
    return false;
}

static struct pdb_error *judge_uploads(const pdb_strs *inventory)
{
    if (mentions(inventory, "alone") != is_alone_acknowledged || mentions(inventory, "left") != is_pair_acknowledged ||
        mentions(inventory, "right") != is_pair_acknowledged)
        return pdb_error_new(PDB_CORRUPT, "what is stored is not what was acknowledged");
    return NULL;
}

static struct pdb_error *ignore_failed_commit(struct pdb_context *context)
{
    return pdb_error_ignore(share_commit(context), PDB_IO);
}

const struct pdb_workload pdb_careless_workload = {
    "careless", .history = 1, .command = &(struct pdb_command){.writes = true, .run = ignore_failed_commit}, .adds = 3};

const struct pdb_workload pdb_workloads[] = {
    {"share_commit", .history = 1, .command = &(struct pdb_command){.writes = true, .run = share_commit}, .adds = 3,
     .judge = judge_uploads, .is_sampled = true},
    {"create", .is_sampled = true, .is_cold = true, .line = FOLDED "--time 2026-03-01", .adds = 1},
    {"recover", .is_sampled = true, .history = 1, .setup = {FOLDED "--time 2026-03-01"}, .was_killed = true,
     .is_cold = true, .line = FOLDED "--time 2026-03-01"},
    {"ingest", .history = 1, .line = PPROF, .adds = 1, .proof = COUNT("mappings") " > 0"},
    {"ingest_folder", .is_sampled = true, .history = 1, .line = "ingest tests/fixtures/readers --time 2026-03-01",
     .adds = 5},
    {"ingest_runs", .is_sampled = true, .history = 1, .line = "ingest tests/fixtures/runs --time 2026-03-01", .adds = 3,
     .proof = COUNT("profile_sources") " = 1 AND " COUNT("main.samples WHERE length(summaries)") " = 1"},
    {"ingest_legacy", .is_sampled = true, .history = 1, .line = "ingest tests/fixtures/pprof/shop-goroutine.txt",
     .adds = 1},
    {"ingest_dump", .history = 1, .line = DUMP, .adds = 5, .proof = COUNT("dumps") " = 1"},
    {"add_sources", .history = 1, .line = SOURCES, .adds = 1, .proof = COUNT("source_files") " = 1"},
    {"add_binary", .is_sampled = true, .history = 1, .line = BINARY, .adds = 1},
    {"roll_up", .history = 15, .line = FOLDED "--time 2026-03-01T10:00:30Z", .adds = 1,
     .proof = COUNT("rollups") " = 1"},
    {"seal", .history = 2, .seals = true, .line = FOLDED "--time 2026-03-01T11:00:00Z", .adds = 1,
     .proof = COUNT("spaces WHERE is_outline") " = 1 AND " COUNT("rollups") " = 1"},
    {"rebuild", .is_sampled = true, .history = 2, .seals = true, .setup = {FOLDED "--time 2026-03-01T11:00:00Z"},
     .line = "verify rebuild", .proof = COUNT("rollups") " = 1"},
    {"remove", .history = 2, .seals = true, .setup = {PPROF}, .line = "rm @1 @3", .removes = 2,
     .proof = COUNT("mappings") " = 0"},
    {"prune", .history = 2, .setup = {DUMP, SOURCES, FOLDED "--time 2026-03-02T11:00:00Z --label service_name=new"},
     .line = "prune --max-age 2h", .removes = 8, .proof = COUNT("spaces") " = 1 AND " COUNT("contents") " = 0"},
    {"prune_to_size", .is_sampled = true, .history = 2, .setup = {PPROF " --label release=1"},
     .line = "prune --max-size 1KiB --keep {release=\"1\"}", .removes = 2},
    {"remove_dump", .is_sampled = true, .history = 1, .setup = {DUMP}, .line = "ir rm @1", .removes = 5},
    {"remove_sources", .is_sampled = true, .history = 1, .setup = {SOURCES}, .line = "sources rm 1", .removes = 1,
     .proof = COUNT("contents") " = 0"},
    {"remove_binary", .is_sampled = true, .history = 1, .setup = {BINARY}, .line = "binaries rm 1", .removes = 1,
     .proof = COUNT("contents") " = 0"},
    {"verify", .is_sampled = true, .history = 2, .seals = true, .setup = {PPROF, DUMP, SOURCES}, .line = "verify"},
    {"top", .is_sampled = true, .history = 2, .seals = true, .setup = {FOLDED "--time 2026-03-01"}, .is_cold = true,
     .line = "top app"},
    {"sql", .is_sampled = true, .setup = {PPROF},
     .line = "sql -- SELECT * FROM samples, scopes, lines, metrics, series_labels LIMIT 2"},
    {"status", .is_sampled = true, .history = 1, .setup = {DUMP, SOURCES}, .line = "status --json"},
    {"show_graph", .is_sampled = true, .setup = {DUMP}, .line = "ir show 5"},
    {0},
};
