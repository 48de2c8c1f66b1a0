#include "query/listing/gather.h"

#include "query/listing/folder.h"
#include "query/listing/text.h"

/* Hidden files hold settings and secrets, not source. */
static bool is_hidden(struct pdb_str below)
{
    return pdb_str_starts_with(pdb_str_base_name(below), PDB_STR(".")) || pdb_folder_is_bookkeeping(below);
}

static bool is_text(struct pdb_str clean)
{
    return clean.len == 0 || !memchr(clean.data, '\0', PDB_MIN(clean.len, 8000));
}

/* Leaves *out as it is if the file is to be skipped. A link that leads out of the folder is not part of it. */
static struct pdb_error *read_member(struct pdb_context *context, struct pdb_str folder, struct pdb_str path,
                                     struct pdb_str *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_str bytes;
    if (!pdb_folder_holds(folder.data, path.data))
        return NULL;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = pdb_source_read(&scratch, path.data, &bytes);
    if (pdb_error_code(err) == PDB_NO_MEMORY)
        return pdb_error_no_memory();
    if (err) {
        if (pdb_error_code(err) != PDB_UNSUPPORTED)
            pdb_note(context, "skipped: %s", pdb_error_message(err));
        return NULL;
    }
    PDB_TRY(pdb_source_clean(&scratch, bytes, &bytes));
    return is_text(bytes) ? pdb_str_copy(context->arena, bytes, out) : NULL;
}

struct pdb_error *pdb_gather_folder(struct pdb_context *context, struct pdb_str folder, pdb_files *uploads)
{
    pdb_strs members;
    size_t size = 0;
    PDB_TRY(pdb_folder_list(context->arena, folder.data, &members));
    for (size_t i = 0; i < members.len; i++) {
        struct pdb_file file = {.bytes = PDB_STR("\0")};
        PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(pdb_str_format(context->arena, &file.name, "%s/%s", folder.data, members.items[i].data));
        if (!is_hidden(members.items[i]))
            PDB_TRY(read_member(context, folder, file.name, &file.bytes));
        PDB_TRY(PDB_VEC_PUSH(context->arena, uploads, file));
        size += file.bytes.len;
        if (size > PDB_MAX_INPUT_SIZE || members.len == PDB_MAX_FOLDER_FILES)
            return pdb_error_new(PDB_TOO_LARGE,
                                 "%s holds more than %d files or %zu MiB of text; add its parts one by one",
                                 folder.data, PDB_MAX_FOLDER_FILES, PDB_MAX_INPUT_SIZE >> 20);
    }
    return members.len ? NULL : pdb_error_new(PDB_NOT_FOUND, "%s holds no source files", folder.data);
}

struct pdb_error *pdb_gather_set(struct pdb_context *context, struct pdb_str folder, const pdb_files *uploads,
                                 struct pdb_new_source_set *set, size_t *skipped)
{
    pdb_found_list members = {0};
    PDB_TRY(pdb_input_find_members(context->arena, (struct pdb_origin){.uploads = uploads}, folder, &members));
    for (size_t i = 0; i < members.len; i++) {
        struct pdb_new_source file = {.path = members.items[i].below};
        struct pdb_str bytes = members.items[i].upload->bytes;
        if (is_hidden(file.path) || bytes.len > PDB_MAX_SOURCE_SIZE)
            continue;
        PDB_TRY(pdb_source_clean(context->arena, bytes, &bytes));
        if (!is_text(bytes))
            continue;
        PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(pdb_content_pack(context->arena, bytes, &file.content));
        PDB_TRY(PDB_VEC_PUSH(context->arena, &set->files, file));
    }
    *skipped = members.len - set->files.len;
    return set->files.len ? NULL : pdb_error_new(PDB_NOT_FOUND, "%.*s holds no source files", PDB_STR_ARG(folder));
}
