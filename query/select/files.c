#include "query/select/files.h"

#include "schema/import.h"
#include "store/ingest/format.h"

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

/** Leaves reading->profile NULL if the input lies in a folder and is no profile. */
static struct pdb_error *read_input(struct pdb_context *context, const struct pdb_found *found,
                                    struct pdb_reading *reading)
{
    PDB_TRY(pdb_input_open(reading->arena, pdb_context_origin(context), found, &reading->input));
    struct pdb_error *err = pdb_read(reading);
    if (found->below.len && (err ? !reading->format : !reading->profile)) {
        pdb_error_free(err);
        reading->profile = NULL;
        return NULL;
    }
    PDB_TRY(err);
    if (!reading->profile)
        return pdb_error_new(PDB_UNSUPPORTED, "%.*s holds %s, not a profile", PDB_STR_ARG(found->path),
                             reading->format->summary);
    for (size_t i = 0; i < reading->warnings.len; i++)
        pdb_note(context, "%.*s: %.*s", PDB_STR_ARG(found->path), PDB_STR_ARG(reading->warnings.items[i]));
    if (reading->profile->time == 0) {
        reading->profile->time = reading->input.file.modified;
        reading->profile->header.time_is_guessed = true;
    }
    return NULL;
}

static struct pdb_error *add_piece(struct pdb_arena *arena, const struct pdb_found *found, struct pdb_profile *profile,
                                   const struct pdb_catalog *catalog, pdb_pieces *pieces)
{
    struct pdb_read_file *file;
    PDB_TRY(PDB_NEW(arena, 1, &file));
    *file = (struct pdb_read_file){found->path, found->below.len == 0, profile, catalog};
    struct pdb_part part = {.header = &profile->header,
                            .profiles = 1,
                            .first_time = profile->time,
                            .last_time = profile->time,
                            .duration = profile->duration,
                            .work = profile->work};
    return PDB_VEC_PUSH(arena, pieces, (struct pdb_piece){.part = part, .file = file});
}

static struct pdb_error *add_whole(struct pdb_context *context, const struct pdb_found *found, pdb_pieces *pieces)
{
    struct pdb_reading reading = {0};
    PDB_TRY(PDB_NEW(context->arena, 1, &reading.arena));
    PDB_TRY(pdb_arena_defer(context->arena, release_arena, reading.arena));
    reading.arena->limit = PDB_MAX_READING_MEMORY;
    PDB_TRY(read_input(context, found, &reading));
    return reading.profile ? add_piece(context->arena, found, reading.profile, &reading.profile->catalog, pieces)
                           : NULL;
}

static struct pdb_error *add_reduced(struct pdb_context *context, const struct pdb_found *found,
                                     struct pdb_catalog **shared, pdb_pieces *pieces)
{
    if (!*shared) {
        PDB_TRY(PDB_NEW(context->arena, 1, shared));
        PDB_TRY(pdb_catalog_init(*shared, context->arena));
    }
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = PDB_MAX_READING_MEMORY};
    struct pdb_reading reading = {.arena = &scratch};
    PDB_TRY(read_input(context, found, &reading));
    if (!reading.profile)
        return NULL;
    struct pdb_profile *reduced;
    PDB_TRY(reduce(context->arena, reading.profile, *shared, &reduced));
    return add_piece(context->arena, found, reduced, *shared, pieces);
}

struct pdb_error *pdb_select_files(struct pdb_context *context, struct pdb_str path, bool is_alone,
                                   struct pdb_catalog **shared, pdb_pieces *pieces)
{
    pdb_found_list found = {0};
    PDB_TRY(pdb_input_find(context->arena, pdb_context_origin(context), path, &found));
    size_t before = pieces->len;
    for (size_t i = 0; i < found.len; i++) {
        PDB_TRY(pdb_check_cancelled(context));
        if (is_alone && found.len == 1)
            PDB_TRY(add_whole(context, &found.items[i], pieces));
        else
            PDB_TRY(add_reduced(context, &found.items[i], shared, pieces));
    }

    size_t read = pieces->len - before;
    if (read == 0)
        return pdb_error_new(PDB_NOT_FOUND, "%.*s holds no profiles", PDB_STR_ARG(path));
    if (read < found.len)
        pdb_note(context, "%.*s: skipped what is no profile: %zu of %zu files", PDB_STR_ARG(path), found.len - read,
                 found.len);
    return NULL;
}
