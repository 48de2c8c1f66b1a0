/* profdb prune */
#include "query/context.h"
#include "query/retention/pruning.h"

static const struct pdb_option options[] = {
    {.name = "dry-run", .parse = pdb_parse_switch, .help = "Say what would go, and remove nothing"},
};
static const struct pdb_option_group dry_run_group = PDB_OPTION_GROUP("Removing", options, bool);

static void write_json(struct pdb_out *out, const struct pdb_pruning *pruning)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", pruning->removed.counts[PDB_ITEM_PROFILE]);
    pdb_json_bool(&json, "dry_run", !pruning->writer);
    pdb_removed_write_json(&json, &pruning->removed);
    pdb_json_int(&json, "bytes_before", pruning->size_before);
    pdb_json_int(&json, "bytes", pruning->size);
    pdb_json_end_object(&json);
}

static void write_text(struct pdb_out *out, const struct pdb_pruning *pruning)
{
    bool is_estimate = !pruning->writer && !pdb_removed_is_empty(&pruning->removed);
    pdb_out_text(out, pruning->writer ? "Removed " : "Would remove ");
    pdb_out_text(out, is_estimate && pruning->policy->max_size ? "about " : "");
    pdb_removed_write_text(out, &pruning->removed);
    pdb_out_printf(out, ", leaving %s%s of %s\n", is_estimate ? "about " : "", pdb_size_text(pruning->size).text,
                   pdb_size_text(pruning->size_before).text);
}

static struct pdb_error *run(struct pdb_context *context)
{
    const struct pdb_policy *policy = pdb_request_options(context->request, &pdb_policy_group);
    const bool *dry_run = pdb_request_options(context->request, &dry_run_group);
    if (!pdb_policy_has_limit(policy))
        return pdb_error_new(PDB_USAGE, "prune needs --max-age or --max-size");

    PDB_SCOPED(pdb_pruning_release)
    struct pdb_pruning pruning = {.policy = policy, .now = context->request->now, .is_thorough = true};
    struct pdb_store *store;
    pdb_strs idle = {0};
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_keeps_find_idle(store, context->arena, &policy->keeps, &idle));
    pdb_store_end(store);
    if (!*dry_run)
        PDB_TRY(context->host->writer(context, &pruning.writer));
    for (size_t i = 0; i < idle.len; i++)
        pdb_note(context, "--keep %s matches no series and no dump", idle.items[i].data);

    struct pdb_error *err = NULL;
    while (!err && !pruning.is_done) {
        err = pdb_check_cancelled(context);
        err = err ? err : pdb_pruning_step(&pruning, store);
    }
    if (err)
        return pdb_error_after_removing(err, pruning.writer ? &pruning.removed : &(struct pdb_removed){0});
    if (pdb_pruning_is_too_large(&pruning))
        pdb_note(context, "the database stays above --max-size, but nothing else may be removed");
    (pdb_request_format_is(context->request, "json") ? write_json : write_text)(context->out, &pruning);
    return NULL;
}

const struct pdb_command pdb_prune_command = {
    .name = "prune",
    .topic = PDB_TOPIC_OPERATE,
    .summary = "Remove the oldest data, and shrink the database",
    .description = "Sources, binaries and findings go with the last profile or dump that uses them. It works in small "
                   "steps beside ingest, and also on a full disk. `serve` takes the same limits and keeps to them.",
    .examples = {"profdb prune --max-age 30d --dry-run",
                 "profdb prune --max-age 90d --max-size 20GiB --keep '{release=\"true\"}'"},
    .groups = {&pdb_policy_group, &dry_run_group},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = run,
};
