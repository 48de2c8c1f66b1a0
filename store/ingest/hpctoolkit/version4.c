/* Version 4 databases: the own costs of each thread, from profile.db. A context's own cost is its "function" value less
 * those of the children that lie inside it. */
#include <inttypes.h>
#include <math.h>

#include "store/ingest/hpctoolkit/meta.h"
#include "store/ingest/hpctoolkit/records.h"

enum { PROFILE_SIZE = 0x2c, VALUE_SIZE = 10, INDEX_SIZE = 12, ID_SIZE = 16, IS_SUMMARY = 1, MAX_IDS = 32 };

/** Less than this share of a value is what is left of subtracting doubles. */
#define NOISE 1e-12

struct cell {
    double function, inside;
};

struct reader {
    struct pdb_hpc_run *run;
    struct pdb_hpc_meta meta;
    struct pdb_str file;
    size_t unread;    /* Bytes that no profile has claimed: profiles that overlap would take quadratic time. */
    double *unplaced; /* By metric: the totals that the profiles state, less the costs found. */
    double *totals;
};

/** The values of one profile, by (context, metric). */
struct cells {
    struct pdb_arena *arena;
    struct pdb_int_interner keys;
    PDB_VEC(struct cell) items;
};

static struct pdb_error *find_cell(struct cells *cells, pdb_id context, size_t metric, struct cell **out)
{
    pdb_id id;
    PDB_TRY(pdb_intern_int(cells->arena, &cells->keys, pdb_id_pair(context, (pdb_id)metric), &id));
    if (id == cells->items.len)
        PDB_TRY(PDB_VEC_PUSH(cells->arena, &cells->items, (struct cell){0}));
    *out = &cells->items.items[id];
    return NULL;
}

static struct pdb_error *read_value(struct reader *reader, const pdb_hpc_meanings *meanings, pdb_id context,
                                    struct pdb_str record, struct cells *cells)
{
    uint64_t id = pdb_hpc_field(record, 0, 2);
    if (id >= meanings->len || meanings->items[id].propagation == PDB_HPC_UNUSED)
        return NULL;
    struct pdb_hpc_meaning meaning = meanings->items[id];
    double value = pdb_double_from_bits(pdb_hpc_field(record, 0x02, 8));
    PDB_TRY(pdb_hpc_check_value(value));
    if (meaning.propagation == PDB_HPC_EXECUTION) {
        if (context == 0) {
            reader->totals[meaning.metric] += value;
            reader->unplaced[meaning.metric] += value;
        }
        return NULL;
    }
    struct cell *cell;
    PDB_TRY(find_cell(cells, context, meaning.metric, &cell));
    cell->function += value;
    if (reader->meta.contexts.items[context].is_lexical) {
        PDB_TRY(find_cell(cells, reader->meta.contexts.items[context].parent, meaning.metric, &cell));
        cell->inside += value;
    }
    return NULL;
}

static struct pdb_error *read_cells(struct reader *reader, struct pdb_str profile, const pdb_hpc_meanings *meanings,
                                    struct cells *cells)
{
    struct pdb_hpc_array values, indexes;
    PDB_TRY(pdb_hpc_array(reader->file, pdb_hpc_field(profile, 0x08, 8), pdb_hpc_field(profile, 0, 8), VALUE_SIZE,
                          VALUE_SIZE, &values));
    PDB_TRY(pdb_hpc_array(reader->file, pdb_hpc_field(profile, 0x18, 8), pdb_hpc_field(profile, 0x10, 4), INDEX_SIZE,
                          INDEX_SIZE, &indexes));
    if (values.bytes.len + indexes.bytes.len > reader->unread)
        return pdb_error_new(PDB_MALFORMED, "its values overlap those of other profiles");
    reader->unread -= values.bytes.len + indexes.bytes.len;

    for (size_t i = 0; i < indexes.count; i++) {
        struct pdb_str index = pdb_hpc_item(&indexes, i);
        uint64_t id = pdb_hpc_field(index, 0, 4), first = pdb_hpc_field(index, 0x04, 8);
        uint64_t end = i + 1 < indexes.count ? pdb_hpc_field(pdb_hpc_item(&indexes, i + 1), 0x04, 8) : values.count;
        if (first > end || end > values.count)
            return pdb_error_new(PDB_MALFORMED, "the values of context %" PRIu64 " lie outside the profile's", id);
        /* A context that meta.db does not list is an instruction, whose cost is in its line's already. */
        pdb_id context = pdb_find_int(&reader->meta.context_ids, id);
        for (size_t k = first; k < end && context != PDB_NO_ID; k++)
            PDB_TRY(read_value(reader, meanings, context, pdb_hpc_item(&values, k), cells));
    }
    return NULL;
}

static struct pdb_error *add_costs(struct reader *reader, struct pdb_str profile, const pdb_hpc_meanings *meanings,
                                   pdb_id label_set)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {.limit = reader->run->scratch->limit};
    struct cells cells = {.arena = &arena};
    PDB_TRY(read_cells(reader, profile, meanings, &cells));
    for (size_t i = 0; i < cells.items.len; i++) {
        uint64_t key = cells.keys.keys.items[i];
        const struct cell *cell = &cells.items.items[i];
        struct pdb_hpc_cost cost = {
            {reader->meta.contexts.items[key >> 32].scope, label_set}, (uint32_t)key, cell->function - cell->inside};
        if (cost.value <= NOISE * fabs(cell->function))
            continue;
        reader->unplaced[cost.metric] -= cost.value;
        PDB_TRY(pdb_hpc_add_cost(reader->run, cost));
    }
    return NULL;
}

/** A label for each id of the tuple. A GPU stream counts as a thread, and gets that label too: "gpu 1.7". */
static struct pdb_error *read_tuple(struct reader *reader, uint64_t offset, pdb_id *label_set)
{
    struct pdb_str tuple;
    struct pdb_hpc_array ids;
    PDB_TRY(pdb_hpc_record(reader->file, offset, 0x08, &tuple));
    PDB_TRY(pdb_hpc_array(reader->file, offset + 0x08, pdb_hpc_field(tuple, 0, 2), ID_SIZE, ID_SIZE, &ids));
    if (ids.count > MAX_IDS)
        return pdb_error_new(PDB_TOO_LARGE, "byte %" PRIu64 ": a thread's %zu ids are past the limit of %d", offset,
                             ids.count, MAX_IDS);

    struct pdb_arena *scratch = reader->run->scratch;
    struct pdb_label labels[MAX_IDS + 1] = {0};
    struct pdb_str stream = {0};
    for (size_t i = 0; i < ids.count; i++) {
        uint64_t kind = pdb_hpc_field(pdb_hpc_item(&ids, i), 0, 1), id = pdb_hpc_field(pdb_hpc_item(&ids, i), 0x04, 4);
        if (kind >= reader->meta.id_kinds.len)
            return pdb_error_new(PDB_MALFORMED, "byte %" PRIu64 ": id kind %" PRIu64 " is not in meta.db", offset,
                                 kind);
        labels[i].key = reader->meta.id_kinds.items[kind];
        PDB_TRY(pdb_str_format(scratch, &labels[i].text, "%" PRIu64, id));
        if (pdb_str_starts_with(labels[i].key, PDB_STR("gpu")))
            PDB_TRY(
                pdb_str_format(scratch, &stream, "%.*s%s%" PRIu64, PDB_STR_ARG(stream), stream.len ? "." : "gpu ", id));
    }
    size_t count = ids.count;
    if (stream.len && !pdb_labels_find(pdb_labels_sort(labels, count), PDB_STR("thread")))
        labels[count++] = (struct pdb_label){.key = PDB_STR("thread"), .text = stream};
    return pdb_hpc_add_thread(reader->run, labels, count, label_set);
}

static struct pdb_error *read_thread(struct reader *reader, struct pdb_str profile)
{
    pdb_id label_set = 0;
    uint64_t tuple = pdb_hpc_field(profile, 0x20, 8);
    if (tuple)
        PDB_TRY(read_tuple(reader, tuple, &label_set));
    return add_costs(reader, profile, &reader->meta.values, label_set);
}

/** The file states each total apart from the costs. Where the two differ, something was not understood. */
static struct pdb_error *check_totals(struct reader *reader)
{
    const struct pdb_header *header = &reader->run->profile->header;
    for (size_t i = 0; i < header->metrics.len; i++) {
        double total = reader->totals[i], unplaced = reader->unplaced[i];
        if (total < 1e-300 || fabs(unplaced) <= PDB_HPC_ROUNDING * total)
            continue;
        PDB_TRY(pdb_reading_warn(reader->run->reading, "the scopes' %.*s adds up to %g, but the stated total is %g",
                                 PDB_STR_ARG(header->metrics.items[i].name), total - unplaced, total));
        if (unplaced > 0)
            PDB_TRY(pdb_hpc_add_cost(reader->run, (struct pdb_hpc_cost){.metric = i, .value = unplaced}));
    }
    return NULL;
}

static struct pdb_error *read_profiles(struct reader *reader)
{
    struct pdb_str header;
    struct pdb_hpc_array profiles;
    PDB_TRY(pdb_hpc_check_file(reader->file, "prof"));
    PDB_TRY(pdb_hpc_section(reader->file, 0, 0x0d, &header));
    PDB_TRY(pdb_hpc_array(reader->file, pdb_hpc_field(header, 0, 8), pdb_hpc_field(header, 0x08, 4),
                          pdb_hpc_field(header, 0x0c, 1), PROFILE_SIZE, &profiles));
    size_t threads = 0;
    for (size_t i = 1; i < profiles.count; i++) {
        struct pdb_str profile = pdb_hpc_item(&profiles, i);
        if (pdb_hpc_field(profile, 0x28, 4) & IS_SUMMARY)
            continue;
        threads++;
        PDB_TRY(pdb_error_wrap(read_thread(reader, profile), "profile %zu", i));
    }
    /* Profile 0 is the sum of the others, and is needed only without them. */
    if (profiles.count && !threads)
        PDB_TRY(pdb_error_wrap(add_costs(reader, pdb_hpc_item(&profiles, 0), &reader->meta.sums, 0), "profile 0"));
    return check_totals(reader);
}

struct pdb_error *pdb_hpc_read_version_4(struct pdb_hpc_run *run, struct pdb_str meta, struct pdb_str profiles)
{
    struct reader reader = {.run = run, .file = profiles, .unread = profiles.len};
    PDB_TRY(pdb_error_wrap(pdb_hpc_read_meta(run, meta, &reader.meta), "meta.db"));
    PDB_TRY(PDB_NEW(run->scratch, run->profile->header.metrics.len, &reader.unplaced));
    PDB_TRY(PDB_NEW(run->scratch, run->profile->header.metrics.len, &reader.totals));
    return pdb_error_wrap(read_profiles(&reader), "profile.db");
}
