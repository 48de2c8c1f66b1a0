/* profdb labels */
#include "base/escape.h"
#include "base/interner.h"
#include "query/browse/browse.h"
#include "query/render/table.h"
#include "query/select/nearby.h"

struct label {
    struct pdb_str name;
    struct pdb_str_interner values;
    bool on_series, on_samples;
};

struct census {
    struct pdb_arena *arena;
    struct pdb_str_interner names;
    PDB_VEC(struct label) labels;
};

static struct pdb_error *find_label(struct census *census, struct pdb_str name, struct label **out)
{
    pdb_id id;
    PDB_TRY(pdb_intern_str(census->arena, &census->names, name, &id));
    if (id >= census->labels.len)
        PDB_TRY(PDB_VEC_PUSH(census->arena, &census->labels, (struct label){.name = census->names.keys.items[id]}));
    *out = &census->labels.items[id];
    return NULL;
}

static struct pdb_error *add_values(struct census *census, struct label *label, struct pdb_labels labels)
{
    for (size_t i = 0; i < labels.len; i++) {
        struct pdb_short_text buffer;
        pdb_id ignored;
        if (pdb_str_equal(labels.items[i].key, label->name))
            PDB_TRY(
                pdb_intern_str(census->arena, &label->values, pdb_label_value(&labels.items[i], &buffer), &ignored));
    }
    return NULL;
}

static struct pdb_error *add_sample_values(struct census *census, struct label *label,
                                           const struct pdb_selection *selection, const struct pdb_piece *piece)
{
    PDB_SCOPED(pdb_arena_release) struct pdb_arena scratch = {0};
    const struct pdb_catalog *catalog;
    struct pdb_samples samples;
    PDB_TRY(pdb_browse_samples(selection, piece, &scratch, &catalog, &samples));
    for (size_t i = 0; i < samples.keys.len; i++)
        PDB_TRY(add_values(census, label, catalog->label_sets.items[samples.keys.items[i].label_set]));
    for (size_t i = 0; i < piece->part.header->roster.len && piece->residues.len == 0; i++)
        PDB_TRY(add_values(census, label, piece->part.header->roster.items[i]));
    return NULL;
}

/** The values of sample labels take reading, so they are gathered only for the names in needed_labels. */
static struct pdb_error *count_piece(struct census *census, const struct pdb_selection *selection,
                                     const struct pdb_piece *piece)
{
    struct label *label;
    for (size_t i = 0; i < piece->labels.len; i++) {
        PDB_TRY(find_label(census, piece->labels.items[i].key, &label));
        PDB_TRY(add_values(census, label, piece->labels));
        label->on_series = true;
    }
    const pdb_strs *keys = &piece->part.header->label_keys;
    for (size_t i = 0; i < keys->len; i++) {
        PDB_TRY(find_label(census, keys->items[i], &label));
        if (pdb_strs_find(&selection->needed_labels, label->name) != PDB_NOWHERE)
            PDB_TRY(add_sample_values(census, label, selection, piece));
        label->on_samples = true;
    }
    return NULL;
}

static int compare_labels(const void *a, const void *b, PDB_UNUSED void *context)
{
    return pdb_str_compare(((const struct label *)a)->name, ((const struct label *)b)->name);
}

static void write_json_label(struct pdb_json *json, const struct label *label)
{
    pdb_json_object(json, NULL);
    pdb_json_str(json, "name", label->name);
    pdb_json_bool(json, "on_series", label->on_series);
    pdb_json_bool(json, "on_samples", label->on_samples);
    pdb_json_array(json, "values");
    for (size_t i = 0; i < label->values.keys.len; i++)
        pdb_json_str(json, NULL, label->values.keys.items[i]);
    pdb_json_end_array(json);
    pdb_json_end_object(json);
}

static struct pdb_error *write_one(struct pdb_context *context, struct census *census, struct pdb_str name)
{
    pdb_id id = pdb_find_str(&census->names, name);
    if (id >= census->labels.len) {
        struct pdb_str known;
        PDB_TRY(pdb_list_some(census->arena, &census->names.keys, &known));
        return pdb_error_new(PDB_NOT_FOUND, "there is no label %s%s%s", name.data,
                             known.len ? "; the labels are: " : ", nor any other", known.len ? known.data : "");
    }
    struct label *label = &census->labels.items[id];
    pdb_strs_sort_unique(&label->values.keys);
    if (pdb_request_format_is(context->request, "json")) {
        write_json_label(&(struct pdb_json){.out = context->out}, label);
        return NULL;
    }
    for (size_t i = 0; i < label->values.keys.len; i++) {
        pdb_escape_text(context->out, label->values.keys.items[i]);
        pdb_out_char(context->out, '\n');
    }
    return NULL;
}

static void write_all_as_json(struct pdb_context *context, const struct census *census)
{
    struct pdb_json json = {.out = context->out};
    pdb_json_object(&json, NULL);
    pdb_json_array(&json, "labels");
    for (size_t i = 0; i < census->labels.len; i++)
        write_json_label(&json, &census->labels.items[i]);
    pdb_json_end_array(&json);
    pdb_json_end_object(&json);
}

static struct pdb_error *write_all_as_text(struct pdb_context *context, const struct census *census)
{
    const struct pdb_column columns[] = {
        {PDB_STR("label"), PDB_ALIGN_LEFT}, {PDB_STR("on"), PDB_ALIGN_LEFT}, {PDB_STR("values"), PDB_ALIGN_LEFT}};
    struct pdb_table table = {.arena = context->arena, .columns = columns, .width = PDB_COUNT_OF(columns)};
    for (size_t i = 0; i < census->labels.len; i++) {
        struct label *label = &census->labels.items[i];
        struct pdb_str values;
        PDB_TRY(label->on_samples ? pdb_str_format(context->arena, &values, "(see: profdb labels %s)", label->name.data)
                                  : pdb_list_some(context->arena, &label->values.keys, &values));
        pdb_table_add(&table, label->name);
        pdb_table_printf(&table, "%s", !label->on_samples ? "series" : label->on_series ? "both" : "samples");
        pdb_table_add(&table, values);
    }
    return pdb_table_write(&table, context->out);
}

static struct pdb_error *run(struct pdb_context *context)
{
    const pdb_strs *name = &context->request->arguments[0];
    struct pdb_selection selection = {.context = context, .allow_rollups = true, .needed_labels = *name};
    PDB_TRY(pdb_browse(&selection, &context->request->arguments[1]));
    struct census census = {.arena = context->arena};
    for (size_t i = 0; i < selection.pieces.len; i++)
        PDB_TRY(count_piece(&census, &selection, &selection.pieces.items[i]));
    if (name->len)
        return write_one(context, &census, name->items[0]);

    PDB_SORT(census.labels.items, census.labels.len, compare_labels, NULL);
    for (size_t i = 0; i < census.labels.len; i++)
        pdb_strs_sort_unique(&census.labels.items[i].values.keys);
    if (!pdb_request_format_is(context->request, "json"))
        return write_all_as_text(context, &census);
    write_all_as_json(context, &census);
    return NULL;
}

const struct pdb_command pdb_labels_command = {
    .name = "labels",
    .topic = PDB_TOPIC_STORE,
    .summary = "List the labels, or the values of one",
    .description = "A label is on a whole series, as a host is, or on single samples, as a thread is. Selectors and "
                   "breakdown take both. The values on samples are listed only for a NAME.",
    .examples = {"profdb labels", "profdb labels version", "profdb labels endpoint shop --from now-1d"},
    .arguments = {{.name = "NAME", .parameter = "label", .is_optional = true}, PDB_OPTIONAL_SOURCES_ARGUMENT},
    .groups = {&pdb_window_group},
    .run = run,
};
