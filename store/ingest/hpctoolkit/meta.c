#include "store/ingest/hpctoolkit/meta.h"

#include <ctype.h>
#include <inttypes.h>

#include "store/ingest/hpctoolkit/records.h"

enum section { GENERAL, ID_KINDS, METRICS, CONTEXTS };
enum relation { LEXICAL, CALL, INLINED_CALL };
enum context_type { FUNCTION, LOOP, LINE, INSTRUCTION };
enum context_flag { HAS_FUNCTION = 1, HAS_SOURCE = 2, HAS_POINT = 4 };
enum { CONTEXT_SIZE = 0x20, WORD = 8, COMBINE_BY_SUM = 0 };

/** Contexts that are still to be read: the children of one parent, end to end. */
struct siblings {
    uint64_t offset, end;
    pdb_id parent;
};

struct reader {
    struct pdb_hpc_run *run;
    struct pdb_str file;
    struct pdb_hpc_meta *meta;
    PDB_VEC(struct siblings) pending;
};

/** Any number of records may point to one string, or to one array of such records. */
static struct pdb_error *read_string(struct reader *reader, uint64_t offset, struct pdb_str *out)
{
    PDB_TRY(pdb_hpc_string(reader->file, offset, out));
    return pdb_allowance_spend(&reader->run->reading->allowance, CONTEXT_SIZE + out->len);
}

static struct pdb_error *read_id_kinds(struct reader *reader)
{
    struct pdb_str header;
    struct pdb_hpc_array names;
    PDB_TRY(pdb_hpc_section(reader->file, ID_KINDS, 0x09, &header));
    PDB_TRY(
        pdb_hpc_array(reader->file, pdb_hpc_field(header, 0, 8), pdb_hpc_field(header, 0x08, 1), WORD, WORD, &names));
    for (size_t i = 0; i < names.count; i++) {
        struct pdb_str name;
        char *lower;
        PDB_TRY(read_string(reader, pdb_hpc_field(pdb_hpc_item(&names, i), 0, 8), &name));
        PDB_TRY(PDB_NEW(reader->run->scratch, name.len, &lower));
        for (size_t k = 0; k < name.len; k++)
            lower[k] = (char)tolower((unsigned char)name.data[k]);
        PDB_TRY(PDB_VEC_PUSH(reader->run->scratch, &reader->meta->id_kinds, (struct pdb_str){lower, name.len}));
    }
    return NULL;
}

/** Records what an id means if its propagation, to which `record` points first, is one that we read. */
static struct pdb_error *add_meaning(struct reader *reader, struct pdb_str record, uint64_t id, size_t metric,
                                     pdb_hpc_meanings *meanings)
{
    struct pdb_str propagation, name;
    PDB_TRY(pdb_hpc_record(reader->file, pdb_hpc_field(record, 0, 8), WORD, &propagation));
    PDB_TRY(read_string(reader, pdb_hpc_field(propagation, 0, 8), &name));
    PDB_TRY(PDB_VEC_RESIZE(reader->run->scratch, meanings, PDB_MAX(meanings->len, id + 1)));
    if (pdb_str_is(name, "function"))
        meanings->items[id] = (struct pdb_hpc_meaning){PDB_HPC_FUNCTION, metric};
    else if (pdb_str_is(name, "execution"))
        meanings->items[id] = (struct pdb_hpc_meaning){PDB_HPC_EXECUTION, metric};
    return NULL;
}

static struct pdb_error *read_metric(struct reader *reader, struct pdb_str header, struct pdb_str record)
{
    struct pdb_str file = reader->file, name;
    struct pdb_hpc_array instances, summaries;
    size_t metric;
    PDB_TRY(read_string(reader, pdb_hpc_field(record, 0, 8), &name));
    PDB_TRY(pdb_hpc_add_metric(reader->run, name, &metric));
    PDB_TRY(pdb_hpc_array(file, pdb_hpc_field(record, 0x08, 8), pdb_hpc_field(record, 0x18, 2),
                          pdb_hpc_field(header, 0x0d, 1), 0x0a, &instances));
    PDB_TRY(pdb_hpc_array(file, pdb_hpc_field(record, 0x10, 8), pdb_hpc_field(record, 0x1a, 2),
                          pdb_hpc_field(header, 0x0e, 1), 0x14, &summaries));
    for (size_t i = 0; i < instances.count; i++) {
        struct pdb_str instance = pdb_hpc_item(&instances, i);
        PDB_TRY(add_meaning(reader, instance, pdb_hpc_field(instance, 0x08, 2), metric, &reader->meta->values));
    }
    for (size_t i = 0; i < summaries.count; i++) {
        struct pdb_str summary = pdb_hpc_item(&summaries, i), formula;
        PDB_TRY(read_string(reader, pdb_hpc_field(summary, 0x08, 8), &formula));
        if (pdb_str_is(formula, "$$") && pdb_hpc_field(summary, 0x10, 1) == COMBINE_BY_SUM)
            PDB_TRY(add_meaning(reader, summary, pdb_hpc_field(summary, 0x12, 2), metric, &reader->meta->sums));
    }
    return NULL;
}

static struct pdb_error *read_metrics(struct reader *reader)
{
    struct pdb_str header;
    struct pdb_hpc_array metrics;
    PDB_TRY(pdb_hpc_section(reader->file, METRICS, 0x0f, &header));
    PDB_TRY(pdb_hpc_array(reader->file, pdb_hpc_field(header, 0, 8), pdb_hpc_field(header, 0x08, 4),
                          pdb_hpc_field(header, 0x0c, 1), 0x1c, &metrics));
    if (metrics.count > PDB_HPC_MAX_COLUMNS)
        return pdb_error_new(PDB_TOO_LARGE, "it has more than %d metrics", PDB_HPC_MAX_COLUMNS);
    for (size_t i = 0; i < metrics.count; i++)
        PDB_TRY(pdb_error_wrap(read_metric(reader, header, pdb_hpc_item(&metrics, i)), "metric %zu", i));
    return NULL;
}

/** The path of a module or a file; offset 0 gives none. */
static struct pdb_error *read_path(struct reader *reader, uint64_t offset, struct pdb_str *out)
{
    struct pdb_str record;
    if (offset == 0)
        return NULL;
    PDB_TRY(pdb_hpc_record(reader->file, offset, 0x10, &record));
    return read_string(reader, pdb_hpc_field(record, 0x08, 8), out);
}

static struct pdb_error *read_function(struct reader *reader, uint64_t offset, struct pdb_hpc_scope *scope)
{
    struct pdb_str record;
    if (offset == 0)
        return NULL;
    PDB_TRY(pdb_hpc_record(reader->file, offset, 0x24, &record));
    PDB_TRY(read_string(reader, pdb_hpc_field(record, 0, 8), &scope->name));
    PDB_TRY(read_path(reader, pdb_hpc_field(record, 0x08, 8), &scope->module));
    scope->offset = pdb_hpc_field(record, 0x10, 8);
    scope->line = (int64_t)pdb_hpc_field(record, 0x20, 4);
    return read_path(reader, pdb_hpc_field(record, 0x18, 8), &scope->file);
}

/** The optional words that follow a context's fixed part. */
static struct pdb_error *read_words(struct reader *reader, uint64_t flags, struct pdb_cursor *words,
                                    struct pdb_hpc_scope *scope)
{
    uint64_t pointer, number;
    if (flags & HAS_FUNCTION) {
        PDB_TRY(pdb_cursor_little_endian(words, WORD, &pointer));
        PDB_TRY(read_function(reader, pointer, scope));
    }
    if (flags & HAS_SOURCE) {
        PDB_TRY(pdb_cursor_little_endian(words, WORD, &pointer));
        PDB_TRY(pdb_cursor_little_endian(words, WORD, &number));
        PDB_TRY(read_path(reader, pointer, &scope->file));
        scope->line = (uint32_t)number;
    }
    if (flags & HAS_POINT) {
        PDB_TRY(pdb_cursor_little_endian(words, WORD, &pointer));
        PDB_TRY(pdb_cursor_little_endian(words, WORD, &scope->offset));
        PDB_TRY(read_path(reader, pointer, &scope->module));
    }
    return NULL;
}

/** An entry and a context start alike: the size and the offset of their children, then their id. A NULL scope stands
 * for that of the parent. */
static struct pdb_error *add_context(struct reader *reader, struct pdb_str record, struct pdb_hpc_context context,
                                     const struct pdb_hpc_scope *scope)
{
    struct pdb_hpc_meta *meta = reader->meta;
    uint64_t size = pdb_hpc_field(record, 0, 8), offset = pdb_hpc_field(record, 0x08, 8);
    uint64_t id = pdb_hpc_field(record, 0x10, 4);
    pdb_id index;
    PDB_TRY(pdb_intern_int(reader->run->scratch, &meta->context_ids, id, &index));
    if (index < meta->contexts.len)
        return pdb_error_new(PDB_MALFORMED, "context %" PRIu64 " is reached twice: the tree has a cycle", id);
    context.scope = meta->contexts.items[context.parent].scope;
    if (scope)
        PDB_TRY(pdb_hpc_add_scope(reader->run, context.scope, scope, &context.scope));
    PDB_TRY(PDB_VEC_PUSH(reader->run->scratch, &meta->contexts, context));
    if (size == 0)
        return NULL;
    struct pdb_str children;
    PDB_TRY(pdb_error_wrap(pdb_hpc_record(reader->file, offset, size, &children), "children of context %" PRIu64, id));
    return PDB_VEC_PUSH(reader->run->scratch, &reader->pending, (struct siblings){offset, offset + size, index});
}

/** Code without a symbol is named after its place, so that every report keeps such frames apart. */
static struct pdb_error *name_frame(struct reader *reader, struct pdb_hpc_scope *scope)
{
    if (!scope->module.len) {
        scope->name = PDB_STR("<unknown procedure>");
        return NULL;
    }
    struct pdb_str module = pdb_str_base_name(scope->module);
    return pdb_str_format(reader->run->scratch, &scope->name, "%.*s+0x%" PRIx64, PDB_STR_ARG(module), scope->offset);
}

static struct pdb_error *read_context(struct reader *reader, struct siblings *siblings)
{
    struct pdb_cursor cursor = {pdb_str_slice(reader->file, 0, siblings->end), siblings->offset};
    struct pdb_str record, words;
    PDB_TRY(pdb_cursor_take(&cursor, CONTEXT_SIZE, &record));
    PDB_TRY(pdb_cursor_take(&cursor, WORD * pdb_hpc_field(record, 0x17, 1), &words));
    uint64_t relation = pdb_hpc_field(record, 0x15, 1), type = pdb_hpc_field(record, 0x16, 1);
    if (relation > INLINED_CALL || type > INSTRUCTION)
        return pdb_cursor_error(&cursor, "a context has the unknown relation %" PRIu64 " or type %" PRIu64, relation,
                                type);

    struct pdb_hpc_scope scope = {.is_inlined = relation == INLINED_CALL};
    struct pdb_cursor word_cursor = {pdb_str_slice(reader->file, 0, cursor.offset), siblings->offset + CONTEXT_SIZE};
    PDB_TRY(read_words(reader, pdb_hpc_field(record, 0x14, 1), &word_cursor, &scope));
    siblings->offset = cursor.offset;
    scope.kind = relation != LEXICAL ? PDB_FRAME : type == LOOP ? PDB_LOOP : type == LINE ? PDB_LINE : PDB_BLOCK;
    if (scope.kind == PDB_FRAME && !scope.name.len)
        PDB_TRY(name_frame(reader, &scope));
    else
        scope.offset = 0; /* Where a function starts says nothing of where in it a sample fell. */

    struct pdb_hpc_context context = {.parent = siblings->parent, .is_lexical = relation == LEXICAL};
    bool is_part_of_line = relation == LEXICAL && type == INSTRUCTION;
    return add_context(reader, record, context, is_part_of_line ? NULL : &scope);
}

static struct pdb_error *read_entry(struct reader *reader, struct pdb_str record)
{
    static const char *const names[] = {"<partial unwind>", "<program root>", "<thread root>"};
    struct pdb_hpc_scope scope = {.kind = PDB_ENTRY};
    uint64_t kind = pdb_hpc_field(record, 0x14, 2);
    if (kind < PDB_COUNT_OF(names))
        scope.name = pdb_str_of(names[kind]);
    else
        PDB_TRY(read_string(reader, pdb_hpc_field(record, 0x18, 8), &scope.name));
    return add_context(reader, record, (struct pdb_hpc_context){0}, &scope);
}

static struct pdb_error *read_tree(struct reader *reader)
{
    pdb_id root;
    PDB_TRY(pdb_intern_int(reader->run->scratch, &reader->meta->context_ids, 0, &root));
    PDB_TRY(PDB_VEC_PUSH(reader->run->scratch, &reader->meta->contexts, (struct pdb_hpc_context){0}));

    struct pdb_str header;
    struct pdb_hpc_array entries;
    PDB_TRY(pdb_hpc_section(reader->file, CONTEXTS, 0x0b, &header));
    PDB_TRY(pdb_hpc_array(reader->file, pdb_hpc_field(header, 0, 8), pdb_hpc_field(header, 0x08, 2),
                          pdb_hpc_field(header, 0x0a, 1), 0x20, &entries));
    for (size_t i = 0; i < entries.count; i++)
        PDB_TRY(read_entry(reader, pdb_hpc_item(&entries, i)));
    while (reader->pending.len) {
        struct siblings siblings = reader->pending.items[--reader->pending.len];
        while (siblings.offset < siblings.end)
            PDB_TRY(read_context(reader, &siblings));
    }
    return NULL;
}

struct pdb_error *pdb_hpc_read_meta(struct pdb_hpc_run *run, struct pdb_str file, struct pdb_hpc_meta *out)
{
    struct reader reader = {.run = run, .file = file, .meta = out};
    struct pdb_str general;
    PDB_TRY(pdb_hpc_check_file(file, "meta"));
    PDB_TRY(pdb_hpc_section(file, GENERAL, WORD, &general));
    PDB_TRY(read_string(&reader, pdb_hpc_field(general, 0, 8), &run->title));
    PDB_TRY(read_id_kinds(&reader));
    PDB_TRY(read_metrics(&reader));
    return read_tree(&reader);
}
