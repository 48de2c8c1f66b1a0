/* OpenTelemetry's profiles. They come in requests and not in files, so this is no row of the table of formats. */
#pragma once

#include "schema/otlp.pb-c.h"
#include "store/ingest/format.h"

/** Decodes a binary request of any release from 1.8 on. */
struct pdb_error *pdb_otlp_unpack(struct pdb_arena *arena, struct pdb_str bytes, const Otlp__ExportRequest **out);

/** One profile of a request, with what surrounds it. The dictionary, resource and scope may be NULL. */
struct pdb_otlp_source {
    struct pdb_allowance *allowance; /* Of the whole request. */
    const Otlp__Dictionary *dictionary;
    const Otlp__Resource *resource;
    const Otlp__Scope *scope;
    const Otlp__Profile *profile;
};

struct pdb_otlp_reading {
    struct pdb_reading reading; /* Without an input. */
    struct pdb_labels labels;
};
typedef PDB_VEC(struct pdb_otlp_reading) pdb_otlp_readings;

/** Gives a profile for each service that the samples name. A time in 1970 becomes 0. */
struct pdb_error *pdb_otlp_read(struct pdb_arena *arena, const struct pdb_otlp_source *source, pdb_otlp_readings *out);
