/* profdb verify, and profdb verify rebuild */
#include <inttypes.h>

#include "base/escape.h"
#include "query/context.h"
#include "store/inspect/verify.h"

static struct pdb_error *on_progress(const struct pdb_verification *check)
{
    struct pdb_context *context = check->target;
    if (context->host->progress && check->profiles <= check->expected_profiles)
        context->host->progress(context, (size_t)check->profiles, (size_t)check->expected_profiles);
    return pdb_check_cancelled(context);
}

static bool is_cancelled(const struct pdb_verification *check)
{
    const struct pdb_context *context = check->target;
    return context->host->is_cancelled(context);
}

static void write_json(struct pdb_out *out, const struct pdb_verification *check)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_bool(&json, "ok", check->problems.len == 0);
    pdb_json_int(&json, "profiles", check->profiles);
    pdb_json_int(&json, "rollups", check->rollups);
    pdb_json_array(&json, "problems");
    for (size_t i = 0; i < check->problems.len; i++) {
        const struct pdb_problem *problem = &check->problems.items[i];
        pdb_json_object(&json, NULL);
        pdb_json_str(&json, "message", problem->message);
        pdb_json_array(&json, "profiles");
        for (size_t j = 0; j < problem->profiles.len; j++)
            pdb_json_int(&json, NULL, problem->profiles.items[j]);
        pdb_json_end_array(&json);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

/* Such as " @1 to @20, @23". */
static void write_ids(struct pdb_out *out, const pdb_profile_ids *ids)
{
    for (size_t start = 0, last = 0; start < ids->len; start = ++last) {
        while (last + 1 < ids->len && ids->items[last + 1] - 1 == ids->items[last])
            last++;
        pdb_out_printf(out, "%s @%" PRId64, start ? "," : "", ids->items[start]);
        if (last > start)
            pdb_out_printf(out, " to @%" PRId64, ids->items[last]);
    }
}

static void write_text(struct pdb_out *out, const struct pdb_verification *check)
{
    for (size_t i = 0; i < check->problems.len; i++) {
        const struct pdb_problem *problem = &check->problems.items[i];
        pdb_escape_text(out, problem->message);
        if (problem->profiles.len > 0) {
            pdb_out_text(out, "\n    affects");
            write_ids(out, &problem->profiles);
        }
        pdb_out_char(out, '\n');
    }
    pdb_out_printf(out, "Checked %" PRId64 " profile%s and %" PRId64 " rollup%s: ", check->profiles,
                   PDB_PLURAL(check->profiles), check->rollups, PDB_PLURAL(check->rollups));
    if (check->problems.len == 0)
        pdb_out_text(out, "ok\n");
    else
        pdb_out_printf(out, "%zu problem%s\n", check->problems.len, PDB_PLURAL(check->problems.len));
}

static struct pdb_error *run(struct pdb_context *context)
{
    struct pdb_verification check = {
        .arena = context->arena, .on_progress = on_progress, .is_cancelled = is_cancelled, .target = context};
    PDB_TRY(context->host->store(context, &check.store));
    PDB_TRY(pdb_store_verify(&check));
    if (pdb_request_format_is(context->request, "json"))
        write_json(context->out, &check);
    else
        write_text(context->out, &check);
    if (check.problems.len > 0)
        context->exit = PDB_EXIT_FAILED;
    return NULL;
}

const struct pdb_command pdb_verify_command = {
    .name = "verify",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Read the whole database and report any damage",
    .description = "Checks the file, every checksum and reference, each profile's totals, and each rollup against its "
                   "profiles. The status is 1 if anything is damaged. Profiles that are not named stay readable; "
                   "remove the others with `profdb rm`, and ingest them again. It can run beside a writer.",
    .examples = {"profdb verify", "profdb --db backup.db verify --json"},
    .run = run,
};

static struct pdb_error *rebuild(struct pdb_context *context)
{
    struct pdb_store *store;
    struct pdb_writer *writer;
    PDB_TRY(context->host->store(context, &store)); /* The writer would create a database that is missing. */
    pdb_store_end(store);                           /* Or its snapshot would hold up the log. */
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_writer_rebuild_rollups(writer));
    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_json_bool(&json, "ok", true);
        pdb_json_end_object(&json);
    } else {
        pdb_out_text(context->out, "Rebuilt the rollups\n");
    }
    return NULL;
}

const struct pdb_command pdb_verify_rebuild_command = {
    .name = "verify rebuild",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Make every rollup again from the profiles",
    .description = "Rollups are derived data, so this repairs any damage that `verify` finds in them. Ingest waits "
                   "meanwhile; queries go on.",
    .examples = {"profdb verify rebuild"},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = rebuild,
};
