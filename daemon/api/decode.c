#include "daemon/api/decode.h"

#include "base/tar.h"
#include "daemon/api/media.h"
#include "daemon/api/protocol.h"
#include "store/ingest/decode/gzip.h"

/* What a body is called if the request gives it no name. */
#define UPLOAD_NAME "upload"

enum { MAX_PARAMETERS = 100000 };

static struct pdb_error *add_parameter(struct pdb_request *request, struct pdb_str name, struct pdb_str value)
{
    if (request->parameters.len >= MAX_PARAMETERS)
        return pdb_error_new(PDB_TOO_LARGE, "the request is past the limit of %d parameters", MAX_PARAMETERS);
    const struct pdb_option *option = pdb_command_option(request->command, name);
    /* `go tool pprof -seconds N URL` adds this one to any URL. */
    if (!option && pdb_str_is(name, "seconds"))
        return NULL;
    if (option && option->flags & PDB_OPTION_LOCAL)
        return pdb_error_new(PDB_DENIED, "%s: a request cannot name a file on the daemon's machine", option->name);
    return pdb_request_add(request, name, option && !option->value_name && value.len == 0 ? PDB_STR("true") : value);
}

static struct pdb_error *add_form(struct pdb_request *request, struct pdb_str form)
{
    for (struct pdb_str value; pdb_str_split(&form, '&', &value);) {
        struct pdb_str name;
        if (!pdb_str_split(&value, '=', &name))
            continue;
        PDB_TRY(pdb_form_decode(request->arena, name, &name));
        PDB_TRY(pdb_form_decode(request->arena, value, &value));
        PDB_TRY(add_parameter(request, name, value));
    }
    return NULL;
}

/* The first value of the command's PATH argument; empty if there is none. */
static struct pdb_str given_path(const struct pdb_request *request)
{
    for (size_t i = 0; i < request->parameters.len; i++) {
        const struct pdb_parameter *parameter = &request->parameters.items[i];
        if (parameter->argument && parameter->argument->kind == PDB_ARGUMENT_PATH)
            return parameter->value;
    }
    return (struct pdb_str){0};
}

static struct pdb_error *add_archive(struct pdb_request *request, struct pdb_str archive, size_t max_size,
                                     size_t *skipped)
{
    pdb_tar_members members = {0};
    PDB_TRY(pdb_tar_read(request->arena, archive, &members, skipped));
    for (size_t i = 0, size = 0; i < members.len; i++) {
        const struct pdb_tar_member *member = &members.items[i];
        size += member->bytes.len; /* A hard link counts again, as it is read again. */
        if (size > max_size)
            return pdb_error_new(
                PDB_TOO_LARGE, "the files of the tar archive are past the daemon's --max-body of %zu bytes", max_size);
        if (pdb_str_is(member->name, PDB_PARAMETERS_MEMBER))
            PDB_TRY(add_form(request, member->bytes));
        else
            PDB_TRY(PDB_VEC_PUSH(request->arena, &request->uploads,
                                 (struct pdb_file){member->name, member->bytes, member->modified}));
    }
    const struct pdb_argument *argument = pdb_command_path_argument(request->command);
    if (!argument || given_path(request).len > 0)
        return NULL;
    if (request->uploads.len == 0)
        return pdb_error_new(PDB_MALFORMED, "the tar archive holds no file");
    /* The empty path stands for all uploads. */
    return pdb_request_add(request, pdb_str_of(argument->parameter), PDB_STR(""));
}

static struct pdb_error *add_file(struct pdb_request *request, const struct pdb_argument *argument,
                                  struct pdb_str bytes)
{
    if (given_path(request).len == 0)
        PDB_TRY(pdb_request_add(request, pdb_str_of(argument->parameter), PDB_STR(UPLOAD_NAME)));
    return PDB_VEC_PUSH(request->arena, &request->uploads, (struct pdb_file){given_path(request), bytes, request->now});
}

static bool is_gzipped_tar(struct pdb_str body)
{
    char start[PDB_TAR_BLOCK_SIZE];
    return pdb_is_gzip(body) && pdb_tar_detect((struct pdb_str){start, pdb_gunzip_start(body, start, sizeof start)});
}

static struct pdb_error *add_body(const struct pdb_exchange *exchange, struct pdb_request *request, size_t *skipped)
{
    size_t limit = (size_t)exchange->daemon->config->limits->max_body;
    if (is_gzipped_tar(exchange->body)) {
        struct pdb_str archive;
        PDB_TRY(pdb_error_wrap(pdb_gunzip(request->arena, exchange->body, limit, &archive), "tar archive"));
        return add_archive(request, archive, limit, skipped);
    }
    if (pdb_exchange_has_type(exchange, PDB_TAR_TYPE) || pdb_tar_detect(exchange->body))
        return add_archive(request, exchange->body, limit, skipped);
    /* Whatever its type: curl calls every body a form. */
    const struct pdb_argument *argument = pdb_command_path_argument(request->command);
    if (argument)
        return add_file(request, argument, exchange->body);
    if (exchange->body.len > 0 && pdb_exchange_header(exchange, "Content-Type") &&
        !pdb_exchange_has_type(exchange, PDB_FORM_TYPE))
        return pdb_error_new(PDB_USAGE, "the body must be of the type " PDB_FORM_TYPE " or " PDB_TAR_TYPE);
    return add_form(request, pdb_str_trim(exchange->body));
}

struct pdb_error *pdb_decode_request(const struct pdb_exchange *exchange, struct pdb_request *request, size_t *skipped)
{
    PDB_TRY(add_form(request, exchange->query));
    PDB_TRY(add_body(exchange, request, skipped));
    PDB_TRY(pdb_request_parse(request));
    /* A binary default stays, as it is there for tools that can only be given a URL. */
    if (!pdb_request_given_format(request) && pdb_command_has_format(request->command, "json") &&
        !pdb_media_find(request->format)->is_binary)
        request->format = "json";
    return NULL;
}
