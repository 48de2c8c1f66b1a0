#include "query/select/nearby.h"

#include "base/escape.h"
#include "store/graphs/dumps.h"

enum { MAX_NAMES = 12 };

static void write_some(struct pdb_out *out, pdb_strs *names)
{
    pdb_strs_sort_unique(names);
    for (size_t i = 0; i < names->len && i < MAX_NAMES; i++) {
        pdb_out_text(out, i ? ", " : "");
        pdb_escape_text(out, names->items[i]);
    }
    if (names->len > MAX_NAMES)
        pdb_out_printf(out, " and %zu more", names->len - MAX_NAMES);
}

struct pdb_error *pdb_list_some(struct pdb_arena *arena, pdb_strs *names, struct pdb_str *out)
{
    struct pdb_out list = {.arena = arena};
    write_some(&list, names);
    return pdb_out_take(&list, out);
}

/** What has been seen of the candidates that a source turned down. */
struct survey {
    struct pdb_arena *arena;
    struct pdb_out out;
    pdb_strs keys, values;
    struct pdb_range span;
};

static struct survey survey_new(const struct pdb_selection *selection)
{
    struct pdb_arena *arena = selection->context->arena;
    return (struct survey){.arena = arena, .out.arena = arena, .span = {INT64_MAX, INT64_MIN}};
}

static struct pdb_error *see_labels(struct survey *survey, struct pdb_labels labels, struct pdb_str key)
{
    for (size_t i = 0; i < labels.len; i++) {
        PDB_TRY(PDB_VEC_PUSH(survey->arena, &survey->keys, labels.items[i].key));
        if (!pdb_str_equal(labels.items[i].key, key))
            continue;
        struct pdb_short_text buffer;
        struct pdb_str value;
        PDB_TRY(pdb_str_copy(survey->arena, pdb_label_value(&labels.items[i], &buffer), &value));
        PDB_TRY(PDB_VEC_PUSH(survey->arena, &survey->values, value));
    }
    return NULL;
}

static struct pdb_error *see_part(struct survey *survey, const struct pdb_part *part)
{
    survey->span =
        (struct pdb_range){PDB_MIN(survey->span.from, part->first_time), PDB_MAX(survey->span.to, part->last_time)};
    for (size_t i = 0; i < part->header->label_keys.len; i++)
        PDB_TRY(PDB_VEC_PUSH(survey->arena, &survey->keys, part->header->label_keys.items[i]));
    return NULL;
}

static void tell_values(struct survey *survey, const struct pdb_matcher *matcher)
{
    if (pdb_str_is(matcher->key, PDB_SERVICE_LABEL))
        pdb_out_text(&survey->out, "the services are: ");
    else
        pdb_out_printf(&survey->out, "the values of %.*s are: ", PDB_STR_ARG(matcher->key));
    write_some(&survey->out, &survey->values);
    size_t nearest = pdb_strs_nearest(&survey->values, matcher->value);
    if (survey->values.len > MAX_NAMES && nearest != PDB_NOWHERE)
        pdb_out_printf(&survey->out, "; did you mean %s?", survey->values.items[nearest].data);
}

/** For candidates whose own labels do not turn the source down: it asks for a missing label, or for another time. */
static struct pdb_error *tell_keys_or_span(struct survey *survey, const struct pdb_source *source)
{
    for (size_t i = 0; i < source->selector.len; i++) {
        const struct pdb_matcher *matcher = &source->selector.items[i];
        bool passes;
        PDB_TRY(pdb_matcher_test(matcher, (struct pdb_labels){0}, &passes));
        if (passes || pdb_strs_find(&survey->keys, matcher->key) != PDB_NOWHERE)
            continue;
        pdb_out_printf(&survey->out, "there is no label %.*s%s", PDB_STR_ARG(matcher->key),
                       survey->keys.len ? "; the labels are: " : "");
        write_some(&survey->out, &survey->keys);
        return NULL;
    }
    pdb_out_printf(&survey->out, "the nearest profiles start between %s and %s", pdb_time_text(survey->span.from).text,
                   pdb_time_text(survey->span.to).text);
    return NULL;
}

static struct pdb_error *conclude(struct survey *survey, const struct pdb_selection *selection,
                                  const struct pdb_source *source, struct pdb_error *failure)
{
    struct pdb_str facts;
    PDB_TRY(pdb_error_first(failure, pdb_out_take(&survey->out, &facts)));
    bool has_range = selection->window.from.is_set || selection->window.to.is_set;
    return pdb_error_new(PDB_NOT_FOUND, "nothing matches %s%s: %s", source->text.data,
                         has_range ? " in that time range" : "", facts.data);
}

/** Keeps the series that pass the matcher or lack its label; none if it turns down all that have it. */
static struct pdb_error *sieve(struct survey *survey, const struct pdb_matcher *matcher, pdb_series_list *series)
{
    size_t kept = 0;
    bool any_passes = false;
    survey->values.len = survey->keys.len = 0;
    for (size_t i = 0; i < series->len; i++) {
        struct pdb_labels labels = series->items[i].labels;
        bool passes;
        PDB_TRY(see_labels(survey, labels, matcher->key));
        PDB_TRY(pdb_matcher_test(matcher, labels, &passes));
        any_passes |= passes;
        if (passes || !pdb_labels_find(labels, matcher->key))
            series->items[kept++] = series->items[i];
    }
    series->len = any_passes || survey->values.len == 0 ? kept : 0;
    return NULL;
}

static struct pdb_error *survey_stored(struct survey *survey, const struct pdb_selection *selection,
                                       const struct pdb_source *source)
{
    pdb_parts parts = {0};
    pdb_series_list series = selection->series;
    PDB_TRY(PDB_VEC_CLONE(survey->arena, &series));
    if (series.len == 0) {
        pdb_out_text(&survey->out, "the database holds no profiles; add some with `profdb ingest`");
        return NULL;
    }
    if (source->kind == PDB_SOURCE_ID) {
        PDB_TRY(PDB_VEC_RESIZE(survey->arena, &parts, 1));
        PDB_TRY(pdb_store_profile(selection->store, survey->arena, source->id, parts.items));
        series.len = 0;
        for (size_t i = 0; i < selection->series.len; i++)
            if (selection->series.items[i].id == parts.items->series)
                series.items[series.len++] = selection->series.items[i];
    }
    for (size_t i = 0; i < source->selector.len; i++) {
        PDB_TRY(sieve(survey, &source->selector.items[i], &series));
        if (series.len == 0) {
            tell_values(survey, &source->selector.items[i]);
            return NULL;
        }
    }

    for (size_t i = 0; i < series.len && source->kind == PDB_SOURCE_SERIES; i++) {
        struct pdb_part_filter filter = {
            .series = &series.items[i].id, .series_count = 1, .range = PDB_ALL_TIME, .allow_rollups = true};
        PDB_TRY(pdb_store_parts(selection->store, survey->arena, &filter, &parts));
    }
    for (size_t i = 0; i < parts.len; i++)
        PDB_TRY(see_part(survey, &parts.items[i]));
    return tell_keys_or_span(survey, source);
}

/** Tells whether the source matches compiler dumps, and no series at all. */
static struct pdb_error *names_only_dumps(const struct pdb_selection *selection, const struct pdb_source *source,
                                          bool *out)
{
    pdb_stored_dumps dumps = {0};
    bool names_series = source->kind != PDB_SOURCE_SERIES;
    *out = false;
    for (size_t i = 0; i < selection->series.len && !names_series; i++)
        PDB_TRY(pdb_selector_test(&source->selector, selection->series.items[i].labels, &names_series));
    if (!names_series)
        PDB_TRY(pdb_dumps_list(selection->store, selection->context->arena, PDB_ALL_TIME, &dumps));
    for (size_t i = 0; i < dumps.len && !*out; i++)
        PDB_TRY(pdb_selector_test(&source->selector, dumps.items[i].labels, out));
    return NULL;
}

struct pdb_error *pdb_nothing_matches_stored(const struct pdb_selection *selection, const struct pdb_source *source)
{
    bool has_only_dumps;
    PDB_TRY(names_only_dumps(selection, source, &has_only_dumps));
    if (has_only_dumps)
        return pdb_error_new(PDB_NOT_FOUND, "%s holds compiler graphs, not a profile: see `profdb ir ls`",
                             source->text.data);
    struct survey survey = survey_new(selection);
    return conclude(&survey, selection, source, survey_stored(&survey, selection, source));
}

static struct pdb_error *survey_files(struct survey *survey, const struct pdb_source *source, const pdb_pieces *files)
{
    for (size_t i = 0; i < files->len; i++)
        PDB_TRY(see_part(survey, &files->items[i].part));
    return tell_keys_or_span(survey, source);
}

struct pdb_error *pdb_nothing_matches_files(const struct pdb_selection *selection, const struct pdb_source *source,
                                            const pdb_pieces *files)
{
    struct survey survey = survey_new(selection);
    return conclude(&survey, selection, source, survey_files(&survey, source, files));
}

static struct pdb_error *survey_samples(struct survey *survey, struct pdb_store *store, const struct pdb_piece *piece,
                                        const pdb_selector *selector)
{
    const struct pdb_catalog *catalog;
    PDB_TRY(pdb_piece_catalog(store, piece, &catalog));
    for (size_t m = 0; m < selector->len; m++) {
        survey->values.len = survey->keys.len = 0;
        for (size_t id = 0; id < catalog->label_sets.len; id++)
            PDB_TRY(see_labels(survey, catalog->label_sets.items[id], selector->items[m].key));
        pdb_out_text(&survey->out, m ? "; " : "");
        tell_values(survey, &selector->items[m]);
    }
    return NULL;
}

struct pdb_error *pdb_nothing_matches_samples(const struct pdb_selection *selection, const struct pdb_piece *piece,
                                              const struct pdb_residue *residue)
{
    struct survey survey = survey_new(selection);
    return conclude(&survey, selection, residue->source,
                    survey_samples(&survey, selection->store, piece, &residue->selector));
}
