/* The routes of Grafana, Perses and other viewers of Pyroscope, and the methods of its querier service. */
#pragma once

#include "daemon/routes/routes.h"
#include "query/viewers/question.h"
#include "schema/querier.pb-c.h"
#include "store/ingest/decode/protobuf.h"

extern const struct pdb_route pdb_querier_route, pdb_render_route;

/** One request of a viewer. All that it needs lives in the context's arena. */
struct pdb_viewer {
    struct pdb_context context;
    struct pdb_exchange *exchange;
    struct pdb_worker *worker;
};

/** Runs `answer` in a view of its own. */
struct pdb_error *pdb_viewer_run(struct pdb_exchange *exchange, struct pdb_worker *worker,
                                 struct pdb_error *(*answer)(struct pdb_viewer *view));

/* Between the repeated fields of messages and our lists. */
struct pdb_error *pdb_viewer_read_texts(struct pdb_viewer *view, const ProtobufCBinaryData *texts, size_t count,
                                        pdb_strs *out);
struct pdb_error *pdb_viewer_write_texts(struct pdb_viewer *view, const pdb_strs *texts, size_t *count,
                                         ProtobufCBinaryData **out);
struct pdb_error *pdb_viewer_write_labels(struct pdb_viewer *view, struct pdb_labels labels, size_t *count,
                                          Querier__LabelPair ***out);

/** Fills in the response, which starts with default values. The table in querier.c gives the types of the two. */
typedef struct pdb_error *pdb_querier_method(struct pdb_viewer *view, const void *request, void *response);
pdb_querier_method pdb_querier_profile_types, pdb_querier_label_names, pdb_querier_label_values, pdb_querier_series,
    pdb_querier_stats, pdb_querier_stacks, pdb_querier_span, pdb_querier_profile, pdb_querier_diff,
    pdb_querier_timeline;
