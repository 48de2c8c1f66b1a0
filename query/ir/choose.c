#include "query/ir/choose.h"

#include <inttypes.h>

#include "query/select/hints.h"
#include "query/select/source.h"
#include "store/ingest/bgv/source.h"

enum { MAX_SUGGESTIONS = 8 };

static struct pdb_error *explain_no_match(struct pdb_context *context, struct pdb_store *store, struct pdb_str source)
{
    pdb_stored_dumps all = {0};
    PDB_TRY(pdb_dumps_list(store, context->arena, PDB_ALL_TIME, &all));
    if (all.len == 0)
        return pdb_error_new(PDB_NOT_FOUND, "no compiler graphs are stored: add a dump with `profdb ingest FILE.bgv`");
    pdb_strs series = {0};
    struct pdb_out text = {.arena = context->arena};
    for (size_t i = 0; i < all.len; i++) {
        struct pdb_str selector;
        pdb_selector_write(&text, all.items[i].labels);
        PDB_TRY(pdb_out_take(&text, &selector));
        PDB_TRY(PDB_VEC_PUSH(context->arena, &series, selector));
    }
    pdb_strs_sort_unique(&series);
    struct pdb_str list;
    PDB_TRY(
        pdb_str_join(context->arena, series.items, PDB_MIN(series.len, (size_t)MAX_SUGGESTIONS), PDB_STR(", "), &list));
    return pdb_error_new(PDB_NOT_FOUND, "no dump matches %.*s; from %s to %s there are dumps of %.*s%s",
                         PDB_STR_ARG(source), pdb_time_text(all.items[0].time).text,
                         pdb_time_text(all.items[all.len - 1].time).text, PDB_STR_ARG(list),
                         series.len > MAX_SUGGESTIONS ? " and more" : "");
}

static struct pdb_error *add_stored(struct pdb_context *context, const struct pdb_source *source,
                                    const struct pdb_window *window, pdb_stored_dumps *chosen)
{
    struct pdb_store *store;
    pdb_stored_dumps dumps = {0};
    struct pdb_range range = pdb_window_range(window);
    PDB_TRY(context->host->store(context, &store));
    if (source->kind == PDB_SOURCE_ID) {
        PDB_TRY(PDB_VEC_RESIZE(context->arena, &dumps, 1));
        PDB_TRY(pdb_dump_find(store, context->arena, source->id, dumps.items));
    } else {
        PDB_TRY(pdb_dumps_list(store, context->arena, range, &dumps));
    }
    size_t before = chosen->len;
    for (size_t i = 0; i < dumps.len; i++) {
        bool passes;
        PDB_TRY(pdb_selector_test(&source->selector, dumps.items[i].labels, &passes));
        if (passes && dumps.items[i].time >= range.from && dumps.items[i].time < range.to)
            PDB_TRY(PDB_VEC_PUSH(context->arena, chosen, dumps.items[i]));
    }
    return chosen->len > before ? NULL : explain_no_match(context, store, source->text);
}

static int compare_dumps(const void *left, const void *right, PDB_UNUSED void *context)
{
    const struct pdb_stored_dump *a = left, *b = right;
    return a->time != b->time ? PDB_COMPARE(a->time, b->time) : PDB_COMPARE(a->id, b->id);
}

static void keep_newest(pdb_stored_dumps *dumps, size_t limit)
{
    PDB_SORT(dumps->items, dumps->len, compare_dumps, NULL);
    size_t count = 0;
    for (size_t i = 0; i < dumps->len; i++)
        if (count == 0 || dumps->items[i].id != dumps->items[count - 1].id)
            dumps->items[count++] = dumps->items[i];
    dumps->len = limit ? PDB_MIN(limit, count) : count;
    if (dumps->len < count)
        memmove(dumps->items, dumps->items + count - dumps->len, dumps->len * sizeof *dumps->items);
}

struct pdb_error *pdb_ir_choose(struct pdb_context *context, const pdb_strs *sources, const struct pdb_window *window,
                                struct pdb_ir_choice *out)
{
    struct pdb_origin origin = pdb_context_origin(context);
    *out = (struct pdb_ir_choice){0};
    if (sources->len == 0) {
        struct pdb_store *store;
        PDB_TRY(context->host->store(context, &store));
        PDB_TRY(pdb_dumps_list(store, context->arena, pdb_window_range(window), &out->stored));
    }
    for (size_t i = 0; i < sources->len; i++) {
        struct pdb_source source;
        PDB_TRY(pdb_source_parse(context->arena, origin, sources->items[i], &source));
        if (source.kind != PDB_SOURCE_PATH)
            PDB_TRY(pdb_source_hint(context, &(pdb_series_list){0}, &source,
                                    add_stored(context, &source, window, &out->stored)));
        else if (source.selector.len)
            return pdb_error_new(PDB_USAGE, "%.*s: a dump in a file has no labels to select", PDB_STR_ARG(source.text));
        else
            PDB_TRY(pdb_input_find(context->arena, origin, source.path, &out->files));
    }
    keep_newest(&out->stored, (size_t)window->last);
    return NULL;
}

struct pdb_error *pdb_ir_open_file(struct pdb_context *context, struct pdb_arena *arena, const struct pdb_found *found,
                                   struct pdb_ir_dump *out, bool *is_dump)
{
    struct pdb_input input = {0};
    *is_dump = false;
    if (!found->is_special && !found->is_folder)
        PDB_TRY(pdb_bgv_open(arena, pdb_context_origin(context), found, &input, is_dump));
    if (!*is_dump && found->is_named)
        return pdb_error_new(PDB_MALFORMED, "%.*s: not a compiler graph dump (BGV)", PDB_STR_ARG(found->path));
    *out = (struct pdb_ir_dump){.file = input.file};
    out->file.name = found->path;
    return NULL;
}

static struct pdb_error *locate_stored(struct pdb_context *context, int64_t graph, struct pdb_ir_dump *dump,
                                       int64_t *index)
{
    struct pdb_store *store;
    int64_t id;
    *dump = (struct pdb_ir_dump){0};
    PDB_TRY(context->host->store(context, &store));
    PDB_TRY(pdb_dump_find_graph(store, graph, &id, index));
    return pdb_dump_find(store, context->arena, id, &dump->stored);
}

struct pdb_error *pdb_ir_locate(struct pdb_context *context, struct pdb_str text, struct pdb_ir_dump *dump,
                                int64_t *index)
{
    int64_t id;
    if (pdb_str_to_int(text, &id))
        return locate_stored(context, id, dump, index);
    size_t colon = pdb_str_find_last(text, ':');
    if (colon == PDB_NOWHERE || colon == 0 || !pdb_str_to_int(pdb_str_slice(text, colon + 1, text.len), index) ||
        *index < 0)
        return pdb_error_new(PDB_USAGE,
                             "\"%.*s\" names no graph: give an id from `profdb ir ls`, or PATH:INDEX counted from 0",
                             PDB_STR_ARG(text));
    struct pdb_str path;
    pdb_found_list found = {0};
    PDB_TRY(pdb_str_copy(context->arena, pdb_str_slice(text, 0, colon), &path));
    PDB_TRY(pdb_input_find(context->arena, pdb_context_origin(context), path, &found));
    if (found.len != 1 || !found.items[0].is_named)
        return pdb_error_new(PDB_USAGE, "%s is a folder: `profdb ir ls` lists the graphs in it", path.data);
    bool is_dump;
    return pdb_ir_open_file(context, context->arena, found.items, dump, &is_dump);
}

void pdb_ir_write_dump(struct pdb_out *out, const struct pdb_stored_dump *dump)
{
    pdb_out_printf(out, "@%" PRId64 "  %s  ", dump->id, pdb_time_text(dump->time / PDB_SECOND * PDB_SECOND).text);
    pdb_selector_write(out, dump->labels);
    pdb_out_char(out, '\n');
}
