/* OpenTelemetry's profiles over HTTP. Each profile of a request is taken or refused by itself. */
#include "store/ingest/otlp/otlp.h"

#include "daemon/agents/upload.h"
#include "daemon/rpc/rpc.h"

#define BINARY_TYPE "application/x-protobuf"

struct delivery {
    struct pdb_upload *upload;
    const Otlp__ExportRequest *request;
    struct pdb_str digest; /* Of the request. Its profiles have no bytes of their own to be known by. */
    struct pdb_allowance allowance;
    size_t profiles, rejected;
    struct pdb_error *first_error;
    enum pdb_cause first_cause;
};

static void release_delivery(struct delivery *delivery)
{
    pdb_error_free(delivery->first_error);
}

static struct pdb_error *add_profile(struct delivery *delivery, const struct pdb_otlp_source *source)
{
    struct pdb_arena *arena = delivery->upload->arena;
    pdb_otlp_readings readings = {0};
    PDB_TRY(pdb_otlp_read(arena, source, &readings));
    for (size_t i = 0; i < readings.len; i++) {
        struct pdb_otlp_reading *each = &readings.items[i];
        struct pdb_statement statement = {.labels = each->labels, .identity = delivery->digest};
        /* Its number tells it from the request's other profiles. */
        PDB_TRY(pdb_str_format(arena, &each->reading.input.file.bytes, "%zu", delivery->profiles));
        PDB_TRY(pdb_upload_add(delivery->upload, &each->reading, statement));
    }
    return NULL;
}

static struct pdb_error *take_profile(struct delivery *delivery, const struct pdb_otlp_source *source)
{
    struct pdb_intake *intake = &delivery->upload->exchange->intake;
    size_t entries = intake->entries.len;
    delivery->profiles++;
    struct pdb_error *err = pdb_error_wrap(add_profile(delivery, source), "profile %zu", delivery->profiles);
    enum pdb_code code = pdb_error_code(err);
    if (code != PDB_MALFORMED && code != PDB_USAGE && code != PDB_UNAVAILABLE)
        return err;
    intake->entries.len = entries;
    if (delivery->rejected++ == 0)
        delivery->first_cause = intake->cause;
    delivery->first_error = pdb_error_first(delivery->first_error, err);
    intake->cause = PDB_CAUSE_BY_CODE;
    return NULL;
}

static struct pdb_error *take_resource(struct delivery *delivery, const Otlp__ResourceProfiles *resource)
{
    for (size_t s = 0; s < resource->n_scope_profiles; s++) {
        const Otlp__ScopeProfiles *scope = resource->scope_profiles[s];
        struct pdb_otlp_source source = {&delivery->allowance, delivery->request->dictionary, resource->resource,
                                         scope->scope, NULL};
        for (size_t i = 0; i < scope->n_profiles; i++) {
            source.profile = scope->profiles[i];
            PDB_TRY(take_profile(delivery, &source));
        }
    }
    return NULL;
}

static struct pdb_error *respond(struct delivery *delivery)
{
    struct pdb_exchange *exchange = delivery->upload->exchange;
    Otlp__ExportResponse response = OTLP__EXPORT_RESPONSE__INIT;
    Otlp__PartialSuccess partial = OTLP__PARTIAL_SUCCESS__INIT;
    if (delivery->rejected && delivery->rejected == delivery->profiles) {
        struct pdb_error *err = delivery->first_error;
        delivery->first_error = NULL;
        exchange->intake.cause = delivery->first_cause;
        return err;
    }
    if (delivery->rejected) {
        pdb_count_refusal(&exchange->daemon->counters, PDB_DOOR_OTLP, delivery->first_cause, exchange->path,
                          delivery->first_error);
        partial.rejected_profiles = (int64_t)delivery->rejected;
        PDB_TRY(pdb_protobuf_text(delivery->upload->arena, pdb_str_of(pdb_error_message(delivery->first_error)),
                                  &partial.error_message));
        response.partial_success = &partial;
    }
    return pdb_rpc_answer(exchange, delivery->upload->arena, BINARY_TYPE, &response.base);
}

static struct pdb_error *take(struct pdb_upload *upload)
{
    PDB_SCOPED(release_delivery)
    struct delivery delivery = {.upload = upload, .allowance = pdb_allowance_for(upload->body.len)};
    PDB_TRY(pdb_rpc_is_json(upload->exchange)
                ? pdb_rpc_decode(upload->exchange, upload->arena, &otlp__export_request__descriptor, upload->body,
                                 &delivery.request)
                : pdb_otlp_unpack(upload->arena, upload->body, &delivery.request));
    PDB_TRY(pdb_entry_identity(upload->arena, &upload->body, 1, &delivery.digest));
    for (size_t i = 0; i < delivery.request->n_resource_profiles; i++)
        PDB_TRY(take_resource(&delivery, delivery.request->resource_profiles[i]));
    return respond(&delivery);
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    return pdb_rpc_admit(exchange, BINARY_TYPE, &exchange->daemon->writes);
}

static struct pdb_error *answer(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    return pdb_upload_run(exchange, take);
}

static struct pdb_error *word_error(struct pdb_exchange *exchange, const struct pdb_error *err, struct pdb_str *body)
{
    Otlp__Status status = OTLP__STATUS__INIT;
    pdb_rpc_replace_timeout(&exchange->response, err);
    if (exchange->response.status == 422)
        exchange->response.status = 415;
    PDB_TRY(pdb_protobuf_text(&exchange->arena, pdb_str_of(pdb_error_message(err)), &status.message));
    return pdb_rpc_encode(exchange, &exchange->arena, BINARY_TYPE, &status.base, body);
}

const struct pdb_route pdb_otlp_route = {
    .path = "/v1development/profiles",
    .door = PDB_DOOR_OTLP,
    .admit = admit,
    .answer = answer,
    .word_error = word_error,
};
