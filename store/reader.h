/* The inside of a store. The writer has one too, on its own connection, through which it reads what it has written. */
#pragma once

#include "store/spaces/cache.h"
#include "store/store.h"

struct pdb_store {
    char *path; /* For a cluster, its URL as it may be shown. */
    struct pdb_db *db;
    uint64_t epoch; /* That the cache belongs to. */
    struct pdb_codec codec;
    struct pdb_cache cache;
};

struct pdb_error *pdb_store_connect(const char *location, enum pdb_db_mode mode, struct pdb_store **out);
/** As pdb_store_begin, with pdb_db_begin_shared. */
struct pdb_error *pdb_store_begin_shared(struct pdb_store *store);

/** The series whose ids lie from `first` to `last`. */
struct pdb_error *pdb_store_series_between(struct pdb_store *store, struct pdb_arena *arena, int64_t first,
                                           int64_t last, pdb_series_list *out);
struct pdb_error *pdb_store_header(struct pdb_store *store, struct pdb_arena *arena, int64_t id,
                                   const struct pdb_header **out);

/** Names the part in an error about damage. Others pass through. */
struct pdb_error *pdb_part_error(struct pdb_error *err, const struct pdb_part *part);

/** What a part's checksum starts from. */
static inline struct pdb_block_place pdb_part_place(const struct pdb_part *part)
{
    return (struct pdb_block_place){part->space, part->is_rollup ? part->first_time ^ part->last_time >> 1 : part->id};
}
