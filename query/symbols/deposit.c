#include "query/symbols/deposit.h"

#include <sys/stat.h>

#include "query/symbols/elf_file.h"

static struct pdb_error *find_files(struct pdb_context *context, struct pdb_str path, pdb_found_list *files)
{
    const pdb_files *uploads = &context->request->uploads;
    struct pdb_found named = {.path = path, .is_named = true};
    for (size_t i = 0; i < uploads->len; i++)
        if (pdb_str_equal(uploads->items[i].name, path))
            named.upload = &uploads->items[i];
    struct stat status;
    if (named.upload || (context->may_read_disk && (stat(path.data, &status) != 0 || !S_ISDIR(status.st_mode))))
        return PDB_VEC_PUSH(context->arena, files, named);
    return pdb_input_find_members(context->arena, pdb_context_origin(context), path, files);
}

static struct pdb_error *open_file(struct pdb_arena *arena, const struct pdb_found *file, struct pdb_elf **out)
{
    if (file->upload)
        PDB_TRY(pdb_error_wrap(pdb_elf_from_bytes(arena, file->upload->bytes, out), "%s", file->path.data));
    else
        PDB_TRY(pdb_elf_open(arena, file->path.data, out));
    /* A file of shared debug information has no segments either, but it has a build id. */
    if ((*out)->segments.len == 0 && (*out)->build_id.len == 0)
        return pdb_error_new(PDB_MALFORMED, "%s: not a program, a shared library or a debug file", file->path.data);
    return NULL;
}

static struct pdb_error *store_file(struct pdb_context *context, struct pdb_arena *scratch, const struct pdb_elf *elf,
                                    struct pdb_str path, struct pdb_deposit *deposit)
{
    struct pdb_binary binary = {.name = pdb_str_base_name(path), .parts = elf->parts, .added = context->request->now};
    struct pdb_writer *writer;
    struct pdb_content content;
    bool is_duplicate;
    PDB_TRY(pdb_str_copy(context->arena, elf->build_id, &binary.build_id));
    PDB_TRY(context->host->writer(context, &writer));
    PDB_TRY(pdb_content_pack(scratch, pdb_elf_bytes(elf), &content));
    PDB_TRY(pdb_binaries_add(writer, &content, &binary, &is_duplicate));
    deposit->duplicates += is_duplicate;
    if (!(elf->parts & PDB_BINARY_DEBUG))
        pdb_note(context, "%s has no debug information: lines and inlined calls need its debug file too", path.data);
    return PDB_VEC_PUSH(context->arena, &deposit->binaries, binary);
}

static struct pdb_error *add_file(struct pdb_context *context, const struct pdb_found *file,
                                  struct pdb_deposit *deposit)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_elf *elf;
    PDB_SCOPED(pdb_error_release) struct pdb_error *err = open_file(&scratch, file, &elf);
    if (!err)
        return store_file(context, &scratch, elf, file->path, deposit);
    if (!file->is_named && (file->is_special || pdb_error_code(err) == PDB_MALFORMED)) {
        deposit->skipped++;
    } else {
        deposit->failed++;
        pdb_note(context, "%s", pdb_error_message(err));
    }
    return NULL;
}

struct pdb_error *pdb_deposit_binaries(struct pdb_context *context, const pdb_strs *paths, struct pdb_deposit *deposit)
{
    pdb_found_list files = {0};
    for (size_t i = 0; i < paths->len; i++)
        PDB_TRY(find_files(context, paths->items[i], &files));
    for (size_t i = 0; i < files.len; i++) {
        PDB_TRY(pdb_check_cancelled(context));
        PDB_TRY(add_file(context, &files.items[i], deposit));
    }
    return deposit->binaries.len || deposit->failed ? NULL : pdb_error_new(PDB_NOT_FOUND, "no ELF file was found");
}
