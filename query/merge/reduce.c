#include "query/merge/reduce.h"

#include "schema/import.h"

static enum pdb_detail detail_of_node(const struct pdb_node *node)
{
    if (node->address || node->object.len)
        return PDB_KEEP_ALL;
    return node->line || node->column || node->start_line ? PDB_KEEP_LINES : PDB_KEEP_NAMES;
}

struct pdb_error *pdb_details_for_nodes(const struct pdb_profile *part, const struct pdb_node_options *options,
                                        enum pdb_detail *details)
{
    struct pdb_node_table table;
    PDB_TRY(pdb_node_table_init(&table, part->arena, &part->catalog, options));
    for (pdb_id id = 1; id < part->catalog.locations.len; id++) {
        struct pdb_steps steps;
        PDB_TRY(pdb_node_table_steps(&table, id, &steps));
        details[id] = PDB_MAX(details[id], PDB_KEEP_NAMES);
        for (size_t i = 0; i < steps.len; i++)
            details[id] = PDB_MAX(details[id], detail_of_node(&table.nodes.items[steps.items[i].node]));
    }
    return NULL;
}

void pdb_reduction_init(struct pdb_reduction *reduction, struct pdb_profile *result, size_t metric)
{
    struct pdb_tally empty = {.arena = result->arena, .samples.width = result->header.metrics.len};
    *reduction = (struct pdb_reduction){result, metric, empty, empty};
}

/** Appends a twin without a start line for each function, and one with only a name for each mapping. */
static struct pdb_error *add_twins(struct pdb_catalog *catalog)
{
    size_t count = catalog->functions.len;
    PDB_TRY(PDB_VEC_RESIZE(catalog->arena, &catalog->functions, 2 * count));
    for (size_t id = 1; id < count; id++) {
        catalog->functions.items[count + id] = catalog->functions.items[id];
        catalog->functions.items[count + id].start_line = 0;
    }
    count = catalog->mappings.len;
    PDB_TRY(PDB_VEC_RESIZE(catalog->arena, &catalog->mappings, 2 * count));
    for (size_t id = 1; id < count; id++)
        catalog->mappings.items[count + id].file = catalog->mappings.items[id].file;
    return NULL;
}

static struct pdb_error *strip_locations(struct pdb_catalog *catalog, const enum pdb_detail *details)
{
    pdb_id first_twin = (pdb_id)catalog->functions.len, first_module = (pdb_id)catalog->mappings.len;
    PDB_TRY(add_twins(catalog));
    for (size_t id = 1; id < catalog->locations.len; id++) {
        struct pdb_location *location = &catalog->locations.items[id];
        if (details[id] == PDB_KEEP_NOTHING || details[id] >= PDB_KEEP_ALL)
            continue;
        location->offset = 0;
        location->mapping = details[id] == PDB_KEEP_MODULE && location->mapping ? first_module + location->mapping : 0;
        if (details[id] != PDB_KEEP_NAMES)
            continue;
        struct pdb_line *lines;
        PDB_TRY(PDB_NEW(catalog->arena, location->line_count, &lines));
        for (size_t i = 0; i < location->line_count; i++)
            lines[i].function = location->lines[i].function ? first_twin + location->lines[i].function : 0;
        location->lines = lines;
    }
    return NULL;
}

/** Each scope comes to hang under its nearest ancestor that is kept. */
static struct pdb_error *pass_over_locations(struct pdb_catalog *catalog, const enum pdb_detail *details)
{
    struct pdb_scope *scopes = catalog->scopes.items;
    bool *is_caller;
    PDB_TRY(PDB_NEW(catalog->arena, catalog->scopes.len, &is_caller));
    for (size_t id = catalog->scopes.len - 1; id > 0; id--)
        is_caller[scopes[id].parent] |= is_caller[id] || details[scopes[id].location] == PDB_KEEP_CALLERS;
    for (size_t id = 1; id < catalog->scopes.len; id++) {
        if (!scopes[scopes[id].parent].location)
            scopes[id].parent = scopes[scopes[id].parent].parent;
        if (details[scopes[id].location] == PDB_KEEP_NOTHING && !is_caller[id])
            scopes[id].location = 0;
    }
    return NULL;
}

/** Reports may look at entries that no sample uses, and at the order of label sets. */
static struct pdb_error *import_entries(struct pdb_import *import, size_t functions, const enum pdb_detail *details)
{
    pdb_id ignored;
    for (pdb_id id = 1; id < functions; id++)
        PDB_TRY(pdb_catalog_function(import->to, &import->from->functions.items[id], &import->functions[id]));
    for (pdb_id id = 1; id < import->from->locations.len; id++)
        if (details[id] != PDB_KEEP_NOTHING)
            PDB_TRY(pdb_import_location(import, id, &ignored));
    for (pdb_id id = 1; id < import->from->label_sets.len; id++)
        PDB_TRY(pdb_import_label_set(import, id, &ignored));
    return NULL;
}

static struct pdb_error *add_roster(struct pdb_profile *result, const struct pdb_header *header)
{
    for (size_t i = 0; i < header->roster.len; i++) {
        pdb_id id;
        PDB_TRY(pdb_catalog_label_set(&result->catalog, header->roster.items[i], &id));
        PDB_TRY(PDB_VEC_PUSH(result->arena, &result->header.roster, result->catalog.label_sets.items[id]));
    }
    return NULL;
}

struct pdb_error *pdb_reduction_add(struct pdb_reduction *reduction, struct pdb_profile *part, const pdb_id *mappings,
                                    const enum pdb_detail *details)
{
    size_t functions = part->catalog.functions.len, mapping_count = part->catalog.mappings.len;
    PDB_TRY(strip_locations(&part->catalog, details));
    PDB_TRY(pass_over_locations(&part->catalog, details));

    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, part->arena, &part->catalog, &reduction->result->catalog));
    memcpy(import.mappings, mappings, mapping_count * sizeof *mappings);
    PDB_TRY(import_entries(&import, functions, details));
    for (size_t i = 0; i < part->samples.keys.len; i++) {
        struct pdb_sample key = part->samples.keys.items[i];
        const pdb_sum *row = pdb_samples_row(&part->samples, i);
        bool is_negative = (row[reduction->metric] ? row[reduction->metric] : row[0]) < 0;
        PDB_TRY(pdb_import_sample(&import, &key));
        PDB_TRY(pdb_tally_add(is_negative ? &reduction->negative : &reduction->positive, key, row, 1));
    }
    return add_roster(reduction->result, &part->header);
}

struct pdb_error *pdb_reduction_finish(struct pdb_reduction *reduction)
{
    struct pdb_profile *result = reduction->result;
    const struct pdb_samples *negative = &reduction->negative.samples;
    const pdb_ids *first_rows = &reduction->positive.first_rows;
    pdb_catalog_forget_indexes(&result->catalog);
    pdb_tally_start_afresh(&reduction->positive);
    pdb_arena_discard(result->arena, first_rows->items, first_rows->cap * sizeof *first_rows->items);
    result->samples = reduction->positive.samples;
    for (size_t i = 0; i < negative->keys.len; i++) {
        pdb_sum *row;
        PDB_TRY(pdb_samples_append(result->arena, &result->samples, negative->keys.items[i], &row));
        memcpy(row, pdb_samples_row(negative, i), negative->width * sizeof *row);
    }
    return NULL;
}
