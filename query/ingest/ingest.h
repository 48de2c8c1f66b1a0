/* The work of `ingest`: find the inputs, read them on all cores, and store them in the order of their paths. */
#pragma once

#include "query/ingest/outcome.h"
#include "query/ingest/path_labels.h"
#include "store/ingest/format.h"

struct pdb_ingest_options {
    pdb_label_list labels;
    struct pdb_path_pattern path_labels;
    struct pdb_time_option time;
    int64_t work;
    const struct pdb_format *format;
    int columns;
    bool dry_run;
};

/** No paths means all uploads. A bad input goes into the outcome; an error is a failure of the whole, as of the disk.
 * On success, all that the outcome counts as stored is durable, also after an interruption. */
struct pdb_error *pdb_ingest(struct pdb_context *context, const pdb_strs *paths,
                             const struct pdb_ingest_options *options, struct pdb_outcome *outcome);
