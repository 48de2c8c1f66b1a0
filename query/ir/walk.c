#include "query/ir/walk.h"

#include <inttypes.h>

#include "store/graphs/volume.h"
#include "store/ingest/bgv/reader.h"

struct pdb_ir_walk {
    struct pdb_context *context;
    struct pdb_arena arena;
    pdb_ir_visitor *visit;
    void *argument;
    pdb_records groups;

    struct pdb_bgv_reader *reader; /* For a file; the next two are for a stored dump. */
    struct pdb_store *store;
    struct pdb_volume volume;

    struct memo {
        PDB_VEC(uint32_t) answers;
        int64_t volume;
    } memos[PDB_MEMO_COUNT];
};

static void release_walk(struct pdb_ir_walk *walk)
{
    pdb_volume_release(&walk->volume);
    pdb_arena_release(&walk->arena);
}

static struct pdb_error *visit_graph(struct pdb_ir_entry *entry, const struct pdb_record *graph)
{
    entry->graph = graph;
    entry->groups = entry->walk->groups.items;
    PDB_TRY(pdb_check_cancelled(entry->walk->context));
    return entry->walk->visit(entry, entry->walk->argument);
}

static struct pdb_error *walk_stored(struct pdb_ir_walk *walk, struct pdb_ir_entry *entry)
{
    pdb_records graphs = {0};
    PDB_TRY(walk->context->host->store(walk->context, &walk->store));
    PDB_TRY(pdb_dump_records(walk->store, &walk->arena, entry->dump->stored.id, &walk->groups, &graphs));
    for (size_t i = 0; i < graphs.len && !entry->is_done; i++)
        PDB_TRY(visit_graph(entry, &graphs.items[i]));
    return NULL;
}

static struct pdb_error *keep_group(struct pdb_ir_walk *walk, struct pdb_record group)
{
    PDB_TRY(pdb_str_copy(&walk->arena, group.name, &group.name));
    PDB_TRY(pdb_str_copy(&walk->arena, group.method, &group.method));
    return PDB_VEC_PUSH(&walk->arena, &walk->groups, group);
}

static struct pdb_error *walk_file(struct pdb_ir_walk *walk, struct pdb_ir_entry *entry)
{
    const struct pdb_file *file = &entry->dump->file;
    struct pdb_bgv_source source;
    PDB_TRY(pdb_error_wrap(pdb_bgv_source_of(&walk->arena, file, &source), "%s", file->name.data));
    PDB_TRY(pdb_bgv_reader_new(&walk->arena, source, &walk->reader));
    while (!entry->is_done) {
        const struct pdb_record *record;
        PDB_TRY(pdb_error_wrap(pdb_bgv_reader_next(walk->reader, &record), "%s", file->name.data));
        if (!record)
            break;
        if (record->kind == PDB_RECORD_GRAPH)
            PDB_TRY(visit_graph(entry, record));
        else if (record->kind == PDB_RECORD_GROUP)
            PDB_TRY(keep_group(walk, *record));
    }
    struct pdb_str warning = pdb_bgv_reader_warning(walk->reader);
    if (warning.len)
        pdb_note(walk->context, "%s: %s", file->name.data, warning.data);
    return NULL;
}

struct pdb_error *pdb_ir_walk_dump(struct pdb_context *context, const struct pdb_ir_dump *dump, pdb_ir_visitor *visit,
                                   void *argument)
{
    PDB_SCOPED(release_walk)
    struct pdb_ir_walk walk = {
        .context = context, .arena.limit = PDB_IR_MAX_MEMORY, .visit = visit, .argument = argument};
    struct pdb_ir_entry entry = {.dump = dump, .walk = &walk};
    return dump->stored.id ? walk_stored(&walk, &entry) : walk_file(&walk, &entry);
}

struct pdb_error *pdb_ir_walk_sources(struct pdb_context *context, const pdb_strs *sources,
                                      const struct pdb_window *window, pdb_ir_visitor *visit, void *argument)
{
    struct pdb_ir_choice choice;
    PDB_TRY(pdb_ir_choose(context, sources, window, &choice));
    for (size_t i = 0; i < choice.stored.len; i++)
        PDB_TRY(pdb_ir_walk_dump(context, &(struct pdb_ir_dump){.stored = choice.stored.items[i]}, visit, argument));

    size_t skipped = 0;
    for (size_t i = 0; i < choice.files.len; i++) {
        PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
        struct pdb_ir_dump dump;
        bool is_dump;
        PDB_TRY(pdb_ir_open_file(context, &scratch, &choice.files.items[i], &dump, &is_dump));
        if (is_dump)
            PDB_TRY(pdb_ir_walk_dump(context, &dump, visit, argument));
        skipped += !is_dump;
    }
    if (sources->len && choice.stored.len == 0 && skipped == choice.files.len)
        return pdb_error_new(PDB_NOT_FOUND, "%.*s holds no compiler graph dump", PDB_STR_ARG(sources->items[0]));
    if (skipped)
        pdb_note(context, "files skipped because they are no dumps: %zu", skipped);
    return NULL;
}

struct pdb_error *pdb_ir_entry_terms(const struct pdb_ir_entry *entry, const struct pdb_terms **out)
{
    struct pdb_ir_walk *walk = entry->walk;
    *out = walk->reader ? pdb_bgv_reader_terms(walk->reader) : &walk->volume.terms;
    struct pdb_term_address phase = {entry->dump->stored.id, entry->graph->volume, entry->graph->term, PDB_TERM_PHASE};
    return walk->reader ? NULL : pdb_volume_load(walk->store, phase, &walk->volume);
}

struct pdb_error *pdb_ir_entry_nodes(const struct pdb_ir_entry *entry, const struct pdb_terms **terms,
                                     const struct pdb_term **nodes)
{
    PDB_TRY(pdb_ir_entry_terms(entry, terms));
    const struct pdb_term *graph = pdb_term_part(*terms, pdb_term_at(*terms, entry->graph->term), PDB_PHASE_GRAPH);
    *nodes = pdb_term_part(*terms, graph, PDB_GRAPH_NODES);
    return NULL;
}

struct pdb_error *pdb_ir_entry_memo(const struct pdb_ir_entry *entry, enum pdb_ir_memo which, uint32_t **out)
{
    struct memo *memo = &entry->walk->memos[which];
    const struct pdb_terms *terms;
    PDB_TRY(pdb_ir_entry_terms(entry, &terms));
    if (memo->volume != entry->graph->volume)
        memo->answers.len = 0;
    memo->volume = entry->graph->volume;
    PDB_TRY(PDB_VEC_RESIZE(&entry->walk->arena, &memo->answers, terms->all.len));
    *out = memo->answers.items;
    return NULL;
}

static const struct pdb_record *group_around(const struct pdb_ir_entry *entry, const struct pdb_record *record)
{
    return record->group == PDB_NO_RECORD ? NULL : &entry->groups[record->group];
}

const struct pdb_record *pdb_ir_entry_unit(const struct pdb_ir_entry *entry)
{
    const struct pdb_record *group = group_around(entry, entry->graph);
    while (group && !group->method.len && group_around(entry, group))
        group = group_around(entry, group);
    return group;
}

const struct pdb_record *pdb_ir_entry_compilation(const struct pdb_ir_entry *entry)
{
    const struct pdb_record *group = group_around(entry, entry->graph);
    while (group && group_around(entry, group))
        group = group_around(entry, group);
    return group;
}

static struct pdb_error *full_name(struct pdb_arena *arena, const struct pdb_ir_entry *entry, struct pdb_str *out)
{
    size_t length = 0;
    for (const struct pdb_record *record = entry->graph; record; record = group_around(entry, record))
        length += record->name.len + 1;
    char *name;
    PDB_TRY(PDB_NEW(arena, length, &name));
    *out = (struct pdb_str){name, --length};
    for (const struct pdb_record *record = entry->graph; record; record = group_around(entry, record)) {
        length -= record->name.len;
        if (record->name.len)
            memcpy(name + length, record->name.data, record->name.len);
        if (length)
            name[--length] = '/';
    }
    return NULL;
}

struct pdb_error *pdb_ir_heading_of(struct pdb_arena *arena, const struct pdb_ir_entry *entry,
                                    struct pdb_ir_heading *out)
{
    *out = (struct pdb_ir_heading){.record = *entry->graph, .dump = entry->dump->stored.id};
    PDB_TRY(full_name(arena, entry, &out->name));
    out->record.name = pdb_str_slice(out->name, out->name.len - entry->graph->name.len, out->name.len);
    if (out->dump)
        return pdb_str_format(arena, &out->id, "%" PRId64, entry->graph->id);
    return pdb_str_format(arena, &out->id, "%s:%" PRId64, entry->dump->file.name.data, entry->graph->index);
}

void pdb_ir_json_id(struct pdb_json *json, const char *key, const struct pdb_ir_heading *heading)
{
    if (heading->dump)
        pdb_json_int(json, key, heading->record.id);
    else
        pdb_json_str(json, key, heading->id);
}

void pdb_ir_json_heading(struct pdb_json *json, const struct pdb_ir_heading *heading)
{
    pdb_ir_json_id(json, "id", heading);
    pdb_json_str(json, "name", heading->name);
    pdb_json_int(json, "index", heading->record.index);
    pdb_json_int(json, "number", heading->record.number);
    pdb_json_bool(json, "duplicate", heading->record.is_duplicate);
}
