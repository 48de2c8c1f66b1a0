#include "store/spaces/cache.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/interner.h"
#include "store/spaces/sketch.h"

struct pdb_cache_entry {
    struct pdb_cache_entry *older;
    struct pdb_arena arena;
    struct pdb_dictionary dictionary;
    struct pdb_sketch sketch;
    uint64_t transaction; /* In which it was last brought up to date. */
};

static void drop_entry(struct pdb_cache_entry **link)
{
    struct pdb_cache_entry *entry = *link;
    *link = entry->older;
    pdb_arena_release(&entry->arena);
    free(entry);
}

/* Unlinks the space's entry; NULL if there is none. */
static struct pdb_cache_entry *take_entry(struct pdb_cache *cache, int64_t space)
{
    struct pdb_cache_entry **link = &cache->newest;
    while (*link && (*link)->dictionary.space != space)
        link = &(*link)->older;
    struct pdb_cache_entry *entry = *link;
    if (entry)
        *link = entry->older;
    return entry;
}

static struct pdb_error *name_space(const struct pdb_cache *cache, int64_t space, struct pdb_error *err)
{
    int64_t is_outline = 0;
    if (pdb_error_code(err) == PDB_CORRUPT)
        pdb_error_free(pdb_db_int(cache->db, PDB_SQL_IS_OUTLINE, PDB_PARAMS(PDB_INT(space)), &is_outline));
    return pdb_error_wrap(err, "space %" PRId64 "%s", space,
                          is_outline ? " (`profdb verify rebuild` replaces it)" : "");
}

/* Or the spaces that retention removes would fill the cache to its limit, however small the database. */
static struct pdb_error *drop_removed_spaces(struct pdb_cache *cache)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    PDB_SCOPED(pdb_rows_close) struct pdb_rows rows = {0};
    struct pdb_int_interner live = {0};
    pdb_id place;
    bool is_due = cache->newest && cache->last_purge != cache->transaction;
    cache->last_purge = cache->transaction;
    if (!is_due)
        return NULL;
    PDB_TRY(pdb_db_query(cache->db, PDB_SQL_LIVE_SPACES, PDB_NO_PARAMS, &rows));
    while (pdb_rows_next(&rows))
        PDB_TRY(pdb_intern_int(&arena, &live, (uint64_t)pdb_rows_int(&rows, 0), &place));
    PDB_TRY(pdb_rows_finish(&rows));
    for (struct pdb_cache_entry **link = &cache->newest; *link;) {
        if (pdb_find_int(&live, (uint64_t)(*link)->dictionary.space) == PDB_NO_ID)
            drop_entry(link);
        else
            link = &(*link)->older;
    }
    return NULL;
}

struct pdb_error *pdb_cache_get(struct pdb_cache *cache, int64_t space, struct pdb_dictionary **out)
{
    struct pdb_cache_entry *entry = take_entry(cache, space);
    bool is_new = !entry;
    if (is_new) {
        PDB_TRY(drop_removed_spaces(cache));
        entry = calloc(1, sizeof *entry);
    }
    if (!entry)
        return pdb_error_no_memory();
    entry->older = cache->newest;
    cache->newest = entry;
    entry->dictionary.space = space;

    struct pdb_error *err = is_new ? pdb_catalog_init(&entry->dictionary.catalog, &entry->arena) : NULL;
    if (!err && (is_new || entry->transaction != cache->transaction))
        err = pdb_dictionary_load(&entry->dictionary, cache->db, cache->codec);
    if (err) {
        drop_entry(&cache->newest);
        return name_space(cache, space, err);
    }
    entry->transaction = cache->transaction;
    *out = &entry->dictionary;
    return NULL;
}

struct pdb_error *pdb_cache_sketch(struct pdb_cache *cache, int64_t space, const struct pdb_sketch **out)
{
    struct pdb_dictionary *dictionary;
    PDB_TRY(pdb_cache_get(cache, space, &dictionary));
    *out = &cache->newest->sketch;
    return pdb_sketch_update(&cache->newest->sketch, &dictionary->catalog);
}

struct pdb_error *pdb_cache_save(struct pdb_cache *cache)
{
    for (struct pdb_cache_entry *entry = cache->newest; entry; entry = entry->older)
        PDB_TRY(pdb_dictionary_save(&entry->dictionary, cache->db, cache->codec));
    return NULL;
}

struct pdb_error *pdb_cache_trim(struct pdb_cache *cache, size_t keep)
{
    size_t size = 0;
    struct pdb_cache_entry **link = &cache->newest;
    for (size_t kept = 0; *link; kept++, link = &(*link)->older) {
        size += (*link)->arena.size;
        if (size > cache->limit && kept >= keep)
            break;
    }
    while (*link) {
        PDB_TRY(pdb_dictionary_save(&(*link)->dictionary, cache->db, cache->codec));
        drop_entry(link);
    }
    return NULL;
}

void pdb_cache_clear(struct pdb_cache *cache)
{
    while (cache->newest)
        drop_entry(&cache->newest);
}
