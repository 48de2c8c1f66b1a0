/* `ir rm`: removes stored dumps. */
#include <inttypes.h>

#include "query/ir/choose.h"
#include "query/ir/reports.h"
#include "query/retention/pruning.h"
#include "query/select/source.h"

struct remove_options {
    bool yes, dry_run;
};

static const struct pdb_option remove_options[] = {
    {.name = "yes",
     .parse = pdb_parse_switch,
     .field = offsetof(struct remove_options, yes),
     .help = "Needed to remove by selector"},
    {.name = "dry-run",
     .parse = pdb_parse_switch,
     .field = offsetof(struct remove_options, dry_run),
     .help = "Say what would go, and remove nothing"},
};

const struct pdb_option_group pdb_ir_remove_group = PDB_OPTION_GROUP("Removing", remove_options, struct remove_options);

static struct pdb_error *check_sources(struct pdb_context *context, const struct remove_options *options)
{
    const pdb_strs *sources = &context->request->arguments[0];
    for (size_t i = 0; i < sources->len; i++) {
        struct pdb_source source;
        PDB_TRY(pdb_source_parse(context->arena, pdb_context_origin(context), sources->items[i], &source));
        if (source.kind == PDB_SOURCE_PATH)
            return pdb_error_new(PDB_USAGE, "%s is a path; ir rm takes stored dumps, by id or by selector",
                                 source.path.data);
        if (source.kind == PDB_SOURCE_SERIES && !options->yes && !options->dry_run)
            return pdb_error_new(PDB_USAGE, "removing by selector needs --yes; --dry-run lists what would go");
    }
    return NULL;
}

static void write_json(const pdb_stored_dumps *dumps, bool dry_run, struct pdb_out *out)
{
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", dumps->len);
    pdb_json_bool(&json, "dry_run", dry_run);
    pdb_json_array(&json, "ids");
    for (size_t i = 0; i < dumps->len; i++)
        pdb_json_int(&json, NULL, dumps->items[i].id);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *remove_dumps(struct pdb_context *context, const pdb_stored_dumps *dumps)
{
    struct pdb_store *store;
    struct pdb_writer *writer;
    struct pdb_removed removed;
    pdb_items items = {0};
    for (size_t i = 0; i < dumps->len; i++)
        PDB_TRY(
            PDB_VEC_PUSH(context->arena, &items, (struct pdb_item){.kind = PDB_ITEM_DUMP, .id = dumps->items[i].id}));
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(context->host->writer(context, &writer));
    return pdb_remove_with_dependants(store, writer, &items, &removed);
}

struct pdb_error *pdb_ir_remove(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    const struct remove_options *options = pdb_request_options(request, &pdb_ir_remove_group);
    struct pdb_ir_choice choice;
    PDB_TRY(check_sources(context, options));
    PDB_TRY(pdb_ir_choose(context, &request->arguments[0], pdb_request_options(request, &pdb_window_group), &choice));
    if (!options->dry_run)
        PDB_TRY(remove_dumps(context, &choice.stored));
    if (pdb_request_format_is(request, "json")) {
        write_json(&choice.stored, options->dry_run, context->out);
        return NULL;
    }
    for (size_t i = 0; i < choice.stored.len; i++) {
        pdb_out_text(context->out, options->dry_run ? "Would remove dump " : "Removed dump ");
        pdb_ir_write_dump(context->out, &choice.stored.items[i]);
    }
    return NULL;
}
