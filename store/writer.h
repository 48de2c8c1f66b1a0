/* Writing the database. Any number of threads may share a writer, and their profiles share commits. A file has one
 * writer, which a lock file enforces; a cluster has any number. */
#pragma once

#include "schema/profile.h"

struct pdb_writer;

/** Creates the database, and a file's folder, if need be. Does not wait: if another process holds a file's lock, or a
 * cluster has no primary, fails with PDB_UNAVAILABLE. */
struct pdb_error *pdb_writer_open(const char *location, struct pdb_writer **out);
/** Drops what has not been synced, unless another writer has asked for its turn. The last writer to close catches up
 * on rollups that were put off. */
void pdb_writer_close(struct pdb_writer *writer);

struct pdb_writer_limits {
    size_t cache_size; /* Bytes of catalogs to keep in memory. */
    /* A space is sealed once it passes one of these. */
    size_t space_scopes, space_label_sets;
    int64_t space_age;
};
extern const struct pdb_writer_limits pdb_writer_default_limits;
void pdb_writer_set_limits(struct pdb_writer *writer, const struct pdb_writer_limits *limits);

/** Leaves a daemon's address with a file's lock, so that other writers can hand their work over. */
struct pdb_error *pdb_writer_announce(struct pdb_writer *writer, const char *address);
/** The address that the lock's present holder announced; empty if there is none. */
struct pdb_error *pdb_writer_find_daemon(struct pdb_arena *arena, const char *path, struct pdb_str *address);

struct pdb_digest {
    uint64_t high, low;
};

struct pdb_entry {
    const struct pdb_profile *profile; /* Finished, and with its final time. */
    struct pdb_labels labels;          /* With a service_name. */
    const char *format;
    /* XXH3-128 of the unpacked content and the stated time. An equal one in the same series makes this a duplicate. */
    struct pdb_digest digest;
    bool may_repeat; /* Never a duplicate. */
};

struct pdb_receipt {
    int64_t id; /* Of a duplicate: the profile that it repeats. */
    bool is_duplicate;
    uint64_t group; /* The commit that will hold it. */
};

/** Adds a profile to the open group, whole or not at all. Nothing may be acknowledged before pdb_writer_sync. */
struct pdb_error *pdb_writer_put(struct pdb_writer *writer, const struct pdb_entry *entry, struct pdb_receipt *out);
/** The same for several profiles, which go into one group: all of them, or none. Gives a receipt for each. */
struct pdb_error *pdb_writer_put_all(struct pdb_writer *writer, const struct pdb_entry *entries, size_t count,
                                     struct pdb_receipt *out);
/** Returns once the receipt's group is durable, committing it if nobody has, or fails if that group was lost. A
 * cluster may have stored a group that it could not confirm; a retry then finds duplicates. */
struct pdb_error *pdb_writer_sync(struct pdb_writer *writer, const struct pdb_receipt *receipt);
/** Says whether profiles queue up for their groups. Rollups are then kept up once a second and not at each commit,
 * which is a third of the work. It never blocks. */
void pdb_writer_set_busy(struct pdb_writer *writer, bool is_busy);

/** Durably removes profiles, and whatever only they used. Ids that do not exist are not counted. */
struct pdb_error *pdb_writer_remove(struct pdb_writer *writer, const int64_t *ids, size_t count, size_t *removed);
/** Durably does the upkeep of rollups that was put off. */
struct pdb_error *pdb_writer_catch_up(struct pdb_writer *writer);
/** Durably replaces every rollup with one made from the profiles. */
struct pdb_error *pdb_writer_rebuild_rollups(struct pdb_writer *writer);
