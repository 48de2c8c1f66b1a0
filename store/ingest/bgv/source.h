/* Where the bytes of a BGV stream come from. They come in pieces, so a dump is never in memory as a whole. */
#pragma once

#include "store/ingest/input.h"

struct pdb_bgv_source {
    /** Gives at least one byte, or none at the end. */
    struct pdb_error *(*read)(void *self, char *buffer, size_t size, size_t *length);
    /** Optional: tells, at the end, whether more should have followed. */
    bool (*is_cut)(void *self);
    void *self;
};

/** Tells whether these bytes, gzipped or not, start a dump. */
bool pdb_bgv_recognize(struct pdb_str bytes);

/** True for a large dump on disk, which stays there: its bytes have a length, but NULL for their data. */
bool pdb_bgv_leave_on_disk(const struct pdb_found *found, struct pdb_input *out);
/** That, or else pdb_input_open. *out means nothing unless it is a dump. */
struct pdb_error *pdb_bgv_open(struct pdb_arena *arena, struct pdb_origin origin, const struct pdb_found *found,
                               struct pdb_input *out, bool *is_dump);

/** The unpacked bytes of such a file. The source lives in arena. */
struct pdb_error *pdb_bgv_source_of(struct pdb_arena *arena, const struct pdb_file *file, struct pdb_bgv_source *out);
