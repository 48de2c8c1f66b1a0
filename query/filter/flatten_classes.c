/* Class filters and marks. Each frame is judged on its own, so the callees of a removed frame may stay. */
#include "base/interner.h"
#include "query/filter/flatten_steps.h"
#include "query/graph/names.h"

struct verdict {
    bool is_known, passes; /* The class filters. */
    pdb_id mark;           /* The one that starts here, counted from 1; 0 for none. */
};

/** What is left of a location under a given mark. */
struct remains {
    pdb_id location; /* 0 if no frame is. */
    pdb_id mark;     /* For its callees. */
    bool keeps_leaf;
};

/** What an old scope becomes. */
struct image {
    pdb_id scope, mark;
    bool is_kept;        /* Its frame stays. */
    bool has_kept_frame; /* That one does, or one of its callers. */
};

struct filter {
    const struct pdb_flatten_options *options;
    struct pdb_catalog *catalog;
    struct pdb_arena *scratch;
    struct verdict *verdicts;       /* By function. */
    bool *is_accepted, *is_started; /* By mark. */
    bool has_kept_class, has_dropped_class;
    struct pdb_int_interner keys; /* Of a location and a mark, */
    PDB_VEC(struct remains) remains;
};

/** "a.b.**" and "a.b." take every class below the package, "a.b.*" those directly in it. */
static bool class_matches(struct pdb_str pattern, struct pdb_str name)
{
    if (pdb_str_ends_with(pattern, PDB_STR("**")))
        return pdb_str_starts_with(name, pdb_str_slice(pattern, 0, pattern.len - 2));
    if (pdb_str_ends_with(pattern, PDB_STR("*")))
        return pdb_str_skip(&name, pdb_str_slice(pattern, 0, pattern.len - 1)) &&
               pdb_str_find_last(name, '.') == PDB_NOWHERE;
    return pdb_str_ends_with(pattern, PDB_STR(".")) ? pdb_str_starts_with(name, pattern) : pdb_str_equal(name, pattern);
}

static bool any_class_matches(const pdb_strs *patterns, struct pdb_str name)
{
    for (size_t i = 0; i < patterns->len; i++)
        if (class_matches(patterns->items[i], name))
            return true;
    return false;
}

static struct pdb_error *judge(struct filter *filter, pdb_id id, struct verdict *verdict)
{
    const struct pdb_flatten_options *options = filter->options;
    const struct pdb_function *function = &filter->catalog->functions.items[id];
    struct pdb_str class_name;
    PDB_TRY(pdb_function_class(filter->scratch, function, &class_name));
    bool is_wanted = any_class_matches(&options->keep_classes, class_name);
    bool is_unwanted = any_class_matches(&options->drop_classes, class_name);
    filter->has_kept_class |= is_wanted;
    filter->has_dropped_class |= is_unwanted;
    *verdict = (struct verdict){.is_known = true, .passes = (is_wanted || !options->keep_classes.len) && !is_unwanted};

    for (size_t i = 0; i < options->marks.len && !verdict->mark; i++) {
        bool matches;
        PDB_TRY(pdb_regex_match(options->marks.items[i].pattern, function->name, &matches));
        if (!matches && function->system_name.len)
            PDB_TRY(pdb_regex_match(options->marks.items[i].pattern, function->system_name, &matches));
        if (matches)
            verdict->mark = (pdb_id)i + 1;
    }
    filter->is_started[verdict->mark] = true;
    return NULL;
}

static struct pdb_error *filter_location(struct filter *filter, pdb_id id, struct remains *remains)
{
    struct pdb_location location = filter->catalog->locations.items[id];
    size_t frames = PDB_MAX(location.line_count, 1), kept = 0;
    struct pdb_line *lines;
    PDB_TRY(PDB_NEW(filter->scratch, frames, &lines));
    for (size_t i = frames; i-- > 0;) {
        struct pdb_line line = location.line_count ? location.lines[i] : (struct pdb_line){0};
        struct verdict *verdict = &filter->verdicts[line.function];
        if (!verdict->is_known)
            PDB_TRY(judge(filter, line.function, verdict));
        if (verdict->mark)
            remains->mark = verdict->mark;
        remains->keeps_leaf = verdict->passes && filter->is_accepted[remains->mark];
        if (remains->keeps_leaf)
            lines[frames - ++kept] = line;
    }
    remains->location = kept ? id : 0;
    if (kept == 0 || kept == frames)
        return NULL;
    location.lines = lines + frames - kept;
    location.line_count = (uint32_t)kept;
    return pdb_catalog_location(filter->catalog, &location, &remains->location);
}

static struct pdb_error *find_remains(struct filter *filter, pdb_id location, pdb_id mark, struct remains *out)
{
    pdb_id key;
    PDB_TRY(pdb_intern_int(filter->scratch, &filter->keys, pdb_id_pair(location, mark), &key));
    if (key == filter->remains.len) {
        *out = (struct remains){.mark = mark};
        PDB_TRY(filter_location(filter, location, out));
        PDB_TRY(PDB_VEC_PUSH(filter->scratch, &filter->remains, *out));
    }
    *out = filter->remains.items[key];
    return NULL;
}

/** *image starts as that of the parent. Loops and lines go or stay with their frame. */
static struct pdb_error *filter_scope(struct filter *filter, pdb_id location, struct image *image)
{
    enum pdb_location_kind kind = filter->catalog->locations.items[location].kind;
    if (kind == PDB_FRAME) {
        struct remains remains;
        PDB_TRY(find_remains(filter, location, image->mark, &remains));
        location = remains.location;
        image->mark = remains.mark;
        image->is_kept = remains.keeps_leaf;
        image->has_kept_frame |= location != 0;
    } else if (kind != PDB_ENTRY && !image->is_kept) {
        location = 0;
    }
    return location ? pdb_catalog_scope(filter->catalog, image->scope, location, &image->scope) : NULL;
}

static struct pdb_error *accept_marks(struct filter *filter)
{
    const struct pdb_flatten_options *options = filter->options;
    const pdb_strs *accepted = &options->accepted_marks;
    pdb_strs names = {0};
    PDB_TRY(PDB_VEC_PUSH(filter->scratch, &names, PDB_STR(PDB_DEFAULT_MARK)));
    for (size_t i = 0; i < options->marks.len; i++)
        PDB_TRY(PDB_VEC_PUSH(filter->scratch, &names, options->marks.items[i].name));
    for (size_t i = 0; i < accepted->len; i++)
        if (pdb_strs_find(&names, accepted->items[i]) == PDB_NOWHERE)
            return pdb_error_new(PDB_USAGE, "--accept-mark: no --mark is named %.*s", PDB_STR_ARG(accepted->items[i]));

    PDB_TRY(PDB_NEW(filter->scratch, names.len, &filter->is_started));
    PDB_TRY(PDB_NEW(filter->scratch, names.len, &filter->is_accepted));
    for (size_t i = 0; i < names.len; i++)
        filter->is_accepted[i] = !accepted->len || pdb_strs_find(accepted, names.items[i]) != PDB_NOWHERE;
    return NULL;
}

static void note_unmatched(struct pdb_context *context, const struct filter *filter)
{
    const struct pdb_flatten_options *options = filter->options;
    if (options->keep_classes.len && !filter->has_kept_class)
        pdb_note(context, "--keep-class matched no class");
    if (options->drop_classes.len && !filter->has_dropped_class)
        pdb_note(context, "--drop-class matched no class");
    for (size_t i = 0; i < options->marks.len; i++)
        if (!filter->is_started[i + 1])
            pdb_note(context, "--mark %.*s matched no function", PDB_STR_ARG(options->marks.items[i].name));
}

static void move_samples(struct pdb_profile *profile, const struct image *images, pdb_sum *hidden)
{
    struct pdb_samples *samples = &profile->samples;
    size_t calls = pdb_flatten_calls_metric(&profile->header);
    for (size_t i = 0; i < samples->keys.len; i++) {
        const struct image *image = &images[samples->keys.items[i].scope];
        pdb_sum *values = pdb_samples_row(samples, i);
        samples->keys.items[i].scope = image->scope;
        if (!image->has_kept_frame) {
            memset(values, 0, samples->width * sizeof *values);
        } else if (!image->is_kept && calls != PDB_NOWHERE) {
            hidden[i] = values[calls];
            values[calls] = 0;
        }
    }
}

struct pdb_error *pdb_flatten_classes(struct pdb_context *context, const struct pdb_flatten_options *options,
                                      struct pdb_profile *profile, pdb_sum **hidden)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {.limit = profile->arena->limit};
    struct filter filter = {.options = options, .catalog = &profile->catalog, .scratch = &scratch};
    const struct pdb_scope *scopes;
    size_t count;
    struct image *images;
    PDB_TRY(accept_marks(&filter));
    PDB_TRY(pdb_flatten_take_scopes(profile, &scopes, &count));
    PDB_TRY(PDB_NEW(&scratch, count, &images));
    PDB_TRY(PDB_NEW(&scratch, profile->catalog.functions.len, &filter.verdicts));
    for (size_t i = 1; i < count; i++) {
        images[i] = images[scopes[i].parent];
        PDB_TRY(filter_scope(&filter, scopes[i].location, &images[i]));
    }
    note_unmatched(context, &filter);
    PDB_TRY(PDB_NEW(profile->arena, profile->samples.keys.len, hidden));
    move_samples(profile, images, *hidden);
    return NULL;
}
