#include "client/remote.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/tar.h"
#include "client/interrupt.h"
#include "client/paths.h"
#include "daemon/api/media.h"
#include "daemon/api/protocol.h"
#include "daemon/outbound/http_client.h"
#include "query/upload.h"
#include "store/location.h"

/* Proxies refuse long URLs; longer parameters go in the body. */
enum { MAX_QUERY_LENGTH = 4000, MAX_REFUSAL_SIZE = 64 << 10 };
#define ANSWER_PATIENCE PDB_HOUR
#define HEALTH_PATIENCE (10 * PDB_SECOND)

struct reply {
    struct pdb_out *answer;
    struct pdb_out refusal; /* The start of a body that is no answer. */
    struct pdb_error *answer_error;
};

/* Sets the call's socket and token, and writes the start of its URL. */
static struct pdb_error *aim(const char *address, struct pdb_http_call *call, struct pdb_out *url)
{
    struct pdb_str rest = pdb_str_of(address);
    if (pdb_str_skip(&rest, PDB_STR("unix:")) && rest.len > 0) {
        call->socket = rest.data;
        rest = PDB_STR("http://localhost");
    } else if (pdb_location_is_cluster(address)) { /* Not quoted, as it may hold a password. */
        return pdb_error_new(PDB_USAGE, "a postgresql:// URL is no address of a daemon; give it as --db");
    } else if (!pdb_is_http_url(rest)) {
        return pdb_error_new(
            PDB_USAGE, "'%s' is no address of a daemon; write unix:PATH, http://HOST:PORT or https://HOST", address);
    }
    pdb_out_str(url, pdb_str_slice(rest, 0, rest.len - pdb_str_ends_with(rest, PDB_STR("/"))));
    call->token = pdb_str_trim(pdb_str_of(getenv("PROFDB_TOKEN")));
    return NULL;
}

static void add_field(struct pdb_out *form, struct pdb_str name, struct pdb_str value)
{
    if (form->buffer.len > 0)
        pdb_out_char(form, '&');
    pdb_escape_url(form, name);
    pdb_out_char(form, '=');
    pdb_escape_url(form, value);
}

static struct pdb_error *encode_parameters(struct pdb_arena *arena, const struct pdb_request *request,
                                           struct pdb_str *out)
{
    struct pdb_out form = {.arena = arena};
    for (size_t i = 0; i < request->parameters.len; i++) {
        const struct pdb_parameter *parameter = &request->parameters.items[i];
        const struct pdb_option *option = parameter->option;
        if (parameter->argument || (option && !(option->flags & PDB_OPTION_LOCAL)))
            add_field(&form, parameter->name, parameter->value);
        else if (option && option->sent_as)
            add_field(&form, pdb_str_of(option->sent_as), parameter->value);
    }
    /* Always named, as the daemon's default is not ours. */
    const char *format = request->format ? request->format : pdb_request_given_format(request);
    if (!pdb_command_option(request->command, PDB_STR("format")))
        add_field(&form, PDB_STR("format"), pdb_str_of(format ? format : *pdb_command_formats(request->command)));
    return pdb_out_take(&form, out);
}

static struct pdb_error *pack(struct pdb_arena *arena, const pdb_files *files, struct pdb_str parameters,
                              struct pdb_str *archive)
{
    pdb_tar_members members = {0};
    size_t size = 0;
    if (parameters.len > 0)
        PDB_TRY(PDB_VEC_PUSH(arena, &members, (struct pdb_tar_member){PDB_STR(PDB_PARAMETERS_MEMBER), parameters, 0}));
    for (size_t i = 0; i < files->len; i++) {
        const struct pdb_file *file = &files->items[i];
        size += file->bytes.len;
        if (size > PDB_MAX_UPLOAD)
            return pdb_upload_too_large();
        PDB_TRY(PDB_VEC_PUSH(arena, &members, (struct pdb_tar_member){file->name, file->bytes, file->modified}));
    }
    return pdb_tar_write(arena, &members, archive);
}

static struct pdb_error *compose(struct pdb_arena *arena, const char *address, const struct pdb_request *request,
                                 struct pdb_http_call *call)
{
    struct pdb_str parameters, text;
    pdb_files files;
    struct pdb_out url = {.arena = arena};
    PDB_TRY(encode_parameters(arena, request, &parameters));
    PDB_TRY(pdb_paths_gather(arena, request, &files));
    PDB_TRY(aim(address, call, &url));
    pdb_api_write_path(&url, request->command);
    if (parameters.len <= MAX_QUERY_LENGTH) {
        pdb_out_printf(&url, "?%.*s", PDB_STR_ARG(parameters));
        parameters = (struct pdb_str){0};
    }
    PDB_TRY(pdb_out_take(&url, &text));
    call->url = text.data;

    if (files.len > 0 || pdb_command_path_argument(request->command)) {
        call->content_type = PDB_TAR_TYPE;
        return pack(arena, &files, parameters, &call->body);
    }
    if (parameters.len > 0 || request->command->writes) {
        call->content_type = PDB_FORM_TYPE;
        call->body = parameters;
    }
    return NULL;
}

static bool read_exit(const struct pdb_http_call *call, enum pdb_exit *out)
{
    uint64_t status;
    if (!pdb_str_to_uint(pdb_http_header(call, PDB_EXIT_HEADER), 10, &status) || status > PDB_EXIT_REGRESSION)
        return false;
    *out = (enum pdb_exit)status;
    return true;
}

static struct pdb_error *receive(struct pdb_http_call *call, struct pdb_str bytes)
{
    struct reply *reply = call->state;
    enum pdb_exit exit;
    if (reply->answer && read_exit(call, &exit)) {
        pdb_out_str(reply->answer, bytes);
        return reply->answer_error = pdb_out_flush(reply->answer);
    }
    if (reply->refusal.buffer.len > MAX_REFUSAL_SIZE)
        return pdb_error_new(PDB_IO, "the answer (status %ld) is not that of a profdb daemon", pdb_http_status(call));
    pdb_out_str(&reply->refusal, bytes);
    return pdb_out_flush(&reply->refusal);
}

static struct pdb_error *perform(struct pdb_arena *arena, const char *address, struct pdb_http_call *call,
                                 struct reply *reply)
{
    call->receive = receive;
    call->state = reply;
    struct pdb_error *err = pdb_http_perform(arena, call);
    return reply->answer_error ? err : pdb_error_wrap(err, "the daemon at %s", address);
}

static struct pdb_error *explain_refusal(const char *address, const struct pdb_http_call *call, struct reply *reply)
{
    struct pdb_str body;
    PDB_TRY(pdb_out_take(&reply->refusal, &body));
    PDB_TRY(pdb_error_from_json(body));
    return pdb_error_new(PDB_IO, "%s: the answer (status %ld) is not that of a profdb daemon", address,
                         pdb_http_status(call));
}

static struct pdb_error *pass_notes_on(struct pdb_context *context, struct pdb_arena *arena, struct pdb_str notes)
{
    for (struct pdb_str note; pdb_str_split(&notes, ',', &note);) {
        PDB_TRY(pdb_form_decode(arena, note, &note));
        context->host->note(context, note);
    }
    return NULL;
}

struct pdb_error *pdb_remote_ask(struct pdb_context *context, const char *address, const struct pdb_request *request,
                                 struct pdb_out *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_http_call call = {.patience = ANSWER_PATIENCE,
                                 .advice = "; start it with `profdb serve`, or name a database with --db"};
    struct reply reply = {.answer = out, .refusal = {.arena = &arena}};
    PDB_TRY(compose(&arena, address, request, &call));
    /* The daemon finishes a write that it has received, so its answer is worth waiting for. */
    if (request->command->writes)
        pdb_interrupt_defer();
    PDB_TRY(perform(&arena, address, &call, &reply));
    PDB_TRY(pass_notes_on(context, &arena, pdb_http_header(&call, PDB_NOTES_HEADER)));

    enum pdb_exit exit;
    if (!read_exit(&call, &exit))
        return explain_refusal(address, &call, &reply);
    if (exit != PDB_EXIT_DONE)
        context->exit = exit;
    return NULL;
}

struct pdb_error *pdb_remote_check(const char *address)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena arena = {0};
    struct pdb_http_call call = {.patience = HEALTH_PATIENCE};
    struct reply reply = {.refusal = {.arena = &arena}};
    struct pdb_out url = {.arena = &arena};
    struct pdb_str text;
    PDB_TRY(aim(address, &call, &url));
    pdb_out_text(&url, PDB_HEALTH_PATH);
    PDB_TRY(pdb_out_take(&url, &text));
    call.url = text.data;
    PDB_TRY(perform(&arena, address, &call, &reply));
    return pdb_http_status(&call) == 200 ? NULL : explain_refusal(address, &call, &reply);
}
