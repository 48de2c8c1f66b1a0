/* profdb rm */
#include "query/browse/browse.h"

struct rm_options {
    bool yes, dry_run;
};

static const struct pdb_option options[] = {
    {.name = "yes",
     .parse = pdb_parse_switch,
     .field = offsetof(struct rm_options, yes),
     .help = "Needed to remove by selector"},
    {.name = "dry-run",
     .parse = pdb_parse_switch,
     .field = offsetof(struct rm_options, dry_run),
     .help = "Say what would go, and remove nothing"},
};
static const struct pdb_option_group rm_group = PDB_OPTION_GROUP("Removing", options, struct rm_options);

static struct pdb_error *check_sources(struct pdb_context *context, bool *has_selector)
{
    const pdb_strs *sources = &context->request->arguments[0];
    for (size_t i = 0; i < sources->len; i++) {
        struct pdb_source source;
        PDB_TRY(pdb_source_parse(context->arena, (struct pdb_origin){0}, sources->items[i], &source));
        if (source.kind == PDB_SOURCE_PATH)
            return pdb_error_new(PDB_USAGE, "%s is a path; rm takes stored profiles, by id or by selector",
                                 source.text.data);
        *has_selector |= source.kind == PDB_SOURCE_SERIES;
    }
    return NULL;
}

static struct pdb_error *refuse_sample_labels(const struct pdb_selection *selection)
{
    for (size_t i = 0; i < selection->pieces.len; i++) {
        const struct pdb_piece *piece = &selection->pieces.items[i];
        if (piece->residues.len)
            return pdb_error_new(PDB_USAGE, "%.*s is a sample label, and rm removes only whole profiles",
                                 PDB_STR_ARG(piece->residues.items->selector.items->key));
    }
    return NULL;
}

static void write_result(struct pdb_context *context, const int64_t *ids, size_t count, size_t removed, bool dry_run)
{
    if (!pdb_request_format_is(context->request, "json")) {
        pdb_out_printf(context->out, "%s %zu profile%s\n", dry_run ? "Would remove" : "Removed", removed,
                       removed == 1 ? "" : "s");
        return;
    }
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", removed);
    pdb_json_bool(&json, "dry_run", dry_run);
    pdb_json_array(&json, "ids");
    for (size_t i = 0; i < count; i++)
        pdb_json_int(&json, NULL, ids[i]);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *run(struct pdb_context *context)
{
    const struct rm_options *chosen = pdb_request_options(context->request, &rm_group);
    const struct pdb_window *window = pdb_request_options(context->request, &pdb_window_group);
    struct pdb_selection selection = {.context = context, .window = *window};
    bool has_selector = false;
    PDB_TRY(check_sources(context, &has_selector));
    PDB_TRY(pdb_select(&selection, &context->request->arguments[0]));
    PDB_TRY(refuse_sample_labels(&selection));
    PDB_TRY(pdb_selection_keep_last(&selection));

    size_t count = selection.pieces.len, removed = count;
    if (has_selector && !chosen->yes && !chosen->dry_run)
        return pdb_error_new(PDB_USAGE, "this would remove %zu profile%s for good; add --yes to do so", count,
                             count == 1 ? "" : "s");
    int64_t *ids;
    PDB_TRY(PDB_NEW(context->arena, count, &ids));
    for (size_t i = 0; i < count; i++)
        ids[i] = selection.pieces.items[i].part.id;
    if (!chosen->dry_run) {
        struct pdb_writer *writer;
        PDB_TRY(context->host->writer(context, &writer));
        PDB_TRY(pdb_writer_remove(writer, ids, count, &removed));
    }
    write_result(context, ids, count, removed, chosen->dry_run);
    return NULL;
}

const struct pdb_command pdb_rm_command = {
    .name = "rm",
    .topic = PDB_TOPIC_STORE,
    .summary = "Remove stored profiles",
    .examples = {"profdb rm @12 @13", "profdb rm 'shop{host=\"host-a\"}' --to 2026-11-03 --dry-run",
                 "profdb rm 'shop{host=\"host-a\"}' --to 2026-11-03 --yes"},
    .arguments = {{.name = "SOURCE", .parameter = "source", .repeats = true}},
    .groups = {&rm_group, &pdb_window_group},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = run,
};
