#include "query/select/files.h"

#include "schema/import.h"
#include "store/ingest/batch.h"

static void release_arena(void *arena)
{
    pdb_arena_release(arena);
}

/** A copy that owns nothing of the original, with its samples in the shared catalog. */
static struct pdb_error *reduce(struct pdb_arena *arena, const struct pdb_profile *profile, struct pdb_catalog *shared,
                                struct pdb_profile **out)
{
    struct pdb_profile *copy;
    PDB_TRY(PDB_NEW(arena, 1, &copy));
    *copy = (struct pdb_profile){.arena = arena,
                                 .time = profile->time,
                                 .duration = profile->duration,
                                 .work = profile->work,
                                 .samples = profile->samples};
    PDB_TRY(pdb_header_copy(arena, &profile->header, &copy->header));
    PDB_TRY(PDB_VEC_CLONE(arena, &copy->samples.keys));
    PDB_TRY(PDB_VEC_CLONE(arena, &copy->samples.values));

    struct pdb_import import;
    PDB_TRY(pdb_import_init(&import, profile->arena, &profile->catalog, shared));
    for (size_t i = 0; i < copy->samples.keys.len; i++)
        PDB_TRY(pdb_import_sample(&import, &copy->samples.keys.items[i]));

    for (size_t i = 0; i < profile->sources.len; i++) {
        struct pdb_source_file source = profile->sources.items[i];
        PDB_TRY(pdb_str_copy(arena, source.path, &source.path));
        PDB_TRY(pdb_str_copy(arena, source.text, &source.text));
        PDB_TRY(PDB_VEC_PUSH(arena, &copy->sources, source));
    }
    *out = copy;
    return NULL;
}

struct intake {
    struct pdb_context *context;
    struct pdb_catalog **shared; /* NULL keeps each profile whole. */
    pdb_pieces *pieces;
};

static struct pdb_error *add_piece(const struct intake *intake, const struct pdb_found *found,
                                   struct pdb_profile *profile)
{
    struct pdb_arena *arena = intake->context->arena;
    if (intake->shared && !*intake->shared) {
        PDB_TRY(PDB_NEW(arena, 1, intake->shared));
        PDB_TRY(pdb_catalog_init(*intake->shared, arena));
    }
    if (intake->shared)
        PDB_TRY(reduce(arena, profile, *intake->shared, &profile));

    struct pdb_read_file *file;
    PDB_TRY(PDB_NEW(arena, 1, &file));
    *file = (struct pdb_read_file){found->path, found->is_named, profile,
                                   intake->shared ? *intake->shared : &profile->catalog};
    struct pdb_part part = {.header = &profile->header,
                            .profiles = 1,
                            .first_time = profile->time,
                            .last_time = profile->time,
                            .duration = profile->duration,
                            .work = profile->work};
    return PDB_VEC_PUSH(arena, intake->pieces, (struct pdb_piece){.part = part, .file = file});
}

static struct pdb_error *take_reading(void *taker, const struct pdb_found *found, struct pdb_reading *reading,
                                      struct pdb_error *err)
{
    const struct intake *intake = taker;
    if (err ? pdb_reading_is_skipped(reading, found) : !reading->profile && !found->is_named) {
        pdb_error_free(err);
        return NULL;
    }
    PDB_TRY(err);
    if (!reading->profile)
        return pdb_error_new(PDB_UNSUPPORTED, "%s holds compiler graphs, not a profile: see `profdb ir ls`",
                             found->path.data);
    for (size_t i = 0; i < reading->warnings.len; i++)
        pdb_note(intake->context, "%s: %.*s", found->path.data, PDB_STR_ARG(reading->warnings.items[i]));
    if (reading->profile->time == 0) {
        reading->profile->time = reading->input.file.modified;
        reading->profile->header.time_is_guessed = true;
    }
    PDB_TRY(add_piece(intake, found, reading->profile));
    return pdb_check_cancelled(intake->context);
}

static struct pdb_error *read_whole(struct intake *intake, const struct pdb_found *found)
{
    struct pdb_context *context = intake->context;
    struct pdb_reading reading = {0};
    PDB_TRY(PDB_NEW(context->arena, 1, &reading.arena));
    PDB_TRY(pdb_arena_defer(context->arena, release_arena, reading.arena));
    reading.arena->limit = PDB_MAX_READING_MEMORY;
    struct pdb_error *err = pdb_reading_open(&reading, pdb_context_origin(context), found);
    return take_reading(intake, found, &reading, err ? err : pdb_read(&reading));
}

struct pdb_error *pdb_select_files(struct pdb_context *context, struct pdb_str path, bool is_alone,
                                   struct pdb_catalog **shared, pdb_pieces *pieces)
{
    pdb_found_list found = {0};
    PDB_TRY(pdb_input_find(context->arena, pdb_context_origin(context), path, &found));
    bool keeps_whole = is_alone && found.len == 1 && !found.items->is_special;
    struct intake intake = {context, keeps_whole ? NULL : shared, pieces};
    struct pdb_batch batch = {
        .origin = pdb_context_origin(context), .found = &found, .take = take_reading, .taker = &intake};
    size_t before = pieces->len;
    PDB_TRY(keeps_whole ? read_whole(&intake, found.items) : pdb_batch_read(&batch));

    size_t read = pieces->len - before;
    if (read == 0)
        return pdb_error_new(PDB_NOT_FOUND, "%.*s holds no profiles", PDB_STR_ARG(path));
    if (read < found.len)
        pdb_note(context, "%.*s: skipped what is no profile: %zu of %zu files", PDB_STR_ARG(path), found.len - read,
                 found.len);
    return NULL;
}
