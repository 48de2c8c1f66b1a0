/* Stores compiler graph dumps: a file at once, or a running compiler's stream graph by graph. */
#pragma once

#include "schema/labels.h"
#include "store/ingest/bgv/source.h"
#include "store/writer.h"

struct pdb_dump_entry {
    struct pdb_labels labels; /* Without a service_name, the dump is named after the program that was compiled. */
    int64_t time;
    bool is_time_stated; /* If not, a date inside a file comes first, and the time is no part of the dump's identity. */
};

struct pdb_dump_receipt {
    int64_t id; /* Of a duplicate: the dump that it repeats. 0 if nothing was stored. Dumps are not profiles. */
    bool is_duplicate;
    int64_t time;
    int64_t graphs;
    pdb_strs warnings;
};

/** Reads a file from pdb_bgv_open, or any bytes, gzipped or not, and returns once its graphs are durable. A NULL writer
 * makes it a dry run. After damage, the graphs before it are stored all the same, and the error, which names the file,
 * says so. Only the warnings live in arena. */
struct pdb_error *pdb_dump_ingest(struct pdb_arena *arena, struct pdb_writer *writer, const struct pdb_file *file,
                                  const struct pdb_dump_entry *entry, struct pdb_dump_receipt *out);

/** A stream whose bytes take their time. */
struct pdb_dump_feed {
    /** As in a source, but told whether a record is under way and how much memory the stream holds. */
    struct pdb_error *(*read)(void *self, bool is_inside_record, size_t memory, char *buffer, size_t size,
                              size_t *length);
    /** True if a read would not wait. */
    bool (*is_ready)(void *self);
    void *self;
};

/** The same for a feed. Every complete graph is stored before the feed is waited for. */
struct pdb_error *pdb_dump_receive(struct pdb_arena *arena, struct pdb_writer *writer, const struct pdb_dump_feed *feed,
                                   const struct pdb_dump_entry *entry, struct pdb_dump_receipt *out);
