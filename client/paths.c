#include "client/paths.h"

#include "base/interner.h"
#include "daemon/outbound/http_client.h"
#include "query/select/source.h"
#include "query/upload.h"

static struct pdb_error *add_source(struct pdb_arena *arena, const struct pdb_request *request, struct pdb_str text,
                                    struct pdb_named_paths *out)
{
    struct pdb_source source;
    PDB_TRY(pdb_source_parse(arena, (struct pdb_origin){&request->uploads, true}, text, &source));
    if (source.kind == PDB_SOURCE_PATH)
        return PDB_VEC_PUSH(arena, &out->paths, source.path);
    out->names_stored_data = true;
    return NULL;
}

static struct pdb_error *add_graph(struct pdb_arena *arena, struct pdb_str text, struct pdb_named_paths *out)
{
    size_t colon = pdb_str_find_last(text, ':');
    if (colon == PDB_NOWHERE) {
        out->names_stored_data = true;
        return NULL;
    }
    struct pdb_str path;
    PDB_TRY(pdb_str_copy(arena, pdb_str_slice(text, 0, colon), &path));
    return PDB_VEC_PUSH(arena, &out->paths, path);
}

struct pdb_error *pdb_paths_find(struct pdb_arena *arena, const struct pdb_request *request,
                                 struct pdb_named_paths *out)
{
    *out = (struct pdb_named_paths){0};
    for (size_t i = 0; i < PDB_MAX_ARGUMENTS; i++) /* A SOURCE that is left out stands for all that is stored. */
        if (request->command->arguments[i].kind == PDB_ARGUMENT_SOURCE && request->arguments[i].len == 0)
            out->names_stored_data = true;
    for (size_t i = 0; i < request->parameters.len; i++) {
        const struct pdb_parameter *parameter = &request->parameters.items[i];
        enum pdb_argument_kind kind = parameter->argument ? parameter->argument->kind : PDB_ARGUMENT_TEXT;
        if (kind == PDB_ARGUMENT_PATH)
            PDB_TRY(PDB_VEC_PUSH(arena, &out->paths, parameter->value));
        else if (kind == PDB_ARGUMENT_GRAPH)
            PDB_TRY(add_graph(arena, parameter->value, out));
        else if (kind == PDB_ARGUMENT_SOURCE || (parameter->option && parameter->option->flags & PDB_OPTION_IS_SOURCE))
            PDB_TRY(add_source(arena, request, parameter->value, out));
    }
    return NULL;
}

/* Tells whether a file is the path, or lies below it. */
static bool covers(const pdb_files *files, struct pdb_str path)
{
    for (size_t i = 0; i < files->len; i++) {
        struct pdb_str rest = files->items[i].name;
        if (pdb_str_skip(&rest, path) &&
            (rest.len == 0 || rest.data[0] == '/' || pdb_str_ends_with(path, PDB_STR("/"))))
            return true;
    }
    return false;
}

struct pdb_error *pdb_paths_download(struct pdb_request *request, const pdb_strs *paths)
{
    for (size_t i = 0; i < paths->len; i++) {
        struct pdb_file file = {.name = paths->items[i], .modified = request->now};
        if (!pdb_is_http_url(file.name) || covers(&request->uploads, file.name))
            continue;
        PDB_TRY(pdb_error_wrap(pdb_http_download(request->arena, file.name.data, &file.bytes), "%s", file.name.data));
        PDB_TRY(PDB_VEC_PUSH(request->arena, &request->uploads, file));
    }
    return NULL;
}

struct pdb_error *pdb_paths_gather(struct pdb_arena *arena, const struct pdb_request *request, pdb_files *out)
{
    struct pdb_named_paths named;
    PDB_TRY(pdb_paths_find(arena, request, &named));
    pdb_files files = {0};
    for (size_t i = 0; i < request->uploads.len; i++)
        PDB_TRY(PDB_VEC_PUSH(arena, &files, request->uploads.items[i]));
    for (size_t i = 0; i < named.paths.len; i++)
        if (!covers(&request->uploads, named.paths.items[i]))
            PDB_TRY(pdb_upload_path(arena, (struct pdb_origin){.may_read_disk = true}, named.paths.items[i], &files));

    struct pdb_str_interner names = {0};
    *out = (pdb_files){0};
    for (size_t i = 0; i < files.len; i++) {
        pdb_id id;
        PDB_TRY(pdb_intern_str(arena, &names, files.items[i].name, &id));
        if (id == out->len)
            PDB_TRY(PDB_VEC_PUSH(arena, out, files.items[i]));
    }
    return NULL;
}
