/* Pyroscope's /ingest: the parameters, the choice of a format, and the labels and times that all formats share. */
#include "daemon/agents/ingest.h"

#include "daemon/agents/parameters.h"
#include "daemon/api/media.h"
#include "daemon/routes/body.h"
#include "daemon/rpc/rpc.h"

enum { DEFAULT_SAMPLE_RATE = 100 };

static const struct format {
    const char *name;
    const char *part; /* That holds the payload, in a multipart body. */
    pdb_ingest_taker *take;
} formats[] = {
    {"folded", "profile", pdb_ingest_folded}, {"pprof", "profile", pdb_ingest_pprof},
    {"lines", "profile", pdb_ingest_lines},   {"speedscope", "profile", pdb_ingest_speedscope},
    {"jfr", "jfr", pdb_ingest_jfr},
};

static const struct pdb_file *find_part(const struct pdb_ingest_call *call, const char *name)
{
    for (size_t i = 0; i < call->parts.len; i++)
        if (pdb_str_is(call->parts.items[i].name, name))
            return &call->parts.items[i];
    return NULL;
}

struct pdb_str pdb_ingest_part(const struct pdb_ingest_call *call, const char *name)
{
    const struct pdb_file *part = find_part(call, name);
    return part ? part->bytes : PDB_STR("");
}

struct pdb_error *pdb_ingest_read(struct pdb_ingest_call *call, const char *format, struct pdb_str bytes,
                                  struct pdb_reading *out)
{
    *out = (struct pdb_reading){.input.file.bytes = bytes, .columns = 1, .agent = &call->terms};
    return pdb_error_wrap(pdb_upload_read(call->upload, format, out), "%s", format);
}

static struct pdb_error *series_labels(const struct pdb_ingest_call *call, const struct pdb_reading *reading,
                                       struct pdb_str kind, struct pdb_labels *out)
{
    struct pdb_arena *arena = reading->arena;
    pdb_label_list labels = call->labels;
    PDB_TRY(PDB_VEC_CLONE(arena, &labels));
    if (!pdb_labels_find((struct pdb_labels){labels.items, labels.len}, PDB_STR(PDB_SERVICE_LABEL)))
        PDB_TRY(pdb_label_list_set(arena, &labels, PDB_STR(PDB_SERVICE_LABEL), call->app));
    else if (strcmp(reading->format->name, "pprof") != 0)
        PDB_TRY(pdb_label_list_set(arena, &labels, PDB_STR("app_name"), call->app));
    if (call->terms.jfr_event.len)
        PDB_TRY(pdb_label_list_set(arena, &labels, PDB_STR("jfr_event"), call->terms.jfr_event));
    PDB_TRY(
        pdb_label_list_set(arena, &labels, PDB_STR("pyroscope_spy"), call->spy.len ? call->spy : PDB_STR("unknown")));
    PDB_TRY(pdb_label_list_set(arena, &labels, PDB_STR(PDB_KIND_LABEL), kind));
    *out = pdb_labels_sort(labels.items, labels.len);
    return NULL;
}

/* A retry repeats the times and every part. */
static struct pdb_error *identify(const struct pdb_ingest_call *call, const struct pdb_header *header,
                                  struct pdb_str *out)
{
    const int64_t times[] = {call->from.is_set ? call->from.time : 0, call->until.is_set ? call->until.time : 0};
    struct pdb_str stated;
    PDB_TRY(pdb_str_format(call->upload->arena, &stated, "%s %s", pdb_sum_text(times[0], 0).text,
                           pdb_sum_text(times[1], 0).text));
    const struct pdb_str pieces[] = {stated, header->period_type, pdb_ingest_part(call, "prev_profile"),
                                     pdb_ingest_part(call, "labels")};
    return pdb_entry_identity(call->upload->arena, pieces, PDB_COUNT_OF(pieces), out);
}

struct pdb_error *pdb_ingest_add(struct pdb_ingest_call *call, struct pdb_reading *reading, struct pdb_str kind)
{
    struct pdb_profile *profile = reading->profile;
    /* Two hosts can send equal text, which holds no time, so text is never taken for a retry. */
    struct pdb_statement statement = {.has_time = !profile->time && call->from.is_set,
                                      .time = call->from.time,
                                      .may_repeat = reading->format->is_text};
    PDB_TRY(series_labels(call, reading, kind, &statement.labels));
    pdb_sum duration = call->from.is_set && call->until.is_set ? (pdb_sum)call->until.time - call->from.time : 0;
    if (profile->duration <= 0 && duration > 0 && duration <= INT64_MAX)
        profile->duration = (int64_t)duration;
    PDB_TRY(identify(call, &profile->header, &statement.identity));
    return pdb_upload_add(call->upload, reading, statement);
}

/* Agents send 0, or values that have nothing to do with it, where the format has a period of its own. */
static struct pdb_error *read_period(struct pdb_exchange *exchange, int64_t *out)
{
    struct pdb_str text;
    int64_t rate;
    PDB_TRY(pdb_parameter_text(exchange, "sampleRate", &text));
    *out = PDB_SECOND / (pdb_str_to_int(text, &rate) && rate > 0 && rate <= PDB_SECOND ? rate : DEFAULT_SAMPLE_RATE);
    return NULL;
}

static struct pdb_error *read_parameters(struct pdb_ingest_call *call)
{
    struct pdb_exchange *exchange = call->upload->exchange;
    PDB_TRY(pdb_parameter_name(exchange, &call->app, &call->labels));
    PDB_TRY(pdb_parameter_time(exchange, "from", call->upload->now, &call->from));
    PDB_TRY(pdb_parameter_time(exchange, "until", call->upload->now, &call->until));
    PDB_TRY(read_period(exchange, &call->terms.period));
    PDB_TRY(pdb_parameter_text(exchange, "spyName", &call->spy));
    call->terms.is_dotnet = pdb_str_is(call->spy, "dotnetspy");
    return NULL;
}

static struct pdb_error *choose_format(struct pdb_exchange *exchange, bool is_multipart, const struct format **out)
{
    struct pdb_str name;
    PDB_TRY(pdb_parameter_text(exchange, "format", &name));
    if (pdb_str_is(name, "trie") || pdb_str_is(name, "tree"))
        return pdb_error_new(PDB_UNSUPPORTED, "the format %s is obsolete; send pprof or folded", name.data);
    *out = &formats[is_multipart];
    for (size_t i = 0; i < PDB_COUNT_OF(formats); i++)
        if (pdb_str_is(name, formats[i].name))
            *out = &formats[i];
    return NULL;
}

static struct pdb_error *read_parts(struct pdb_ingest_call *call, const struct format *format)
{
    struct pdb_upload *upload = call->upload;
    PDB_TRY(pdb_body_split(upload->exchange, upload->arena, upload->body, &call->parts));
    for (size_t i = 0; i < call->parts.len; i++) {
        struct pdb_file *part = &call->parts.items[i];
        PDB_TRY(pdb_error_wrap(pdb_body_unpack(upload->exchange, upload->arena, &part->bytes), "the part %.*s",
                               PDB_STR_ARG(part->name)));
    }
    if (!find_part(call, format->part))
        return pdb_error_new(PDB_MALFORMED, "the multipart body has no part named %s", format->part);
    call->payload = pdb_ingest_part(call, format->part);
    return NULL;
}

static struct pdb_error *take(struct pdb_upload *upload)
{
    struct pdb_exchange *exchange = upload->exchange;
    struct pdb_ingest_call call = {.upload = upload, .payload = upload->body};
    bool is_multipart = pdb_exchange_has_type(exchange, "multipart/form-data") && upload->body.len;
    const struct format *format;
    PDB_TRY(read_parameters(&call));
    PDB_TRY(choose_format(exchange, is_multipart, &format));
    PDB_TRY(is_multipart ? read_parts(&call, format) : pdb_body_unpack(exchange, upload->arena, &call.payload));
    if (call.payload.len)
        PDB_TRY(format->take(&call));
    exchange->response.media_type = pdb_media_find("text")->type;
    exchange->response.status = 200;
    return NULL;
}

static struct pdb_error *admit(struct pdb_exchange *exchange)
{
    exchange->lane = &exchange->daemon->writes;
    return pdb_routes_allow(exchange, "POST");
}

static struct pdb_error *answer(struct pdb_exchange *exchange, PDB_UNUSED struct pdb_worker *worker)
{
    return pdb_upload_run(exchange, take);
}

static struct pdb_error *word_error(struct pdb_exchange *exchange, const struct pdb_error *err, struct pdb_str *body)
{
    if (exchange->response.status == 400 && pdb_error_code(err) == PDB_MALFORMED)
        exchange->response.status = 422;
    return pdb_connect_error_object(exchange, err, body);
}

#define ROUTE(at)                                                                                         \
    {                                                                                                     \
        .path = (at), .door = PDB_DOOR_INGEST, .admit = admit, .answer = answer, .word_error = word_error \
    }
const struct pdb_route pdb_ingest_route = ROUTE("/ingest");
const struct pdb_route pdb_prefixed_ingest_route = ROUTE("/pyroscope/ingest");
