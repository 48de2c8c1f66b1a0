/* The dictionaries that a connection keeps in memory, least recently used first out. */
#pragma once

#include "store/spaces/dictionary.h"

struct pdb_sketch;

/** Start it as {.db, .codec, .limit}. */
struct pdb_cache {
    struct pdb_db *db;
    struct pdb_codec *codec;
    size_t limit;         /* Bytes. */
    uint64_t transaction; /* Raise it with each new one: others may have added to a space in between. */
    uint64_t last_purge;  /* The transaction in which it last looked for spaces that are gone. */
    struct pdb_cache_entry *newest;
};

/** The space's dictionary, up to date. It is valid until the next trim or clear. */
struct pdb_error *pdb_cache_get(struct pdb_cache *cache, int64_t space, struct pdb_dictionary **out);
/** The same for its sketch. */
struct pdb_error *pdb_cache_sketch(struct pdb_cache *cache, int64_t space, const struct pdb_sketch **out);
/** Stores what has been added to the dictionaries. */
struct pdb_error *pdb_cache_save(struct pdb_cache *cache);
/** Saves and drops dictionaries until the rest fit the limit, but for the `keep` newest. */
struct pdb_error *pdb_cache_trim(struct pdb_cache *cache, size_t keep);
/** Drops every dictionary without saving it. */
void pdb_cache_clear(struct pdb_cache *cache);
