/* Reads many inputs on all cores, and hands them to the calling thread one by one, in order. */
#pragma once

#include "store/ingest/format.h"

struct pdb_batch {
    struct pdb_origin origin;
    const pdb_found_list *found;
    const struct pdb_format *format; /* NULL to detect each input's. */
    int columns;

    /** Takes one input, and the error of reading it, if any. The reading goes when this returns, and an error that it
     * returns ends the batch. */
    struct pdb_error *(*take)(void *taker, const struct pdb_found *found, struct pdb_reading *reading,
                              struct pdb_error *err);
    void *taker;
};

/** Memory stays bounded: inputs are read ahead only while those that wait are few and small. */
struct pdb_error *pdb_batch_read(const struct pdb_batch *batch);

/** Tells whether a failed reading is only something else that lay in a folder, to be counted and not reported. */
static inline bool pdb_reading_is_skipped(const struct pdb_reading *reading, const struct pdb_found *found)
{
    return reading->is_foreign && !found->is_named;
}
