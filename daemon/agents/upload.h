/* What the routes of agents share: one request on its way to the intake. */
#pragma once

#include "daemon/routes/routes.h"

extern const struct pdb_route pdb_ingest_route, pdb_prefixed_ingest_route, pdb_push_route, pdb_otlp_route;

struct pdb_upload {
    struct pdb_exchange *exchange;
    struct pdb_arena *arena; /* The intake's. */
    struct pdb_str body;     /* Without its Content-Encoding. */
    int64_t now;
};

typedef struct pdb_error *pdb_upload_taker(struct pdb_upload *upload);

/** Has `take` add the request's profiles and write the response, and prepares their commit. */
struct pdb_error *pdb_upload_run(struct pdb_exchange *exchange, pdb_upload_taker *take);
/** Unpacks and reads the input of a reading, of which only that and the agent's terms need be set. */
struct pdb_error *pdb_upload_read(struct pdb_upload *upload, const char *format, struct pdb_reading *reading);
/** Adds a profile under the statement's labels and the request's tenant. */
struct pdb_error *pdb_upload_add(struct pdb_upload *upload, struct pdb_reading *reading,
                                 struct pdb_statement statement);
