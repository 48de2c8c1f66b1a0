/* profdb rm */
#include "query/retention/pruning.h"
#include "query/select/selection.h"
#include "store/graphs/dumps.h"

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

struct choice {
    struct pdb_context *context;
    const struct pdb_window *window;
    struct pdb_store *store;
    PDB_VEC(struct pdb_source) sources;
    bool has_selector;
    pdb_items items; /* The profiles, then the dumps. */
    struct pdb_removed found;
};

static struct pdb_error *parse_sources(struct choice *choice)
{
    struct pdb_arena *arena = choice->context->arena;
    const pdb_strs *texts = &choice->context->request->arguments[0];
    for (size_t i = 0; i < texts->len; i++) {
        struct pdb_source source;
        PDB_TRY(pdb_source_parse(arena, (struct pdb_origin){0}, texts->items[i], &source));
        if (source.kind == PDB_SOURCE_PATH)
            return pdb_error_new(PDB_USAGE, "%s is a path; rm takes stored profiles, by id or by selector",
                                 source.text.data);
        choice->has_selector |= source.kind == PDB_SOURCE_SERIES;
        PDB_TRY(PDB_VEC_PUSH(arena, &choice->sources, source));
    }
    return NULL;
}

/* An id names a profile, and --last counts profiles, so only a plain selector takes dumps. */
static struct pdb_error *find_dumps(struct choice *choice, pdb_items *out)
{
    struct pdb_arena *arena = choice->context->arena;
    pdb_stored_dumps dumps = {0};
    if (choice->has_selector && !choice->window->last)
        PDB_TRY(pdb_dumps_list(choice->store, arena, pdb_window_range(choice->window), &dumps));
    for (size_t i = 0; i < dumps.len; i++) {
        bool is_named = false;
        for (size_t s = 0; s < choice->sources.len; s++) {
            struct pdb_source *source = &choice->sources.items[s];
            bool passes = false;
            if (source->kind == PDB_SOURCE_SERIES)
                PDB_TRY(pdb_selector_test(&source->selector, dumps.items[i].labels, &passes));
            source->has_matched |= passes;
            is_named |= passes;
        }
        if (is_named)
            PDB_TRY(PDB_VEC_PUSH(arena, out, (struct pdb_item){.kind = PDB_ITEM_DUMP, .id = dumps.items[i].id}));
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

/* A source that has matched a dump need not match a profile. */
static struct pdb_error *list_profile_sources(const struct choice *choice, pdb_strs *out)
{
    for (size_t i = 0; i < choice->sources.len; i++) {
        struct pdb_source *source = &choice->sources.items[i];
        struct pdb_selection trial = {.context = choice->context, .window = *choice->window, .allow_rollups = true};
        if (source->has_matched)
            PDB_TRY(pdb_error_ignore(pdb_select(&trial, &(pdb_strs){&source->text, 1, 1}), PDB_NOT_FOUND));
        if (!source->has_matched || trial.pieces.len)
            PDB_TRY(PDB_VEC_PUSH(choice->context->arena, out, source->text));
    }
    return NULL;
}

static struct pdb_error *choose(struct choice *choice)
{
    struct pdb_arena *arena = choice->context->arena;
    struct pdb_selection selection = {.context = choice->context, .window = *choice->window};
    pdb_items dumps = {0};
    pdb_strs sources = {0};
    PDB_TRY(parse_sources(choice));
    PDB_TRY(choice->context->host->store(choice->context, &choice->store));
    PDB_TRY(find_dumps(choice, &dumps));
    PDB_TRY(list_profile_sources(choice, &sources));
    if (sources.len)
        PDB_TRY(pdb_select(&selection, &sources));
    PDB_TRY(refuse_sample_labels(&selection));
    PDB_TRY(pdb_selection_keep_last(&selection));
    for (size_t i = 0; i < selection.pieces.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &choice->items,
                             (struct pdb_item){.kind = PDB_ITEM_PROFILE, .id = selection.pieces.items[i].part.id}));
    for (size_t i = 0; i < dumps.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &choice->items, dumps.items[i]));
    choice->found.counts[PDB_ITEM_PROFILE] = (int64_t)selection.pieces.len;
    choice->found.counts[PDB_ITEM_DUMP] = (int64_t)dumps.len;
    return NULL;
}

static void write_result(const struct choice *choice, const struct pdb_removed *removed, bool dry_run)
{
    struct pdb_out *out = choice->context->out;
    if (!pdb_request_format_is(choice->context->request, "json")) {
        pdb_out_text(out, dry_run ? "Would remove " : "Removed ");
        pdb_removed_write_text(out, removed);
        pdb_out_char(out, '\n');
        return;
    }
    struct pdb_json json = {.out = out};
    pdb_json_object(&json, NULL);
    pdb_json_int(&json, "removed", removed->counts[PDB_ITEM_PROFILE]);
    pdb_json_bool(&json, "dry_run", dry_run);
    pdb_removed_write_json(&json, removed);
    pdb_json_array(&json, "ids");
    for (int64_t i = 0; i < choice->found.counts[PDB_ITEM_PROFILE]; i++)
        pdb_json_int(&json, NULL, choice->items.items[i].id);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *run(struct pdb_context *context)
{
    const struct rm_options *chosen = pdb_request_options(context->request, &rm_group);
    struct choice choice = {.context = context, .window = pdb_request_options(context->request, &pdb_window_group)};
    PDB_TRY(choose(&choice));
    if (choice.has_selector && !chosen->yes && !chosen->dry_run) {
        struct pdb_str text;
        PDB_TRY(pdb_removed_text(context->arena, &choice.found, &text));
        return pdb_error_new(PDB_USAGE, "this would remove %s for good; add --yes to do so", text.data);
    }
    struct pdb_removed removed = choice.found;
    if (!chosen->dry_run) {
        struct pdb_writer *writer;
        pdb_store_end(choice.store);
        PDB_TRY(context->host->writer(context, &writer));
        PDB_TRY(pdb_remove_with_dependants(choice.store, writer, &choice.items, &removed));
    }
    write_result(&choice, &removed, chosen->dry_run);
    return NULL;
}

const struct pdb_command pdb_rm_command = {
    .name = "rm",
    .topic = PDB_TOPIC_STORE,
    .summary = "Remove stored profiles",
    .description =
        "A selector also takes the compiler dumps that it matches, unless --last is given. Sources, binaries "
        "and findings go with their last user; a dry run does not count those.",
    .examples = {"profdb rm @12 @13", "profdb rm 'shop{host=\"host-a\"}' --to 2026-11-03 --dry-run",
                 "profdb rm 'shop{host=\"host-a\"}' --to 2026-11-03 --yes"},
    .arguments = {{.name = "SOURCE", .parameter = "source", .repeats = true}},
    .groups = {&rm_group, &pdb_window_group},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = run,
};
