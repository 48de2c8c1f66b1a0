/* One request to Pyroscope's /ingest, as the parts that know its formats see it. */
#pragma once

#include "daemon/agents/upload.h"

struct pdb_ingest_call {
    struct pdb_upload *upload;
    struct pdb_str app, spy;
    pdb_label_list labels;
    struct pdb_time_option from, until;
    struct pdb_agent_terms terms;
    struct pdb_str payload; /* Unpacked, as are the parts. */
    pdb_files parts;
};

/** A part of a multipart body; empty if there is none. */
struct pdb_str pdb_ingest_part(const struct pdb_ingest_call *call, const char *name);
/** Reads bytes in a format, on the agent's terms. */
struct pdb_error *pdb_ingest_read(struct pdb_ingest_call *call, const char *format, struct pdb_str bytes,
                                  struct pdb_reading *out);
/** Adds a profile under the call's labels and this kind. It keeps its own time if it has one, and else starts at
 * `from`. */
struct pdb_error *pdb_ingest_add(struct pdb_ingest_call *call, struct pdb_reading *reading, struct pdb_str kind);

typedef struct pdb_error *pdb_ingest_taker(struct pdb_ingest_call *call);
pdb_ingest_taker pdb_ingest_pprof, pdb_ingest_folded, pdb_ingest_lines, pdb_ingest_speedscope, pdb_ingest_jfr;
