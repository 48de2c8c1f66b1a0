/* Decides which builds share their source. Kept text is compared byte for byte. Without it, the lines on which the
 * functions of a listed file start are the evidence. Builds are taken newest first, and each is accepted unless it
 * contradicts those before it. */
#include "query/listing/builds.h"

/* A function of a listed file, whatever line it starts on. */
struct routine {
    pdb_id file;
    int64_t start_line; /* In the builds accepted so far; 0 if they lack it. */
    pdb_id start_build;
    bool is_listed;
    bool is_overloaded; /* It has several starts within one build, so they prove nothing. */
};

struct comparison {
    struct pdb_builds *builds;
    struct pdb_arena *arena;
    const struct pdb_catalog *catalog;
    pdb_id *routine_of; /* By function; PDB_NO_ID outside the listed files. */
    PDB_VEC(struct routine) routines;
    pdb_ids *functions;       /* By build: those of the listed files that it has samples in. */
    bool *has_listed_samples; /* By build. */
};

static struct pdb_error *intern_routine(struct comparison *comparison, struct pdb_str_interner *keys,
                                        const struct pdb_function *function, pdb_id file, pdb_id *out)
{
    const uint64_t key[] = {file, pdb_hash_str(0, function->name), pdb_hash_str(0, function->system_name)};
    PDB_TRY(pdb_intern_str(comparison->arena, keys, (struct pdb_str){(const char *)key, sizeof key}, out));
    return *out < comparison->routines.len
               ? NULL
               : PDB_VEC_PUSH(comparison->arena, &comparison->routines, (struct routine){.file = file});
}

static struct pdb_error *find_routines(struct comparison *comparison, const bool *is_listed)
{
    struct pdb_builds *builds = comparison->builds;
    struct pdb_arena *arena = builds->context->arena;
    const struct pdb_function *functions = comparison->catalog->functions.items;
    size_t count = comparison->catalog->functions.len;
    for (size_t i = 1; i < count; i++) {
        pdb_id file;
        if (!is_listed[i] || !functions[i].file.len)
            continue;
        PDB_TRY(pdb_intern_str(arena, &builds->files, functions[i].file, &file));
        if (file == builds->file_builds.len)
            PDB_TRY(PDB_VEC_PUSH(arena, &builds->file_builds, PDB_NO_ID));
    }
    struct pdb_str_interner keys = {0};
    PDB_TRY(PDB_NEW(comparison->arena, count, &comparison->routine_of));
    for (size_t i = 0; i < count; i++) {
        pdb_id file = pdb_find_str(&builds->files, functions[i].file), *routine = &comparison->routine_of[i];
        *routine = PDB_NO_ID;
        if (file == PDB_NO_ID)
            continue;
        PDB_TRY(intern_routine(comparison, &keys, &functions[i], file, routine));
        comparison->routines.items[*routine].is_listed |= is_listed[i];
    }
    return NULL;
}

static bool is_same_binary(const struct pdb_builds *builds, pdb_id a, pdb_id b)
{
    struct pdb_str id = builds->all.items[a].build_id;
    return id.len && pdb_str_equal(id, builds->all.items[b].build_id);
}

enum likeness { BOTH_UNKNOWN, ONE_UNKNOWN, SAME_TEXT, OTHER_TEXT };

static struct pdb_error *compare_texts(struct pdb_builds *builds, pdb_id file, pdb_id a, pdb_id b, enum likeness *out)
{
    struct pdb_wanted_source wanted = {.name = builds->files.keys.items[file]};
    const struct pdb_source_text *first, *second;
    PDB_TRY(pdb_finder_find_kept(builds->finder, &builds->all.items[a].owner, wanted, &first));
    PDB_TRY(pdb_finder_find_kept(builds->finder, &builds->all.items[b].owner, wanted, &second));
    if (first && second)
        *out = first == second || pdb_str_equal(first->bytes, second->bytes) ? SAME_TEXT : OTHER_TEXT;
    else
        *out = first || second ? ONE_UNKNOWN : BOTH_UNKNOWN;
    return NULL;
}

static bool has_moved_routine(struct comparison *comparison)
{
    for (size_t i = 1; i < comparison->catalog->functions.len; i++) {
        int64_t line = comparison->catalog->functions.items[i].start_line;
        if (comparison->routine_of[i] == PDB_NO_ID || !line)
            continue;
        struct routine *routine = &comparison->routines.items[comparison->routine_of[i]];
        if (routine->start_line && routine->start_line != line)
            return true;
        routine->start_line = line;
    }
    return false;
}

struct pdb_error *pdb_builds_may_differ(struct pdb_builds *builds, const struct pdb_catalog *catalog,
                                        const bool *is_listed, bool *out)
{
    /* A rollup does not say which profiles it holds, and their own sources are kept by profile. */
    *out = builds->has_stored_own_sources && (builds->profiles > 1 || !builds->all.items[0].owner.profile);
    if (*out || (builds->all.len == 1 && builds->unnamed_profiles < 2))
        return NULL;
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct comparison comparison = {.builds = builds, .arena = &scratch, .catalog = catalog};
    PDB_TRY(find_routines(&comparison, is_listed));
    *out = has_moved_routine(&comparison);
    for (pdb_id file = 0; file < builds->file_builds.len; file++) {
        for (pdb_id build = 1; !*out && build < builds->all.len; build++) {
            enum likeness likeness;
            PDB_TRY(compare_texts(builds, file, 0, build, &likeness));
            *out = likeness == ONE_UNKNOWN || likeness == OTHER_TEXT;
        }
    }
    return NULL;
}

/* Marks hold the last build that was seen with each scope and function, plus one. */
struct marks {
    pdb_id *scopes, *functions;
};

static struct pdb_error *add_stack(struct comparison *comparison, struct marks marks, pdb_id build, pdb_id scope)
{
    const struct pdb_catalog *catalog = comparison->catalog;
    for (; scope && marks.scopes[scope] != build + 1; scope = catalog->scopes.items[scope].parent) {
        marks.scopes[scope] = build + 1;
        const struct pdb_location *location = &catalog->locations.items[catalog->scopes.items[scope].location];
        for (size_t i = 0; i < location->line_count; i++) {
            pdb_id function = location->lines[i].function, routine = comparison->routine_of[function];
            if (routine == PDB_NO_ID || marks.functions[function] == build + 1)
                continue;
            marks.functions[function] = build + 1;
            comparison->has_listed_samples[build] |= comparison->routines.items[routine].is_listed;
            PDB_TRY(PDB_VEC_PUSH(comparison->arena, &comparison->functions[build], function));
        }
    }
    return NULL;
}

static struct pdb_error *find_functions(struct comparison *comparison, const struct pdb_loaded *loaded)
{
    const struct pdb_catalog *catalog = comparison->catalog;
    const struct pdb_samples *samples = &loaded->profile->samples;
    size_t count = comparison->builds->all.len;
    pdb_ids *stacks;
    struct marks marks;
    PDB_TRY(PDB_NEW(comparison->arena, count, &stacks));
    PDB_TRY(PDB_NEW(comparison->arena, count, &comparison->functions));
    PDB_TRY(PDB_NEW(comparison->arena, count, &comparison->has_listed_samples));
    PDB_TRY(PDB_NEW(comparison->arena, catalog->scopes.len, &marks.scopes));
    PDB_TRY(PDB_NEW(comparison->arena, catalog->functions.len, &marks.functions));
    for (size_t i = 0; i < samples->keys.len; i++) {
        struct pdb_sample key = samples->keys.items[i];
        const struct pdb_label *group =
            pdb_labels_find(catalog->label_sets.items[key.label_set], PDB_STR(PDB_GROUP_LABEL));
        if (group && group->number >= 1 && (size_t)group->number <= count &&
            pdb_samples_row(samples, i)[loaded->metric])
            PDB_TRY(PDB_VEC_PUSH(comparison->arena, &stacks[group->number - 1], key.scope));
    }
    for (pdb_id build = 0; build < count; build++)
        for (size_t i = 0; i < stacks[build].len; i++)
            PDB_TRY(add_stack(comparison, marks, build, stacks[build].items[i]));
    return NULL;
}

static struct routine *routine_at(const struct comparison *comparison, pdb_id build, size_t index, int64_t *start_line)
{
    pdb_id function = comparison->functions[build].items[index];
    *start_line = comparison->catalog->functions.items[function].start_line;
    return &comparison->routines.items[comparison->routine_of[function]];
}

static void find_overloads(struct comparison *comparison)
{
    for (pdb_id build = 0; build < comparison->builds->all.len; build++) {
        for (size_t i = 0; i < comparison->functions[build].len; i++) {
            int64_t line;
            struct routine *routine = routine_at(comparison, build, i, &line);
            routine->is_overloaded |= routine->start_build == build + 1 && routine->start_line != line;
            routine->start_build = build + 1;
            routine->start_line = line;
        }
    }
    for (size_t i = 0; i < comparison->routines.len; i++)
        comparison->routines.items[i].start_line = 0;
}

/* An edit moves all that follows it, so an unlisted function that moved is outweighed by a later one that did not. */
struct file_evidence {
    bool is_present, has_listed_move;
    int64_t last_moved, last_in_place;
};

static void gather_evidence(const struct comparison *comparison, pdb_id build, struct file_evidence *files)
{
    for (size_t i = 0; i < comparison->functions[build].len; i++) {
        int64_t line;
        const struct routine *routine = routine_at(comparison, build, i, &line);
        struct file_evidence *file = &files[routine->file];
        file->is_present = true;
        if (!line || !routine->start_line || routine->is_overloaded)
            continue;
        int64_t *last = line == routine->start_line ? &file->last_in_place : &file->last_moved;
        *last = PDB_MAX(*last, line);
        file->has_listed_move |= routine->is_listed && line != routine->start_line;
    }
}

static struct pdb_error *contradicts(struct comparison *comparison, pdb_id build, bool *out)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct pdb_builds *builds = comparison->builds;
    struct file_evidence *files;
    PDB_TRY(PDB_NEW(&scratch, builds->file_builds.len, &files));
    gather_evidence(comparison, build, files);
    *out = false;
    for (pdb_id file = 0; !*out && file < builds->file_builds.len; file++) {
        pdb_id newest = builds->file_builds.items[file];
        enum likeness likeness;
        if (!files[file].is_present || newest == PDB_NO_ID)
            continue;
        PDB_TRY(compare_texts(builds, file, newest, build, &likeness));
        bool has_moved = files[file].has_listed_move || files[file].last_moved > files[file].last_in_place;
        *out = likeness == OTHER_TEXT ||
               (!is_same_binary(builds, newest, build) && (likeness == ONE_UNKNOWN || has_moved));
    }
    return NULL;
}

static void accept_build(struct comparison *comparison, pdb_id build)
{
    for (size_t i = 0; i < comparison->functions[build].len; i++) {
        int64_t line;
        struct routine *routine = routine_at(comparison, build, i, &line);
        pdb_id *newest = &comparison->builds->file_builds.items[routine->file];
        if (*newest == PDB_NO_ID)
            *newest = build;
        if (!routine->start_line)
            routine->start_line = line;
    }
}

/* The build that is shown must have something to show: the newest may have lost the function. */
static int compare_age(const void *left, const void *right, void *context)
{
    const struct comparison *comparison = context;
    pdb_id first = *(const pdb_id *)left, second = *(const pdb_id *)right;
    const struct pdb_build *a = &comparison->builds->all.items[first], *b = &comparison->builds->all.items[second];
    int order = PDB_COMPARE(comparison->has_listed_samples[second], comparison->has_listed_samples[first]);
    order = order ? order : PDB_COMPARE(a->is_base, b->is_base);
    order = order ? order : PDB_COMPARE(b->last_time, a->last_time);
    order = order ? order : PDB_COMPARE(b->file, a->file);
    order = order ? order : pdb_labels_compare(b->owner.labels, a->owner.labels);
    return order ? order : PDB_COMPARE(second, first);
}

struct pdb_error *pdb_builds_choose(struct pdb_builds *builds, const struct pdb_loaded *loaded, const bool *is_listed)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    struct comparison comparison = {.builds = builds, .arena = &scratch, .catalog = &loaded->profile->catalog};
    PDB_TRY(find_routines(&comparison, is_listed));
    PDB_TRY(find_functions(&comparison, loaded));
    find_overloads(&comparison);

    pdb_id *order;
    PDB_TRY(PDB_NEW(&scratch, builds->all.len, &order));
    for (pdb_id i = 0; i < builds->all.len; i++)
        order[i] = i;
    PDB_SORT(order, builds->all.len, compare_age, &comparison);

    /* Builds that add nothing to the lines count for the total, unless it is to be the total of one release. */
    bool any_left_out = false;
    for (size_t i = 0; i < builds->all.len && (any_left_out || comparison.has_listed_samples[order[i]]); i++) {
        bool *is_left_out = &builds->all.items[order[i]].is_left_out;
        if (builds->all.items[order[0]].is_base && !comparison.has_listed_samples[order[i]])
            continue; /* Only the base has the function, and it needs something to be subtracted from. */
        PDB_TRY(contradicts(&comparison, order[i], is_left_out));
        any_left_out |= *is_left_out;
        if (!*is_left_out)
            accept_build(&comparison, order[i]);
    }
    return NULL;
}
