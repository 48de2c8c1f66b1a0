#include "schema/catalog.h"

enum { PAGE_SIZE = 4096 };

struct pdb_error *pdb_catalog_init(struct pdb_catalog *catalog, struct pdb_arena *arena)
{
    *catalog = (struct pdb_catalog){.arena = arena};
    PDB_TRY(PDB_VEC_RESIZE(arena, &catalog->mappings, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &catalog->functions, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &catalog->locations, 1));
    PDB_TRY(PDB_VEC_RESIZE(arena, &catalog->scopes, 1));
    return PDB_VEC_RESIZE(arena, &catalog->label_sets, 1);
}

void pdb_catalog_forget_indexes(struct pdb_catalog *catalog)
{
    struct pdb_catalog_index *indexes[] = {&catalog->mapping_index, &catalog->function_index, &catalog->location_index,
                                           &catalog->scope_index, &catalog->label_set_index};
    for (size_t i = 0; i < PDB_COUNT_OF(indexes); i++) {
        struct pdb_index *index = &indexes[i]->index;
        pdb_arena_discard(catalog->arena, index->slots, index->cap * sizeof *index->slots);
        *indexes[i] = (struct pdb_catalog_index){0};
    }
}

/** How to tell the entries of one array apart. */
struct entry_type {
    size_t size;
    uint64_t (*hash)(const void *entry);
    bool (*equal)(const void *a, const void *b);
    void (*prefetch)(const void *entry); /* What `equal` reads beyond the entry itself; may be NULL. */
};

struct entries {
    const void *items;
    size_t len;
    struct pdb_catalog_index *index;
};

/** Leaves *id at PDB_NO_ID, and the probe where the entry belongs, if no equal one has been indexed. */
static inline struct pdb_error *search(struct pdb_arena *arena, const struct entry_type *type, struct entries entries,
                                       const void *entry, struct pdb_probe *probe, pdb_id *id)
{
    PDB_TRY(pdb_index_probe(arena, &entries.index->index, type->hash(entry), probe));
    while (pdb_probe_next(probe, id))
        if (type->equal((const char *)entries.items + *id * type->size, entry))
            return NULL;
    *id = PDB_NO_ID;
    return NULL;
}

/** Indexes the entries that were appended directly. The blank one stays out: an entry may look like it. */
static struct pdb_error *catch_up(struct pdb_arena *arena, const struct entry_type *type, struct entries entries)
{
    struct pdb_catalog_index *index = entries.index;
    PDB_TRY(pdb_index_reserve(arena, &index->index, entries.len - index->covered));
    for (index->covered = PDB_MAX(index->covered, 1); index->covered < entries.len; index->covered++) {
        struct pdb_probe probe;
        pdb_id first;
        PDB_TRY(
            search(arena, type, entries, (const char *)entries.items + index->covered * type->size, &probe, &first));
        if (first == PDB_NO_ID)
            pdb_probe_insert(&probe, (pdb_id)index->covered);
    }
    return NULL;
}

static inline struct pdb_error *find(struct pdb_arena *arena, const struct entry_type *type, struct entries entries,
                                     const void *entry, struct pdb_probe *probe, pdb_id *id)
{
    if (entries.index->covered < entries.len)
        PDB_TRY(catch_up(arena, type, entries));
    return search(arena, type, entries, entry, probe, id);
}

/** Each pass asks for the memory that the next will read. It is inlined so that the type's functions are too. */
__attribute__((always_inline)) static inline struct pdb_error *find_batch(struct pdb_arena *arena,
                                                                          const struct entry_type *type,
                                                                          struct entries entries, const void *keys,
                                                                          size_t count, pdb_id *out)
{
    if (entries.index->covered < entries.len)
        PDB_TRY(catch_up(arena, type, entries));
    const struct pdb_index *index = &entries.index->index;
    const char *items = entries.items;
    struct pdb_probe probes[PDB_LOOKUP_BATCH];
    for (size_t i = 0; i < count; i++) {
        probes[i] = pdb_index_search(index, type->hash((const char *)keys + i * type->size));
        __builtin_prefetch(&index->slots[probes[i].at]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!pdb_probe_next(&probes[i], &out[i]))
            out[i] = 0;
        __builtin_prefetch(items + out[i] * type->size);
        __builtin_prefetch(items + (out[i] + 1) * type->size - 1);
    }
    for (size_t i = 0; type->prefetch && i < count; i++)
        type->prefetch(items + out[i] * type->size);
    for (size_t i = 0; i < count; i++)
        while (out[i] && !type->equal(items + out[i] * type->size, (const char *)keys + i * type->size))
            if (!pdb_probe_next(&probes[i], &out[i]))
                out[i] = 0;
    return NULL;
}

/** Indexes the entry that has just been appended, and gives its id. */
static pdb_id admit(struct pdb_catalog_index *index, const struct pdb_probe *probe)
{
    pdb_probe_insert(probe, (pdb_id)index->covered);
    return (pdb_id)index->covered++;
}

static uint64_t mapping_pages(const struct pdb_mapping *mapping)
{
    return (mapping->limit - mapping->start + PAGE_SIZE - 1) / PAGE_SIZE;
}

static struct pdb_str mapping_identity(const struct pdb_mapping *mapping)
{
    return mapping->build_id.len ? mapping->build_id : mapping->file;
}

bool pdb_mapping_same_class(const struct pdb_mapping *a, const struct pdb_mapping *b)
{
    return mapping_pages(a) == mapping_pages(b) && a->file_offset == b->file_offset &&
           pdb_str_equal(mapping_identity(a), mapping_identity(b));
}

static uint64_t hash_mapping(const void *entry)
{
    const struct pdb_mapping *mapping = entry;
    return pdb_hash_str(pdb_hash_int(pdb_hash_int(0, mapping_pages(mapping)), mapping->file_offset),
                        mapping_identity(mapping));
}

static bool equal_mappings(const void *a, const void *b)
{
    return pdb_mapping_same_class(a, b);
}

struct pdb_error *pdb_catalog_mapping(struct pdb_catalog *catalog, const struct pdb_mapping *mapping, pdb_id *out)
{
    static const struct entry_type type = {sizeof *mapping, hash_mapping, equal_mappings, NULL};
    struct entries entries = {catalog->mappings.items, catalog->mappings.len, &catalog->mapping_index};
    struct pdb_probe probe;
    PDB_TRY(find(catalog->arena, &type, entries, mapping, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    struct pdb_mapping copy = *mapping;
    PDB_TRY(pdb_str_copy(catalog->arena, copy.file, &copy.file));
    PDB_TRY(pdb_str_copy(catalog->arena, copy.build_id, &copy.build_id));
    PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->mappings, copy));
    *out = admit(entries.index, &probe);
    return NULL;
}

static uint64_t hash_function(const void *entry)
{
    const struct pdb_function *function = entry;
    uint64_t hash = pdb_hash_str(pdb_hash_int(0, (uint64_t)function->start_line), function->name);
    return pdb_hash_str(pdb_hash_str(hash, function->system_name), function->file);
}

static bool equal_functions(const void *left, const void *right)
{
    const struct pdb_function *a = left, *b = right;
    return a->start_line == b->start_line && pdb_str_equal(a->name, b->name) &&
           pdb_str_equal(a->system_name, b->system_name) && pdb_str_equal(a->file, b->file);
}

static void prefetch_function(const void *entry)
{
    const struct pdb_function *function = entry;
    __builtin_prefetch(function->name.data);
    __builtin_prefetch(function->file.data);
}

static const struct entry_type function_type = {sizeof(struct pdb_function), hash_function, equal_functions,
                                                prefetch_function};

struct pdb_error *pdb_catalog_find_functions(struct pdb_catalog *catalog, const struct pdb_function *functions,
                                             size_t count, pdb_id *out)
{
    struct entries entries = {catalog->functions.items, catalog->functions.len, &catalog->function_index};
    return find_batch(catalog->arena, &function_type, entries, functions, count, out);
}

struct pdb_error *pdb_catalog_function(struct pdb_catalog *catalog, const struct pdb_function *function, pdb_id *out)
{
    struct entries entries = {catalog->functions.items, catalog->functions.len, &catalog->function_index};
    struct pdb_probe probe;
    PDB_TRY(find(catalog->arena, &function_type, entries, function, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    struct pdb_function copy = *function;
    PDB_TRY(pdb_str_copy(catalog->arena, function->name, &copy.name));
    if (pdb_str_equal(copy.system_name, copy.name))
        copy.system_name = copy.name;
    else
        PDB_TRY(pdb_str_copy(catalog->arena, copy.system_name, &copy.system_name));
    PDB_TRY(pdb_str_copy(catalog->arena, copy.file, &copy.file));
    PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->functions, copy));
    *out = admit(entries.index, &probe);
    return NULL;
}

static uint64_t hash_location(const void *entry)
{
    const struct pdb_location *location = entry;
    uint64_t hash = pdb_hash_int(pdb_hash_int(0, location->offset), (uint64_t)location->mapping << 8 | location->kind);
    hash = pdb_hash_int(hash, (uint64_t)location->last_line);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct pdb_line *line = &location->lines[i];
        hash = pdb_hash_int(pdb_hash_int(hash, (uint64_t)line->column << 32 | line->function), (uint64_t)line->line);
    }
    return hash;
}

static bool equal_locations(const void *left, const void *right)
{
    const struct pdb_location *a = left, *b = right;
    if (a->offset != b->offset || a->mapping != b->mapping || a->kind != b->kind || a->line_count != b->line_count ||
        a->is_folded != b->is_folded || a->is_inlined != b->is_inlined || a->last_line != b->last_line)
        return false;
    for (uint32_t i = 0; i < a->line_count; i++)
        if (a->lines[i].function != b->lines[i].function || a->lines[i].line != b->lines[i].line ||
            a->lines[i].column != b->lines[i].column)
            return false;
    return true;
}

static void prefetch_location(const void *entry)
{
    __builtin_prefetch(((const struct pdb_location *)entry)->lines);
}

static const struct entry_type location_type = {sizeof(struct pdb_location), hash_location, equal_locations,
                                                prefetch_location};

struct pdb_error *pdb_catalog_find_locations(struct pdb_catalog *catalog, const struct pdb_location *locations,
                                             size_t count, pdb_id *out)
{
    struct entries entries = {catalog->locations.items, catalog->locations.len, &catalog->location_index};
    return find_batch(catalog->arena, &location_type, entries, locations, count, out);
}

struct pdb_error *pdb_catalog_location(struct pdb_catalog *catalog, const struct pdb_location *location, pdb_id *out)
{
    struct entries entries = {catalog->locations.items, catalog->locations.len, &catalog->location_index};
    struct pdb_probe probe;
    PDB_TRY(find(catalog->arena, &location_type, entries, location, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    struct pdb_location copy = *location;
    PDB_TRY(PDB_COPY(catalog->arena, location->lines, location->line_count, &copy.lines));
    PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->locations, copy));
    *out = admit(entries.index, &probe);
    return NULL;
}

static uint64_t hash_scope(const void *entry)
{
    const struct pdb_scope *scope = entry;
    return pdb_hash_int(0, (uint64_t)scope->parent << 32 | scope->location);
}

static bool equal_scopes(const void *left, const void *right)
{
    const struct pdb_scope *a = left, *b = right;
    return a->parent == b->parent && a->location == b->location;
}

static const struct entry_type scope_type = {sizeof(struct pdb_scope), hash_scope, equal_scopes, NULL};

struct pdb_error *pdb_catalog_find_scopes(struct pdb_catalog *catalog, const struct pdb_scope *scopes, size_t count,
                                          pdb_id *out)
{
    struct entries entries = {catalog->scopes.items, catalog->scopes.len, &catalog->scope_index};
    return find_batch(catalog->arena, &scope_type, entries, scopes, count, out);
}

struct pdb_error *pdb_catalog_scope(struct pdb_catalog *catalog, pdb_id parent, pdb_id location, pdb_id *out)
{
    struct entries entries = {catalog->scopes.items, catalog->scopes.len, &catalog->scope_index};
    struct pdb_scope scope = {parent, location};
    struct pdb_probe probe;
    PDB_TRY(find(catalog->arena, &scope_type, entries, &scope, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->scopes, scope));
    *out = admit(entries.index, &probe);
    return NULL;
}

static uint64_t hash_label_set(const void *entry)
{
    return pdb_labels_hash(*(const struct pdb_labels *)entry);
}

static bool equal_label_sets(const void *a, const void *b)
{
    return pdb_labels_compare(*(const struct pdb_labels *)a, *(const struct pdb_labels *)b) == 0;
}

struct pdb_error *pdb_catalog_label_set(struct pdb_catalog *catalog, struct pdb_labels labels, pdb_id *out)
{
    static const struct entry_type type = {sizeof labels, hash_label_set, equal_label_sets, NULL};
    *out = 0;
    if (labels.len == 0)
        return NULL;
    struct entries entries = {catalog->label_sets.items, catalog->label_sets.len, &catalog->label_set_index};
    struct pdb_probe probe;
    PDB_TRY(find(catalog->arena, &type, entries, &labels, &probe, out));
    if (*out != PDB_NO_ID)
        return NULL;
    PDB_TRY(pdb_labels_copy(catalog->arena, labels, &labels));
    PDB_TRY(PDB_VEC_PUSH(catalog->arena, &catalog->label_sets, labels));
    *out = admit(entries.index, &probe);
    return NULL;
}
