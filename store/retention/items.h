/* The things that retention can remove: which are oldest, what they weigh, and what they use. */
#pragma once

#include "store/store.h"

enum pdb_item_kind {
    PDB_ITEM_PROFILE,
    PDB_ITEM_DUMP,
    /* These go with their last user, which is a profile or a dump. */
    PDB_ITEM_SOURCE_SET,
    PDB_ITEM_BINARY,
    PDB_ITEM_FINDING,
    PDB_ITEM_KINDS
};

struct pdb_item {
    enum pdb_item_kind kind;
    int64_t id, time;
    int64_t series, space; /* Of a profile. */
    bool may_be_last_user; /* It is a dump, or the newest profile of its track. */
};
typedef PDB_VEC(struct pdb_item) pdb_items;

/** Appends up to `limit` profiles and dumps, oldest first: those that follow `after`, or all if that is NULL, up to and
 * including the time `last`. */
struct pdb_error *pdb_items_oldest(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_item *after,
                                   int64_t last, size_t limit, pdb_items *out);
/** Of a profile or a dump. */
struct pdb_error *pdb_item_labels(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_item *item,
                                  struct pdb_labels *out);

struct pdb_space_share {
    int64_t space, bytes;
};

/** Start it as {.store, .arena}, and use it within one snapshot. */
struct pdb_item_scale {
    struct pdb_store *store;
    struct pdb_arena *arena;
    PDB_VEC(struct pdb_space_share) shares;
};

/** Estimates the bytes that an item takes, with a profile's share of its space. */
struct pdb_error *pdb_item_weigh(struct pdb_item_scale *scale, const struct pdb_item *item, int64_t *out);
/** What --max-size bounds: the pages that SQLite has in use; on PostgreSQL, the weight of all live rows. */
struct pdb_error *pdb_store_size(struct pdb_store *store, int64_t *out);
/** The bytes of that size that go, on average, with each byte of an item's weight. It reads the whole database. */
struct pdb_error *pdb_store_bytes_per_weight(struct pdb_store *store, double *out);

/** When a series has had a header. */
struct pdb_use {
    int64_t series, header;
    int64_t first_time, last_time;
};
typedef PDB_VEC(struct pdb_use) pdb_uses;

/** In order of header. */
struct pdb_error *pdb_store_uses(struct pdb_store *store, struct pdb_arena *arena, pdb_uses *out);
struct pdb_error *pdb_use_header(struct pdb_store *store, struct pdb_arena *arena, const struct pdb_use *use,
                                 const struct pdb_header **out);
