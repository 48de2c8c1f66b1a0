/* Pyroscope's Push call: pprof profiles under label sets, which name their kind. */
#include "daemon/agents/upload.h"
#include "daemon/rpc/rpc.h"
#include "schema/push.pb-c.h"

static struct pdb_error *read_labels(struct pdb_upload *upload, const Push__RawProfileSeries *series,
                                     struct pdb_labels *out)
{
    struct pdb_label *labels;
    PDB_TRY(pdb_intake_check_label_count(&upload->exchange->intake, series->n_labels));
    PDB_TRY(PDB_NEW(upload->arena, series->n_labels, &labels));
    for (size_t i = 0; i < series->n_labels; i++)
        labels[i] = (struct pdb_label){.key = pdb_str_of_bytes(series->labels[i]->name),
                                       .text = pdb_str_of_bytes(series->labels[i]->value)};
    pdb_labels_sort(labels, series->n_labels);
    *out = (struct pdb_labels){labels, 0};
    for (size_t i = 0; i < series->n_labels; i++) {
        if (labels[i].key.len == 0)
            return pdb_error_new(PDB_USAGE, "a label has no name");
        if (i + 1 < series->n_labels && pdb_str_equal(labels[i].key, labels[i + 1].key))
            return pdb_error_new(PDB_USAGE, "the label %.*s is given twice", PDB_STR_ARG(labels[i].key));
        if (labels[i].text.len && !pdb_str_is(labels[i].key, "__delta__"))
            labels[out->len++] = labels[i];
    }
    return NULL;
}

static struct pdb_error *take_sample(struct pdb_upload *upload, const Push__RawSample *sample, struct pdb_labels labels)
{
    if (sample->raw_profile.len == 0)
        return NULL;
    struct pdb_reading reading = {.input.file.bytes = pdb_str_of_bytes(sample->raw_profile)};
    PDB_TRY(pdb_upload_read(upload, "pprof", &reading));
    struct pdb_statement statement = {.labels = labels};
    /* Without a time in the profile, only the id tells a new one from a retry. */
    if (!reading.profile->time)
        statement.identity = pdb_str_of_bytes(sample->id);
    return pdb_upload_add(upload, &reading, statement);
}

static struct pdb_error *take_series(struct pdb_upload *upload, const Push__RawProfileSeries *series)
{
    struct pdb_labels labels;
    PDB_TRY(read_labels(upload, series, &labels));
    for (size_t i = 0; i < series->n_samples; i++)
        PDB_TRY(pdb_error_wrap(take_sample(upload, series->samples[i], labels), "profile %zu", i + 1));
    return NULL;
}

static struct pdb_error *take(struct pdb_upload *upload)
{
    static const Push__PushResponse response = PUSH__PUSH_RESPONSE__INIT;
    const Push__PushRequest *request;
    PDB_TRY(pdb_rpc_decode(upload->exchange, upload->arena, &push__push_request__descriptor, upload->body, &request));
    for (size_t i = 0; i < request->n_series; i++)
        PDB_TRY(pdb_error_wrap(take_series(upload, request->series[i]), "series %zu", i + 1));
    return pdb_rpc_answer(upload->exchange, upload->arena, PDB_CONNECT_BINARY_TYPE, &response.base);
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    return pdb_rpc_admit(exchange, PDB_CONNECT_BINARY_TYPE, &exchange->daemon->writes);
}

static struct pdb_error *answer(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    return pdb_upload_run(exchange, take);
}

const struct pdb_route pdb_push_route = {
    .path = "/push.v1.PusherService/Push",
    .door = PDB_DOOR_PUSH,
    .admit = admit,
    .answer = answer,
    .word_error = pdb_connect_word_error,
};
