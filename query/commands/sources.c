/* profdb sources add, ls and rm */
#include <inttypes.h>

#include "base/escape.h"
#include "base/interner.h"
#include "base/units.h"
#include "query/listing/gather.h"
#include "query/render/removed.h"
#include "query/render/table.h"
#include "query/select/source.h"

static struct pdb_error *check_selector(struct pdb_arena *arena, struct pdb_str text)
{
    struct pdb_source source;
    PDB_TRY(pdb_source_parse(arena, (struct pdb_origin){0}, text, &source));
    if (source.kind == PDB_SOURCE_SERIES)
        return NULL;
    return pdb_error_new(PDB_USAGE, "%.*s is no selector; write one like 'shop{version=\"1.2.0\"}'", PDB_STR_ARG(text));
}

static void write_added(struct pdb_context *context, const struct pdb_new_source_set *set, size_t skipped)
{
    if (pdb_request_format_is(context->request, "json")) {
        struct pdb_json json = {.out = context->out};
        pdb_json_object(&json, NULL);
        pdb_json_int(&json, "id", set->id);
        pdb_json_str(&json, "selector", set->selector);
        pdb_json_int(&json, "files", set->files.len);
        pdb_json_int(&json, "skipped", skipped);
        pdb_json_bool(&json, "duplicate", set->is_duplicate);
        pdb_json_end_object(&json);
        return;
    }
    pdb_out_printf(context->out, "%s %zu file%s as set %" PRId64 ", for ",
                   set->is_duplicate ? "Already stored:" : "Stored", set->files.len, PDB_PLURAL(set->files.len),
                   set->id);
    pdb_escape_text(context->out, set->selector);
    if (skipped)
        pdb_out_printf(context->out, "; skipped %zu (hidden, not text, too large or outside the folder)", skipped);
    pdb_out_char(context->out, '\n');
}

/* Sources may come before their profiles, so this is no error; but it is how a misspelt service shows. */
static struct pdb_error *note_if_unmatched(struct pdb_context *context, struct pdb_str text)
{
    struct pdb_store *store;
    pdb_series_list series;
    pdb_selector selector = {0};
    bool matches = false;
    PDB_TRY(pdb_selector_parse(context->arena, text, &selector));
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_store_series(store, context->arena, &series));
    for (size_t i = 0; i < series.len && !matches; i++)
        PDB_TRY(pdb_selector_test(&selector, series.items[i].labels, &matches));
    if (!matches)
        pdb_note(context, "no stored profile matches %.*s yet; see `profdb labels`", PDB_STR_ARG(text));
    return NULL;
}

static struct pdb_error *run_add(struct pdb_context *context)
{
    const struct pdb_request *request = context->request;
    struct pdb_str folder = request->arguments[0].items[0];
    struct pdb_new_source_set set = {.selector = request->arguments[1].items[0], .time = request->now};
    pdb_files uploads = request->uploads;
    size_t skipped;
    struct pdb_writer *writer;
    PDB_TRY(check_selector(context->arena, set.selector));
    if (context->may_read_disk)
        PDB_TRY(pdb_gather_folder(context, folder, &uploads));
    PDB_TRY(pdb_gather_set(context, folder, &uploads, &set, &skipped));
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_sources_add(writer, &set));
    write_added(context, &set, skipped);
    return note_if_unmatched(context, set.selector);
}

/* Sends only what will be stored: a checkout also holds its history and its build products. */
static struct pdb_error *send_add(struct pdb_context *context)
{
    struct pdb_request request = *context->request;
    PDB_TRY(check_selector(context->arena, request.arguments[1].items[0]));
    PDB_TRY(pdb_gather_folder(context, request.arguments[0].items[0], &request.uploads));
    return context->host->ask_daemon(context, &request, context->out);
}

static struct pdb_error *load_sets(struct pdb_context *context, struct pdb_store **store, pdb_source_sets *sets)
{
    PDB_TRY(context->host->store(context, store));
    return pdb_sources_list(*store, context->arena, sets);
}

static struct pdb_error *write_sets_json(struct pdb_context *context, struct pdb_store *store,
                                         const pdb_source_sets *sets)
{
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "sources");
    for (size_t i = 0; i < sets->len; i++) {
        int64_t files, bytes;
        PDB_TRY(pdb_sources_measure(store, sets->items[i].id, &files, &bytes));
        pdb_json_object(&json, NULL);
        pdb_json_int(&json, "id", sets->items[i].id);
        pdb_json_str(&json, "selector", sets->items[i].selector);
        pdb_json_int(&json, "files", files);
        pdb_json_int(&json, "bytes", bytes);
        pdb_json_time(&json, "added", sets->items[i].added);
        pdb_json_end_object(&json);
    }
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
    return NULL;
}

static struct pdb_error *run_ls(struct pdb_context *context)
{
    struct pdb_store *store;
    pdb_source_sets sets;
    PDB_TRY(load_sets(context, &store, &sets));
    if (pdb_request_format_is(context->request, "json"))
        return write_sets_json(context, store, &sets);

    const struct pdb_column columns[] = {
        {PDB_STR("ID"), PDB_ALIGN_RIGHT},   {PDB_STR("ADDED"), PDB_ALIGN_LEFT},    {PDB_STR("FILES"), PDB_ALIGN_RIGHT},
        {PDB_STR("SIZE"), PDB_ALIGN_RIGHT}, {PDB_STR("SELECTOR"), PDB_ALIGN_LEFT},
    };
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < sets.len; i++) {
        int64_t files, bytes;
        PDB_TRY(pdb_sources_measure(store, sets.items[i].id, &files, &bytes));
        pdb_table_printf(&table, "%" PRId64, sets.items[i].id);
        pdb_table_printf(&table, "%s", pdb_time_text(sets.items[i].added / PDB_SECOND * PDB_SECOND).text);
        pdb_table_printf(&table, "%" PRId64, files);
        pdb_table_printf(&table, "%s", pdb_unit_text((double)bytes, PDB_STR("bytes"), PDB_STR("auto")).text);
        pdb_table_add(&table, sets.items[i].selector);
    }
    return pdb_table_write(&table, context->out);
}

static bool has_matcher(const pdb_selector *selector, const struct pdb_matcher *wanted)
{
    for (const struct pdb_matcher *matcher = selector->items; matcher < selector->items + selector->len; matcher++)
        if (pdb_str_equal(matcher->key, wanted->key) && pdb_str_equal(matcher->value, wanted->value) &&
            matcher->is_negated == wanted->is_negated && !matcher->regex == !wanted->regex)
            return true;
    return false;
}

/* By its id, or by its selector however that is spelled. */
static struct pdb_error *names_set(struct pdb_arena *arena, struct pdb_str word, const struct pdb_source_set *set,
                                   bool *out)
{
    int64_t id;
    if (pdb_str_to_int(word, &id)) {
        *out = id == set->id;
        return NULL;
    }
    pdb_selector given = {0}, stored = {0};
    PDB_TRY(pdb_selector_parse(arena, word, &given));
    PDB_TRY(pdb_selector_parse(arena, set->selector, &stored));
    *out = given.len == stored.len;
    for (size_t i = 0; *out && i < given.len; i++)
        *out = has_matcher(&stored, &given.items[i]) && has_matcher(&given, &stored.items[i]);
    return NULL;
}

static struct pdb_error *run_rm(struct pdb_context *context)
{
    const pdb_strs *words = &context->request->arguments[0];
    struct pdb_store *store;
    pdb_source_sets sets;
    struct pdb_int_interner ids = {0};
    PDB_TRY(load_sets(context, &store, &sets));
    for (size_t i = 0; i < words->len; i++) {
        pdb_id place = PDB_NO_ID;
        for (size_t k = 0; k < sets.len; k++) {
            bool is_named;
            PDB_TRY(names_set(context->arena, words->items[i], &sets.items[k], &is_named));
            if (is_named)
                PDB_TRY(pdb_intern_int(context->arena, &ids, (uint64_t)sets.items[k].id, &place));
        }
        if (place == PDB_NO_ID)
            return pdb_error_new(PDB_NOT_FOUND,
                                 "no stored sources have the id or selector %.*s; see `profdb sources ls`",
                                 PDB_STR_ARG(words->items[i]));
    }
    struct pdb_writer *writer;
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_sources_remove(writer, (const int64_t *)ids.keys.items, ids.keys.len));
    pdb_write_removed(context, (const int64_t *)ids.keys.items, ids.keys.len, "source set", "source sets");
    return NULL;
}

const struct pdb_command pdb_sources_add_command = {
    .name = "sources add",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Keep a folder's source text for the profiles that a selector matches",
    .description =
        "It serves profiles that are stored before and after, so an old release lists with its own text when "
        "the checkout has moved on. Equal files are stored once. Hidden and binary files are skipped.",
    .examples = {"profdb sources add . 'shop{version=\"1.2.0\"}'"},
    .arguments = {{.name = "DIR", .parameter = "dir", .kind = PDB_ARGUMENT_PATH},
                  {.name = "SELECTOR", .parameter = "selector"}},
    .access = PDB_ACCESS_WRITE,
    .writes = true,
    .run = run_add,
    .run_remotely = send_add,
};

const struct pdb_command pdb_sources_ls_command = {
    .name = "sources ls",
    .topic = PDB_TOPIC_LISTING,
    .summary = "List the stored sets of source text",
    .examples = {"profdb sources ls"},
    .run = run_ls,
};

const struct pdb_command pdb_sources_rm_command = {
    .name = "sources rm",
    .topic = PDB_TOPIC_LISTING,
    .summary = "Remove stored source text",
    .description = "SET is an id from `sources ls`, or the selector with which sets were added.",
    .examples = {"profdb sources rm 3", "profdb sources rm 'shop{version=\"1.0.0\"}'"},
    .arguments = {{.name = "SET", .parameter = "set", .repeats = true}},
    .access = PDB_ACCESS_ADMIN,
    .writes = true,
    .run = run_rm,
};
