/* The table of the querier's methods, and their route. */
#include "daemon/routes/body.h"
#include "daemon/rpc/rpc.h"
#include "daemon/viewers/viewers.h"

#define QUERIER_PATH "/querier.v1.QuerierService/"
#define TYPES(request, response) &querier__##request##__descriptor, &querier__##response##__descriptor

static const struct method {
    const char *name;
    pdb_querier_method *run;
    const ProtobufCMessageDescriptor *request, *response;
} methods[] = {
    {"ProfileTypes", pdb_querier_profile_types, TYPES(profile_types_request, profile_types_response)},
    {"LabelNames", pdb_querier_label_names, TYPES(label_names_request, names_response)},
    {"LabelValues", pdb_querier_label_values, TYPES(label_values_request, names_response)},
    {"Series", pdb_querier_series, TYPES(series_request, series_response)},
    {"GetProfileStats", pdb_querier_stats, TYPES(empty, stats_response)},
    {"SelectMergeStacktraces", pdb_querier_stacks, TYPES(stacks_request, stacks_response)},
    {"SelectMergeSpanProfile", pdb_querier_span, TYPES(span_request, stacks_response)},
    {"SelectMergeProfile", pdb_querier_profile, &querier__profile_request__descriptor, &pprof__profile__descriptor},
    {"SelectSeries", pdb_querier_timeline, TYPES(timeline_request, timeline_response)},
    {"Diff", pdb_querier_diff, TYPES(diff_request, diff_response)},
};

static const struct method *find_method(const struct pdb_exchange *exchange)
{
    for (size_t i = 0; i < PDB_COUNT_OF(methods); i++)
        if (pdb_str_is(pdb_str_slice(exchange->path, strlen(QUERIER_PATH), exchange->path.len), methods[i].name))
            return &methods[i];
    return NULL;
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    PDB_TRY(pdb_rpc_admit(exchange, PDB_CONNECT_BINARY_TYPE, &exchange->daemon->queries));
    return find_method(exchange) ? NULL : pdb_error_new(PDB_UNSUPPORTED, "the querier has no such method");
}

static struct pdb_error *call_method(struct pdb_viewer *view)
{
    struct pdb_arena *arena = view->context.arena;
    const struct method *method = find_method(view->exchange);
    struct pdb_str body;
    ProtobufCMessage *request, *response;
    PDB_TRY(pdb_body_decode(view->exchange, arena, &body));
    PDB_TRY(pdb_rpc_decode(view->exchange, arena, method->request, body, &request));
    PDB_TRY(pdb_protobuf_new(arena, method->response, &response));
    PDB_TRY(method->run(view, request, response));
    return pdb_rpc_answer(view->exchange, arena, PDB_CONNECT_BINARY_TYPE, response);
}

static struct pdb_error *answer(struct pdb_exchange *exchange, struct pdb_worker *worker)
{
    return pdb_viewer_run(exchange, worker, call_method);
}

const struct pdb_route pdb_querier_route = {
    .path = QUERIER_PATH,
    .door = PDB_DOOR_VIEWERS,
    .admit = admit,
    .answer = answer,
    .word_error = pdb_connect_word_error,
};
